"""What a block costs."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Bound
from jaxcog.engine.blocks import Block, Dials, Resident
from jaxcog.models.base import join
from jaxcog.models.dropout import Dropout

# Given a block and its padded length: the summed loss, and the count that it is a sum over.
Loss = Callable[[Bound, Resident, Dials, Block, int], tuple[Float[Array, ""], Float[Array, ""]]]


def log_probabilities(
    logits: Float[Array, "*time vocabulary"], allowed: Bool[Array, "*#time vocabulary"]
) -> Float[Array, "*time vocabulary"]:
    allowed = jnp.broadcast_to(allowed, logits.shape)
    logits = jnp.where(allowed, logits.astype(jnp.float32), -1e9)
    logits -= jax.lax.stop_gradient(logits.max(-1, keepdims=True))
    # Summed by a matmul: on a CPU, `log_softmax` takes twice as long.
    total = jnp.matmul(jnp.exp(logits), jnp.ones(logits.shape[-1]), precision="highest")
    return logits - jnp.log(total)[..., None]


def teacher_forcing(
    bound: Bound, data: Resident, dials: Dials, block: Block, length: int
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """Cross-entropy, with label smoothing over the target language's phones."""
    target, tag = data.words(block.target, length), data.start[block.language]
    source = bound.source(data.words(block.source, length), tag)
    previous = bound.previous(shifted(target, tag), tag)
    dropout = Dropout(block.noise, dials.dropout)
    if block.reads is None:
        logits = bound.model.block(source, previous, dropout)
    else:
        # Each form is encoded once, for all the other forms of its set.
        memories = bound.model.encode_block(source, dropout.at(0))
        logits = jax.vmap(
            lambda own, is_read, noise: bound.model.sequence(own, join(memories, is_read), noise)
        )(previous, masked(block.reads, dials.masking, dropout), dropout.at(1).rows(len(target)))
    return cross_entropy(logits, target, data.allowed[block.language], dials.label_smoothing)


def shifted(target: Int[Array, "row time"], start: Int[Array, "*#row"]) -> Int[Array, "row time"]:
    return jnp.roll(target, 1, 1).at[:, 0].set(start)


def masked(
    reads: Bool[Array, "row row"], share: Float[Array, ""], dropout: Dropout
) -> Bool[Array, "row row"]:
    """Hide a share of each row's cognates, but never the last."""
    luck = jnp.where(reads, dropout.uniform(reads.shape, 0), -1)
    return reads & (luck >= jnp.minimum(share, luck.max(1, keepdims=True)))


def cross_entropy(
    logits: Float[Array, "row time vocabulary"],
    target: Int[Array, "row time"],
    allowed: Bool[Array, "*#row vocabulary"],
    smoothing: Float[Array, ""],
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    allowed = allowed.reshape(-1, 1, allowed.shape[-1])
    spread = smoothing * allowed / jnp.maximum(allowed.sum(-1, keepdims=True), 1)
    wanted = (1 - smoothing) * jax.nn.one_hot(target, allowed.shape[-1]) + spread
    wanted = jnp.where(target[..., None] != PAD, wanted, 0)
    loss = -(wanted * log_probabilities(logits, allowed)).sum()
    return loss, (target != PAD).sum(dtype=jnp.float32)
