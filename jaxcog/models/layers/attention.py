"""Attend to the source phones (Luong et al. 2015, Bahdanau et al. 2015)."""

from typing import NamedTuple

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.kernels.attention import attend, in_heads, masked_softmax, split_heads
from jaxcog.kernels.loss import IMPOSSIBLE
from jaxcog.models.layers.linear import Linear
from jaxcog.models.settings import ATTENTION_KINDS


class Attention(nnx.Module):
    """`Attention` attends for one word, by one of `ATTENTION_KINDS`.

    `dot` and `general` are native.

    >>> attention, states = Attention("general", 4, 6, nnx.Rngs(0)), jnp.ones((3, 6))
    >>> is_phone = jnp.array([True, True, False])
    >>> context, weights = attention(jnp.ones(4), attention.keys(states), states, is_phone)
    >>> context.shape, weights.tolist()
    ((6,), [0.5, 0.5, 0.0])
    """

    def __init__(self, kind: str, query: int, memory: int, rngs: nnx.Rngs) -> None:
        """`query` and `memory` are the widths of a query and of a source phone's state."""
        if kind not in ATTENTION_KINDS:
            raise unknown("attention", kind, ATTENTION_KINDS)
        if kind == "dot" and query != memory:
            raise JaxcogError(
                f"Dot attention needs queries ({query}) as wide as the states ({memory}). "
                "Choose general."
            )
        self.kind, self.is_additive = kind, kind in ("concat", "bahdanau")
        self.key = None if kind == "dot" else Linear(memory, query, rngs, bias=False)
        if self.is_additive:
            self.query = Linear(query, query, rngs)
            self.score = Linear(query, 1, rngs, bias=False)

    def keys(self, states: Float[Array, "source memory"]) -> Float[Array, "source query"]:
        """Return the part of the scores that is the same at every step."""
        return states if self.key is None else self.key(states)

    def __call__(
        self,
        query: Float[Array, "*time query"],
        keys: Float[Array, "source query"],
        values: Float[Array, "source value"],
        is_phone: Bool[Array, "source"] | None = None,
    ) -> tuple[Float[Array, "*time value"], Float[Array, "*time source"]]:
        """Return the context and the weights, for one query or for each of a word's."""
        is_phone = jnp.ones(len(keys), bool) if is_phone is None else is_phone
        queries = query.reshape(-1, 1, query.shape[-1])
        if self.is_additive:
            scores = jnp.tanh(keys[None] + self.query(queries)) @ self.score.weight[0]
            weights = masked_softmax(scores, is_phone)
            context = weights @ values
        elif self.kind in ("dot", "general"):
            context, weights = attend(queries, keys[:, None], values[:, None], is_phone)
        else:
            raise NotImplementedError(f"Attention has no score for {self.kind!r}.")
        return context.reshape(*query.shape[:-1], -1), weights.reshape(*query.shape[:-1], -1)


class Keys(NamedTuple):
    keys: Float[Array, "source head width"]
    values: Float[Array, "source head width"]


class MultiHead(nnx.Module):
    """This layer attends for one word, by scaled dot products in heads (Vaswani et al. 2017).

    >>> attention, x = MultiHead(6, 2, nnx.Rngs(0)), jnp.ones((4, 6))
    >>> context, weights = attention(x, attention.keys(x), jnp.tri(4, dtype=bool))
    >>> context.shape, weights.shape
    ((4, 6), (4, 2, 4))
    """

    def __init__(self, hidden: int, heads: int, rngs: nnx.Rngs) -> None:
        if hidden % heads:
            raise JaxcogError(f"hidden ({hidden}) must be a multiple of heads ({heads}).")
        self.heads = heads
        self.query = Linear(hidden, hidden, rngs)
        self.key = Linear(hidden, hidden, rngs, bias=False)
        self.value = Linear(hidden, hidden, rngs)

    def keys(self, states: Float[Array, "source hidden"]) -> Keys:
        """Return the keys and values, which are the same at every step."""
        return Keys(*(split_heads(layer(states), self.heads) for layer in (self.key, self.value)))

    def __call__(
        self,
        x: Float[Array, "*time hidden"],
        keys: Keys,
        is_seen: Bool[Array, "*#time source"] | None = None,
        prior: Float[Array, "*time head source"] | None = None,
    ) -> tuple[Float[Array, "*time hidden"], Float[Array, "*time head source"]]:
        """Return the heads' contexts side by side, and their weights. `prior` adds to the scores.

        `is_seen` is one mask for all steps, or has a row for each.
        """
        query = self.query(jnp.reshape(x, (-1, x.shape[-1])))
        is_seen = jnp.asarray(True if is_seen is None else is_seen, bool)
        if is_seen.ndim == 2:
            prior = jnp.zeros((), x.dtype) if prior is None else prior
            prior, is_seen = jnp.where(is_seen[:, None], prior, IMPOSSIBLE), is_seen.any(0)
        context, weights = in_heads(query, *keys, is_seen, prior)
        return context.reshape(x.shape), weights.reshape(*x.shape[:-1], self.heads, -1)
