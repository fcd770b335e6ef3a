"""What a block costs. The trainer's loss, `exposure.objective`, is made of these parts."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Bound
from jaxcog.engine.blocks import Block, Dials, Resident
from jaxcog.models.base import Memory, Model, join
from jaxcog.models.dropout import Dropout

Cost = tuple[Float[Array, ""], Float[Array, ""]]  # a summed loss, and the count it is a sum over
Loss = Callable[[Bound, Resident, Dials, Block, int], Cost]  # given a block's padded length


def log_probabilities(
    logits: Float[Array, "*time vocabulary"], allowed: Bool[Array, "*#time vocabulary"]
) -> Float[Array, "*time vocabulary"]:
    allowed = jnp.broadcast_to(allowed, logits.shape)
    logits = jnp.where(allowed, logits.astype(jnp.float32), -1e9)
    logits -= jax.lax.stop_gradient(logits.max(-1, keepdims=True))
    # Summed by a matmul: on a CPU, `log_softmax` takes twice as long.
    total = jnp.matmul(jnp.exp(logits), jnp.ones(logits.shape[-1]), precision="highest")
    return logits - jnp.log(total)[..., None]


class Lesson:
    """A block's words, ready for a model."""

    def __init__(
        self, bound: Bound, data: Resident, dials: Dials, block: Block, length: int
    ) -> None:
        self.bound, self.dropout = bound, Dropout(block.noise, dials.dropout)
        self.target, self.tag = data.words(block.target, length), data.start[block.language]
        self.source = bound.source(data.words(block.source, length), self.tag, block.image)
        self.allowed = data.allowed[block.language].reshape(-1, 1, data.allowed.shape[-1])
        self.reads = (
            None if block.reads is None else masked(block.reads, dials.masking, self.dropout)
        )
        self.smoothing = dials.label_smoothing

    def each_row(self, function: Callable, memories: Memory, *rows: PyTree) -> PyTree:
        """`function(memory, ...)` for each row. A joint model's memory is that of its cognates."""
        if self.reads is None:
            return jax.vmap(function)(memories, *rows)
        return jax.vmap(lambda is_read, *own: function(join(memories, is_read), *own))(
            self.reads, *rows
        )

    def read(self, written: Int[Array, "row time"]) -> tuple[Float[Array, "row time _"], Array]:
        """Log-probabilities after each prefix of `written`, and the model's side loss."""
        bound, model, dropout = self.bound, self.bound.model, self.dropout
        previous, side = bound.previous(shifted(written, self.tag), self.tag), None
        if self.reads is None and type(model).side_loss is Model.side_loss:
            output = model.block(self.source, previous, dropout)
        else:
            memories = model.encode_block(self.source, dropout.at(0))
            side = model.side_loss(self.source, memories)
            output = self.each_row(
                lambda memory, own, noise: model.sequence(own, memory, noise),
                memories,
                previous,
                dropout.at(1).rows(len(previous)),
            )
        side = jnp.where(self.target[:, 0] != PAD, 0.0 if side is None else side, 0).sum()
        return log_probabilities(bound.logits(output), self.allowed), side

    def cross_entropy(self, written: Int[Array, "row time"]) -> Cost:
        """With label smoothing over the target language's phones."""
        logprobs, side = self.read(written)
        spread = self.smoothing * self.allowed / jnp.maximum(self.allowed.sum(-1, keepdims=True), 1)
        wanted = (1 - self.smoothing) * jax.nn.one_hot(self.target, logprobs.shape[-1]) + spread
        wanted = jnp.where(self.target[..., None] != PAD, wanted, 0)
        return side - (wanted * logprobs).sum(), (self.target != PAD).sum(dtype=jnp.float32)


def shifted(target: Int[Array, "row time"], start: Int[Array, "*#row"]) -> Int[Array, "row time"]:
    return jnp.roll(target, 1, 1).at[:, 0].set(start)


def masked(
    reads: Bool[Array, "row row"], share: Float[Array, ""], dropout: Dropout
) -> Bool[Array, "row row"]:
    """Hide a share of each row's cognates, but never the last."""
    luck = jnp.where(reads, dropout.uniform(reads.shape, 0), -1)
    return reads & (luck >= jnp.minimum(share, luck.max(1, keepdims=True)))
