"""This is the one place that chooses the whole-model kernels over a model's own code.

A kernel is taken only if that code traces to the very operations that the kernel stands for. Any
change to a layer, a model or the loss therefore runs as it is written, on the single kernels.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Banks, Network, Parts
from jaxcog.engine.train.blocks import NO_FORM, Block, Hyperparameters, Resident
from jaxcog.engine.train.loss import Cost, Loss, shifted
from jaxcog.kernels import block as block_kernel
from jaxcog.kernels import library
from jaxcog.kernels import search as search_kernel
from jaxcog.kernels.slots import layout
from jaxcog.kernels.tracing import trace_alike
from jaxcog.models.base import Memory
from jaxcog.models.layers.dropout import Dropout


def has_native_layout(network: Network) -> bool:
    """Tell whether there are kernels, and the model has just the arrays that they expect."""
    vocabulary, embedding = network.shapes["embedding"]["table"]
    given = {bank: list(shapes.items()) for bank, shapes in network.shapes.items()}
    is_native = library.chosen() != library.REFERENCE and not network.config.joint
    return is_native and given == layout(vocabulary, embedding, network.config.hidden)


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
    if not has_native_layout(network):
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
        return losses.sum(), (examples.target != PAD).sum(dtype=jnp.float32)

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


def search(
    network: Network, parts: Parts, memories: Memory, start: Int[Array, ""], length: int
) -> Callable | None:
    """Return beam search as a function of `allowed`, `limit` and `width`, or None as above."""
    words = memories.summary, memories.states, memories.is_phone
    if not _fit_the_kernel(*words, network.config.hidden):
        return None
    named, last = network.named(parts), jnp.ravel(start)
    bound, memory = network.bind_named(named), jax.tree.map(lambda x: jnp.take(x, 0, 0), memories)
    table, model = bound.target_embedding, bound.model
    later = jax.lax.optimization_barrier  # a later step's state is no longer the summary

    def as_written() -> tuple:
        first = model.init_state(memory, length + 1)
        x = bound.previous(later(last), start).squeeze(0)
        state, output = model.step(later(first), x, model.prepare(memory), Dropout())
        return first, state, bound.logits(output)

    def as_fused() -> tuple:
        word = later(memory.summary), memory.states, memory.is_phone
        return memory.summary, *search_kernel.step(table, named["decoder"], *word, later(last))

    kernel = partial(
        search_kernel.beam_search, table, parts["decoder"], *words, start, length=length
    )
    return kernel if trace_alike(as_written, as_fused) else None


def _fit_the_kernel(summary: Any, states: Any, is_phone: Any, hidden: int) -> bool:
    """A changed encoder may put anything in its memory."""
    dtypes = [getattr(x, "dtype", None) for x in (summary, states, is_phone)]
    if dtypes != [jnp.float32, jnp.float32, jnp.bool] or is_phone.ndim != 2:
        return False
    return (summary.shape, states.shape) == ((len(is_phone), hidden), (*is_phone.shape, hidden))


def _examples(data: Resident, block: Block, length: int) -> block_kernel.Example:
    def seeds(side: int, site: int) -> Array:
        rows = Dropout(block.noise).at(side).rows(len(block.source))
        return jax.vmap(lambda noise: noise.seed_of(site))(rows)

    source, target = data.words(block.source, length), data.words(block.target, length)
    previous = shifted(target, data.start[block.language])
    return block_kernel.Example(source, previous, target, seeds(0, 0), seeds(1, 0), seeds(1, 1))
