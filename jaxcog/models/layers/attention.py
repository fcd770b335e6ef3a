"""Attend to the source phones (Luong et al. 2015, Bahdanau et al. 2015)."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.models.layers.linear import Linear
from jaxcog.models.layers.softmax import masked_softmax
from jaxcog.models.settings import ATTENTION_KINDS


class Attention(nnx.Module):
    """`Attention` attends for one word, by one of `ATTENTION_KINDS`.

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
        if self.is_additive:
            both = keys[None] + self.query(query).reshape(-1, 1, keys.shape[1])
            scores = (jnp.tanh(both) @ self.score.weight[0]).reshape(*query.shape[:-1], -1)
        elif self.kind in ("dot", "general"):
            scores = jnp.inner(query, keys)
        else:
            raise NotImplementedError(f"Attention has no score for {self.kind!r}.")
        weights = masked_softmax(scores, is_phone)
        return weights @ values, weights


class Keys(NamedTuple):
    keys: Float[Array, "hidden source"]
    values: Float[Array, "source hidden"]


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
        return Keys(self.key(states).T, self.value(states))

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
        query = self.query(x) * (x.shape[-1] // self.heads) ** -0.5
        # Each head's query is as wide as all, with zeros. That costs less than transposing does.
        units = np.eye(self.heads, dtype=bool).repeat(x.shape[-1] // self.heads, 1)
        is_own = jnp.broadcast_to(units, (*x.shape[:-1], *units.shape))
        scores = jnp.where(is_own, query[..., None, :], 0) @ keys.keys
        scores = scores if prior is None else scores + jnp.broadcast_to(prior, scores.shape)
        is_seen = jnp.atleast_1d(True if is_seen is None else is_seen)
        weights = masked_softmax(scores, is_seen[..., None, :])
        return jnp.where(is_own, weights @ keys.values, 0).sum(-2), weights
