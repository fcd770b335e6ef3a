"""What a block costs."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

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
    return jax.nn.log_softmax(jnp.where(allowed, logits.astype(jnp.float32), -1e9))


@jax.custom_jvp
def cross_entropy(
    logits: Float[Array, "target vocabulary"], wanted: Float[Array, "target vocabulary"]
) -> Float[Array, ""]:
    """Summed over the rows of `wanted`, each a distribution or all zeros."""
    return -(wanted * jax.nn.log_softmax(logits)).sum()


@cross_entropy.defjvp
def _cross_entropy_jvp(primals: tuple[Array, Array], tangents: tuple[Array, Array]) -> tuple[Array, Array]:
    # One exponential for each logit, where the automatic derivative takes several passes.
    logits, wanted = primals
    shifted = logits - logits.max(-1, keepdims=True)
    exponentials = jnp.exp(shifted)
    total, weight = exponentials.sum(-1, keepdims=True), wanted.sum(-1, keepdims=True)
    loss = (weight * jnp.log(total)).sum() - (wanted * shifted).sum()
    return loss, ((exponentials * (weight / total) - wanted) * tangents[0]).sum()


def teacher_forcing(
    bound: Bound, data: Resident, dials: Dials, block: Block, length: int
) -> tuple[Float[Array, ""], Float[Array, ""]]:
    allowed, start = data.allowed[block.language], data.start[block.language]
    spread = dials.label_smoothing * allowed.astype(jnp.float32) / allowed.sum(dtype=jnp.float32)

    def of_row(row: Int[Array, ""], source: Int[Array, "source"], target: Int[Array, "target"]) -> Array:
        dropout = Dropout(block.noise, dials.dropout).at(row)
        memory = bound.encode(source, dropout.at(0))
        previous = embed(bound.target_embedding, jnp.concatenate([start[None], target[:-1]]))
        logits = bound.model.sequence(previous, memory, dropout.at(1)).astype(jnp.float32)
        wanted = (1 - dials.label_smoothing) * jax.nn.one_hot(target, len(allowed)) + spread[None]
        return cross_entropy(
            jnp.where(allowed[None], logits, -1e9), jnp.where(target[:, None] != PAD, wanted, 0)
        )

    source, target = data.words(block.source, length), data.words(block.target, length)
    losses = jax.vmap(of_row)(jnp.arange(len(target)), source, target)
    return losses.sum(), (target != PAD).sum(dtype=jnp.float32)
