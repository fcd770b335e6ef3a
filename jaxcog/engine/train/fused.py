"""This is the one place where training chooses the whole-model kernel over a model's own code.

A kernel is taken only if that code traces to the very operations that the kernel stands for. Any
change to a layer, a model or the loss therefore runs as it is written, on the single kernels.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Banks, Network, shifted
from jaxcog.engine.train.batch import Cost, Loss
from jaxcog.engine.train.blocks import NO_FORM, Block, Hyperparameters, Resident
from jaxcog.kernels import block as block_kernel
from jaxcog.kernels.tracing import trace_alike
from jaxcog.models.layers.dropout import Dropout


def gradients(
    network: Network,
    loss: Loss,
    weights: Banks,
    data: Resident,
    hyperparameters: Hyperparameters,
    blocks: Block,
    length: int,
) -> Callable[[Block], Float[Array, "block column"]] | None:
    """Return a function that gives some blocks' gradients and costs, or None for another model."""
    if not network.has_native_layout():
        return None
    one = jax.tree.map(lambda x: x[0], blocks)
    named = network.take(weights, one.slots)

    def as_written() -> Cost:
        return loss(
            network.bind_named(named, network.config.precision), data, hyperparameters, one, length
        )

    def as_fused() -> Cost:
        examples, allowed = _examples(data, one, length), data.allowed[one.language]
        rates = jnp.broadcast_to(hyperparameters.dropout, len(one.source))
        each = jax.vmap(block_kernel.word_loss, (0, None, None, 0, None))
        losses = each(examples, named, allowed, rates, hyperparameters.label_smoothing)
        return Cost(losses.sum(), (examples.target != PAD).sum(dtype=jnp.float32), {})

    def run(blocks: Block) -> Float[Array, "block column"]:
        blocks = blocks._replace(
            target=jnp.where(blocks.bucket[:, None] > 0, blocks.target, NO_FORM)
        )
        examples = jax.vmap(partial(_examples, data, length=length))(blocks)
        given = blocks.slots, examples, data.allowed[blocks.language], hyperparameters.dropout
        return block_kernel.gradients(
            weights, network.config.hidden, *given, hyperparameters.label_smoothing
        )

    return run if trace_alike(as_written, as_fused) else None


def _examples(data: Resident, block: Block, length: int) -> block_kernel.Example:
    def seeds(side: int, site: int) -> Array:
        rows = Dropout(block.noise).at(side).rows(len(block.source))
        return jax.vmap(lambda noise: noise.seed_of(site))(rows)

    source, target = data.words(block.source, length), data.words(block.target, length)
    previous = shifted(target, data.start[block.language])
    return block_kernel.Example(source, previous, target, seeds(0, 0), seeds(1, 0), seeds(1, 1))
