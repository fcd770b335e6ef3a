"""What a block costs."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Bound, embed
from jaxcog.engine.blocks import Block, Dials, Resident
from jaxcog.models.dropout import Dropout

# Given a block and its padded length: the summed loss, and the count that it is a sum over.
Loss = Callable[[Bound, Resident, Dials, Block, int], tuple[Float[Array, ""], Float[Array, ""]]]


def log_probabilities(
    logits: Float[Array, "*time vocabulary"], allowed: Bool[Array, "vocabulary"]
) -> Float[Array, "*time vocabulary"]:
    allowed = jnp.broadcast_to(allowed, logits.shape)
    logits = jnp.where(allowed, logits.astype(jnp.float32), -1e9)
    shifted = logits - jax.lax.stop_gradient(logits.max(-1, keepdims=True))
    # Summed by a matmul: on a CPU, `log_softmax` takes twice as long.
    return (
        shifted
        - jnp.log(jnp.matmul(jnp.exp(shifted), jnp.ones(logits.shape[-1]), precision="highest"))[
            ..., None
        ]
    )


def teacher_forcing(
    bound: Bound, data: Resident, dials: Dials, block: Block, length: int
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """Cross-entropy, with label smoothing over the target language's phones."""
    source, target = data.words(block.source, length), data.words(block.target, length)
    previous = jnp.roll(target, 1, 1).at[:, 0].set(data.start[block.language])
    dropout = Dropout(block.noise, dials.dropout)
    logits = bound.model.block(
        bound.source(source), embed(bound.target_embedding, previous), dropout
    )

    allowed = data.allowed[block.language].astype(jnp.float32)
    spread = dials.label_smoothing * allowed / jnp.maximum(allowed.sum(), 1)
    wanted = (1 - dials.label_smoothing) * jax.nn.one_hot(target, len(allowed)) + spread[None, None]
    wanted = jnp.where(target[..., None] != PAD, wanted, 0)
    loss = -(wanted * log_probabilities(logits, allowed > 0)).sum()
    return loss, (target != PAD).sum(dtype=jnp.float32)
