"""Choose the whole-model kernel over a model's own code, in training.

A kernel is taken only if that code traces to the very operations that the kernel stands for. Any
change to a layer, a model or the loss therefore runs as it is written, on the single kernels.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.linalg import block_diag
from jaxtyping import Array, Float, PyTree

from jaxcog.config import Config
from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Banks, Named, Network, shifted
from jaxcog.engine.train.batch import Cost, Loss, masked
from jaxcog.engine.train.blocks import NO_FORM, Block, Hyperparameters, TokenisedCorpus
from jaxcog.kernels import block as recurrent
from jaxcog.kernels import pointer, slots
from jaxcog.kernels.tracing import trace_alike
from jaxcog.models.layers.dropout import Dropout

# The pointer's kernel takes a step's blocks in groups of about so many rows, so that it reads its
# weights and writes their gradients less often.
ROWS_IN_A_GROUP = 64


class Native(NamedTuple):
    """`gradients` gives a row of the table for each of some `groups` of a step's blocks."""

    gradients: Callable[[Block], Float[Array, "group column"]]
    groups: Block  # `[group, block]`


def gradients(
    network: Network,
    loss: Loss,
    weights: Banks,
    data: TokenisedCorpus,
    hyperparameters: Hyperparameters,
    blocks: Block,
    length: int,
) -> Native | None:
    """Return the kernel for a step's gradients and costs, or None for another model."""
    is_joint = network.config.joint
    if not network.has_layout(slots.pointer if is_joint else slots.recurrent):
        return None
    one = jax.tree.map(lambda x: x[0], blocks)
    named, kernel = network.take(weights, one.slots), _Pointer if is_joint else _Recurrent
    fused = kernel(network.config, data, hyperparameters, length)

    def as_written() -> Cost:
        bound = network.bind_named(named, network.config.precision)
        return loss(bound, data, hyperparameters, one, length)

    def as_fused() -> Cost:
        tokens = (data.words(one.target, length) != PAD).sum(dtype=jnp.float32)
        return Cost(fused.losses(named, one).sum(), tokens, {})

    if not trace_alike(as_written, as_fused):
        return None
    count, rows = blocks.target.shape
    sizes = range(2, min(ROWS_IN_A_GROUP // rows, count // 2) + 1) if is_joint else ()
    size = max([1, *(size for size in sizes if count % size == 0)])
    target = jnp.where(blocks.bucket[:, None] > 0, blocks.target, NO_FORM)
    groups = jax.tree.map(
        lambda x: x.reshape(-1, size, *x.shape[1:]), blocks._replace(target=target)
    )
    return Native(partial(fused.gradients, weights), groups)


def in_one(groups: Block) -> Block:
    """Return each group as one block, for the update. Its live blocks differ only in their rows."""
    live = groups.bucket.argmax(1)
    blocks = jax.tree.map(
        lambda x: x[jnp.arange(len(x)), live] if x.shape[1] > 1 else x[:, 0], groups
    )
    return blocks._replace(target=jax.lax.collapse(groups.target, 1, 3))


@dataclass(frozen=True)
class _Fused:
    config: Config
    data: TokenisedCorpus
    hyperparameters: Hyperparameters
    length: int

    @property
    def rates(self) -> tuple[Array, Array]:
        return self.hyperparameters.dropout, self.hyperparameters.label_smoothing

    def words(self, block: Block) -> tuple[Array, Array, Array]:
        """Return the sources, what the decoder reads, and the targets."""
        source, target = (self.data.words(x, self.length) for x in (block.source, block.target))
        return source, shifted(target, self.data.start[block.language]), target


def _seeds(block: Block, side: int, choose: Callable[[Dropout], PyTree]) -> PyTree:
    """Return some seeds of each row's dropout. The encoder is side 0, and the decoder side 1."""
    return jax.vmap(choose)(Dropout(block.noise).at(side).rows(len(block.source)))


class _Recurrent(_Fused):
    def losses(self, named: dict[str, Named], block: Block) -> Float[Array, "row"]:
        (rate, smoothing), allowed = self.rates, self.data.allowed[block.language]
        each = jax.vmap(recurrent.word_loss, (0, None, None, 0, None))
        rates = jnp.broadcast_to(rate, len(block.source))
        return each(self.examples(block), named, allowed, rates, smoothing)

    def gradients(self, weights: Banks, groups: Block) -> Float[Array, "group column"]:
        blocks = in_one(groups)
        given = blocks.slots, jax.vmap(self.examples)(blocks), self.data.allowed[blocks.language]
        return recurrent.gradients(weights, self.config.hidden, *given, *self.rates)

    def examples(self, block: Block) -> recurrent.Example:
        encoder = _seeds(block, 0, lambda noise: noise.seed_of(0))
        decoder = _seeds(block, 1, lambda noise: (noise.seed_of(0), noise.seed_of(1)))
        return recurrent.Example(*self.words(block), encoder, *decoder)


class _Pointer(_Fused):
    def losses(self, named: dict[str, Named], block: Block) -> Float[Array, "row"]:
        return pointer.losses(self.examples(block), named, *self.rates)

    def gradients(self, weights: Banks, groups: Block) -> Float[Array, "group column"]:
        def joined(group: Block) -> pointer.Example:
            each = jax.vmap(self.examples)(group)
            is_live = (group.bucket > 0)[:, None, None]
            reads = block_diag(*(each.reads & is_live))
            return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2), each)._replace(reads=reads)

        widths, examples = (self.config.hidden, self.config.heads), jax.vmap(joined)(groups)
        return pointer.gradients(weights, widths, in_one(groups).slots, examples, *self.rates)

    def examples(self, block: Block) -> pointer.Example:
        def of_encoder(noise: Dropout) -> pointer.Seeds:
            return pointer.Seeds(*map(noise.seed_of, (99, 0)), *map(noise.at(0).seed_of, (0, 1)))

        assert block.reads is not None
        return pointer.Example(
            *self.words(block),
            self.data.start[block.language],
            masked(block.reads, self.hyperparameters.masking, Dropout(block.noise)),
            self.data.allowed[block.language],
            _seeds(block, 0, of_encoder),
            _seeds(block, 1, lambda noise: pointer.Seeds(*map(noise.seed_of, (99, 0, 2, 1)))),
        )
