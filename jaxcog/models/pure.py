"""Call a Flax model's methods as pure functions, which JAX can map over words and steps."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Int

from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.scopes import has_named_layers, name_layers

STREAMS = 2_000_000  # the first of the indices that seed Flax's random streams


class Context(NamedTuple):
    """The optional arguments of `step`, `sequence` and `block`.

    Each method gets those that it names. The first two have the leading axes of `embedded`.
    """

    previous: Int[Array, "*time"] | None  # the token that was embedded; at first, the start mark
    is_real: Bool[Array, "*time"] | None  # false for padded steps, whose logits are not used
    allowed: Bool[Array, "*row vocabulary"] | None  # the target language's phones and the end mark


class Pure:
    """A model whose methods each run on a copy of it, since Flax's layers change as they run.

    The call's `Dropout` seeds the copy's random streams, and puts it in training mode. With none,
    or one that drops nothing, the copy is in evaluation mode. A last argument that is a `Context`
    becomes the keywords that the method names.
    """

    def __init__(self, module: nnx.Module) -> None:
        self.module = module

    def __getattr__(self, name: str) -> Callable[..., Any]:
        def call(*given: Any) -> Any:
            dropout = next((x for x in given if isinstance(x, Dropout)), Dropout())
            method = getattr(_copy(self.module, dropout), name)
            if not isinstance(given[-1], Context):
                return method(*given)
            *first, context = given
            asked = list(inspect.signature(method).parameters.values())
            by_place = [one.name for one in asked if one.kind is one.POSITIONAL_OR_KEYWORD]
            names = {one.name for one in asked} - {*by_place[: len(first)]}
            return method(*first, **{k: v for k, v in context._asdict().items() if k in names})

        return call


def _copy(module: nnx.Module, dropout: Dropout) -> nnx.Module:
    parts: Any = nnx.split(module, nnx.RngKey, nnx.RngCount, ...)
    graph, keys, counts, rest = parts
    leaves, structure = jax.tree.flatten(keys)
    noise = dropout if dropout.seed is not None else Dropout(jnp.uint32(0))
    keys = jax.tree.unflatten(structure, [noise.at(STREAMS + i).key for i in range(len(leaves))])
    copy = nnx.merge(graph, keys, jax.tree.map(jnp.zeros_like, counts), rest, copy=True)
    (copy.eval if dropout.rate is None else copy.train)()
    if has_named_layers(module):
        name_layers(copy)
    return copy
