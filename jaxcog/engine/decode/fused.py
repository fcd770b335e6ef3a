"""Choose the whole-model search kernel over a model's own code, by the rule of `train/fused.py`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxcog.engine.bank import Network, Parts
from jaxcog.kernels import search as search_kernel
from jaxcog.kernels.tracing import trace_alike
from jaxcog.models.base import Memory
from jaxcog.models.layers.dropout import Dropout


def search(
    network: Network, parts: Parts, memories: Memory, start: Int[Array, ""], length: int
) -> Callable | None:
    """Return the search as a function of `allowed`, `limit` and `width`, if the model fits."""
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
    """Tell whether a memory has the shapes that the kernel takes.

    A changed encoder may put anything in its memory.
    """
    dtypes = [getattr(x, "dtype", None) for x in (summary, states, is_phone)]
    if dtypes != [jnp.float32, jnp.float32, jnp.bool] or is_phone.ndim != 2:
        return False
    return (summary.shape, states.shape) == ((len(is_phone), hidden), (*is_phone.shape, hidden))
