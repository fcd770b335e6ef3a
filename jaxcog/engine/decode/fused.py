"""Choose a whole-model kernel over a model's own code, by the rule of `train/fused.py`."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Banks, Bound, Network, embedding_scale, select, shifted
from jaxcog.engine.decode.block import QueryBlock, encode
from jaxcog.kernels import pointer, slots, transformer
from jaxcog.kernels import search as recurrent
from jaxcog.kernels.linear import linear
from jaxcog.kernels.lookup import embed
from jaxcog.kernels.search import Found, Rules
from jaxcog.kernels.tracing import trace_alike
from jaxcog.models.base import Context, Memory, join, with_context
from jaxcog.models.layers.dropout import Dropout

_later = jax.lax.optimization_barrier  # a later step's state is no longer the first one


def search(network: Network, members: Banks, block: QueryBlock, rules: Rules) -> Found | None:
    """Return what beam search finds, or None if the model has no such kernel."""
    if _is_pointer(network, members, block):
        return pointer.beam_search(*_for_pointer(network, members, block), rules)
    if len(members["decoder"]) > 1 or len(block.source) > 1 or network.config.joint:
        return None
    if network.has_layout(slots.recurrent):
        return _with_one_decoder(_recurrent, network, members, block, rules)
    if network.has_layout(slots.transformer):
        return _with_one_decoder(_transformer, network, members, block, rules)
    return None


def force(network: Network, members: Banks, block: QueryBlock) -> Float[Array, "word time"] | None:
    """Return the log-probabilities of the block's targets, or None if there is no such kernel."""
    if block.target is None or not _is_pointer(network, members, block):
        return None
    words = shifted(block.target, block.start), block.target, block.start, block.allowed
    return pointer.force(*_for_pointer(network, members, block), *words)


def _one_step(bound: Bound, memory: Memory, words: QueryBlock | Rules, steps: int) -> tuple:
    """Return the first state, and a later step's state and logits, by the model's own code."""
    model, first = bound.model, bound.model.init_state(memory, steps)
    last = _later(jnp.ravel(words.start))
    x = bound.previous(last, words.start).squeeze(0)
    context = Context(last[0], None, jnp.asarray(words.allowed))
    step = with_context(model.step)
    state, output = step(_later(first), x, model.prepare(memory), Dropout(), context)
    return first, state, bound.logits(output)


def _with_one_decoder(
    kernel: Callable, network: Network, members: Banks, block: QueryBlock, rules: Rules
) -> Found | None:
    """Run the model's own encoder, whatever it is, and then the kernel of its decoder."""
    parts = select(jax.tree.map(lambda x: x[0], members), block.slots[0])
    bound = network.bind_named(named := network.named(parts))
    memories = encode(bound, block.source, block.tags, block.extras)
    if not _fit_the_kernel(*memories[:3], network.config.hidden):
        return None
    memory = jax.tree.map(lambda x: jnp.take(x, 0, 0), memories)
    as_fused, run = kernel(bound, parts["decoder"], named["decoder"], memories, memory, rules)
    is_alike = trace_alike(lambda: _one_step(bound, memory, rules, rules.length + 1), as_fused)
    return run() if is_alike else None


def _recurrent(
    bound: Bound, slot: Array, decoder: slots.Arrays, memories: Memory, memory: Memory, rules: Rules
) -> tuple[Callable, Callable]:
    table = bound.target_embedding

    def as_fused() -> tuple:
        word = _later(memory.summary), memory.states, memory.is_phone
        return memory.summary, *recurrent.step(
            table, decoder, *word, _later(jnp.ravel(rules.start))
        )

    words = memories.summary, memories.states, memories.is_phone
    return as_fused, lambda: recurrent.beam_search(table, slot, *words, rules)


def _transformer(
    bound: Bound, _: Array, decoder: slots.Arrays, memories: Memory, memory: Memory, rules: Rules
) -> tuple[Callable, Callable]:
    table, config = bound.target_embedding, bound.config
    tied = table if config.tied else None

    def scaled(x: Float[Array, "token embedding"]) -> Float[Array, "token embedding"]:
        return x * embedding_scale(config) if config.tied else x

    def as_fused() -> tuple:
        first, keys = transformer.begin(decoder, config.heads, memory.states, rules.length + 1)
        x = scaled(embed(table, _later(jnp.ravel(rules.start)))).squeeze(0)
        state, out = transformer.step(decoder, _later(first), keys, memory.is_phone, x)
        return first, state, linear(out, table, jnp.zeros_like(table[:, 0])) if config.tied else out

    def run() -> Found:
        return transformer.beam_search(
            decoder, config.heads, scaled(table), tied, *memories[:2], rules
        )

    return as_fused, run


def _fit_the_kernel(states: Any, is_phone: Any, summary: Any, hidden: int) -> bool:
    """Tell whether a memory has the shapes that the kernel takes.

    A changed encoder may put anything in its memory.
    """
    dtypes = [getattr(x, "dtype", None) for x in (summary, states, is_phone)]
    if dtypes != [jnp.float32, jnp.float32, jnp.bool] or is_phone.ndim != 2:
        return False
    return (summary.shape, states.shape) == ((len(is_phone), hidden), (*is_phone.shape, hidden))


def _is_pointer(network: Network, members: Banks, block: QueryBlock) -> bool:
    if not network.config.joint or not network.has_layout(slots.pointer):
        return False
    named = network.named(select(jax.tree.map(lambda x: x[0], members), block.slots[0]))
    source, start = jnp.asarray(block.source)[:, 0], jnp.asarray(block.start)
    is_read = (source != PAD).any(-1)

    def as_written() -> tuple:
        bound = network.bind_named(named)
        memories = bound.model.encode_block(bound.source(source, block.tags), Dropout())
        return _one_step(bound, join(memories, is_read), block, source.shape[1])

    def as_fused() -> tuple:
        encoded = pointer.encode(named, source, jnp.asarray(block.tags))
        first, memory = pointer.begin(named["decoder"], encoded, is_read)
        x = pointer.tagged(named["target_embedding"]["table"], _later(start.ravel()), start)
        state, logits = pointer.decode(
            named["decoder"], _later(first), memory, x, jnp.ones(1, bool)
        )
        return first, state, logits[0]

    return not network.extras and trace_alike(as_written, as_fused)


def _for_pointer(
    network: Network, members: Banks, block: QueryBlock
) -> tuple[pointer.Members, tuple[int, int, int], Array, Array]:
    config, parts = network.config, jax.vmap(select, (0, None))(members, block.slots[0])
    widths = config.embedding, config.hidden, config.heads
    return parts, widths, jnp.swapaxes(block.source, 0, 1), jnp.asarray(block.tags)
