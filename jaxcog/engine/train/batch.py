"""A batch runs a model on a block's words. `loss.objective` is made of its parts."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Bound, shifted
from jaxcog.engine.train.blocks import Block, Hyperparameters, TokenisedCorpus
from jaxcog.models.base import Memory, Model, Target, join
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.recurrence import GROUPS, ROWS
from jaxcog.models.layers.softmax import cross_entropy, log_probabilities
from jaxcog.models.pure import Context, Pure


class Cost(NamedTuple):
    loss: Float[Array, ""]  # summed
    tokens: Float[Array, ""]  # the count that it is a sum over
    terms: dict[str, Float[Array, ""]]  # parts of it that the history shows by name


# The last argument is a block's padded length.
Loss = Callable[[Bound, TokenisedCorpus, Hyperparameters, Block, int], Cost]


class Batch:
    """`Batch` holds a block's words, ready for a model."""

    def __init__(
        self,
        bound: Bound,
        data: TokenisedCorpus,
        hyperparameters: Hyperparameters,
        block: Block,
        length: int,
    ) -> None:
        self.bound, self.dropout = bound, Dropout(block.noise, hyperparameters.dropout)
        self.model = Pure(bound.model)
        self.target, self.tag = data.words(block.target, length), data.start[block.language]
        words, languages = data.words(block.source, length), data.language[block.source]
        tags = data.start[languages]
        self.source = bound.source(words, tags, block.extras, (languages, block.language))
        self.allowed = data.allowed[block.language]  # for the block, or for each row
        self.allowed_by_row = jnp.broadcast_to(
            self.allowed, (len(self.target), data.allowed.shape[1])
        )
        self.reads = block.reads
        if block.reads is not None:
            self.reads = masked(block.reads, hyperparameters.masking, self.dropout)
        self.smoothing = hyperparameters.label_smoothing

    def each_row(self, function: Callable, memories: Memory, *rows: PyTree) -> PyTree:
        """Call `function(memory, ...)` for each row.

        A joint model's memory is that of its cognates.
        """
        if self.reads is None:
            return jax.vmap(function, axis_name=ROWS)(memories, *rows)

        def of_group(memories: Memory, *rows: PyTree) -> PyTree:
            def of_row(is_read: Bool[Array, "group_size"], *row: PyTree) -> PyTree:
                return function(join(memories, is_read), *row)

            return jax.vmap(of_row, axis_name=ROWS)(*rows)

        count, size = self.reads.shape
        groups = jax.tree.map(
            lambda x: x.reshape(count // size, size, *x.shape[1:]), (memories, self.reads, *rows)
        )
        found = jax.vmap(of_group, axis_name=GROUPS)(*groups)
        return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), found)

    def read(
        self, written: Int[Array, "row time"], is_real: Bool[Array, "row time"]
    ) -> tuple[Float[Array, "row time vocabulary"], dict[str, Float[Array, "row"]]]:
        """Return the logits after each real prefix of `written`, and the model's side losses."""
        bound, model, before = self.bound, self.model, shifted(written, self.tag)
        embedded, context = (
            bound.previous(before, self.tag),
            Context(before, is_real, self.allowed_by_row),
        )
        if self.reads is None and type(bound.model).side_loss is Model.side_loss:
            output = model.block(self.source, embedded, self.dropout, context)
            return bound.logits(output), {}
        memories, side = self._encode()
        output = self.each_row(
            lambda memory, x, *rest: model.sequence(x, memory, *rest),
            memories,
            embedded,
            self.dropout.at(1).rows(len(written)),
            context,
        )
        return bound.logits(output), side

    def own_likelihood(self, written: Int[Array, "row time"]) -> Cost:
        """Return the cost by the model's own `log_likelihood`."""
        embedded = self.bound.previous(shifted(written, self.tag), self.tag)
        memories, side = self._encode()
        found = self.each_row(
            lambda memory, target, noise: self.model.log_likelihood(target, memory, noise),
            memories,
            Target(self.target, embedded, self.target != PAD, self.allowed_by_row),
            self.dropout.at(1).rows(len(written)),
        )
        return self.cost(jnp.where(self.target[:, 0] != PAD, -found.astype(jnp.float32), 0), side)

    def _encode(self) -> tuple[Memory, dict[str, Float[Array, "row"]]]:
        memories = self.model.encode_block(self.source, self.dropout.at(0))
        side = self.model.side_loss(self.source, memories)
        side = {} if side is None else side if isinstance(side, Mapping) else {"side": side}
        return memories, dict(side)

    def logprobs(self, written: Int[Array, "row time"]) -> Float[Array, "row time vocabulary"]:
        """Return the log-probabilities at each step of `written`."""
        logits, _ = self.read(written, written != PAD)
        return log_probabilities(logits, self.allowed[..., None, :])

    def cross_entropy(self, written: Int[Array, "row time"]) -> Cost:
        """Return the cost, with label smoothing over the target language's phones."""
        logits, side = self.read(written, self.target != PAD)
        logprobs = log_probabilities(logits, self.allowed[..., None, :])
        axes = 0, 0, 0 if self.allowed.ndim == 2 else None, None
        losses = jax.vmap(cross_entropy, axes)(logprobs, self.target, self.allowed, self.smoothing)
        return self.cost(losses.sum(1), side)

    def cost(self, losses: Float[Array, "row"], terms: dict[str, Float[Array, "row"]]) -> Cost:
        """Sum the rows' losses and their named terms. The terms of an empty row do not count."""
        terms = {name: jnp.where(self.target[:, 0] != PAD, x, 0) for name, x in terms.items()}
        return Cost(
            sum(terms.values(), losses).sum(),
            (self.target != PAD).sum(dtype=jnp.float32),
            {name: x.sum(dtype=jnp.float32) for name, x in terms.items()},
        )


def masked(
    reads: Bool[Array, "row group_size"], share: Float[Array, ""], dropout: Dropout
) -> Bool[Array, "row group_size"]:
    """Hide a share of each row's cognates, but never the last."""
    luck = jnp.where(reads, dropout.uniform(reads.shape, 0), -1)
    return reads & (luck >= jnp.minimum(share, luck.max(1, keepdims=True)))
