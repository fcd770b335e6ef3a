"""Attention over the source phones: Luong et al. 2015, Bahdanau et al. 2015, and in heads."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.errors import JaxcogError
from jaxcog.models.linear import Linear


def masked_softmax(
    scores: Float[Array, "*shape"], is_real: Bool[Array, "..."]
) -> Float[Array, "*shape"]:
    # Finite, so that a row of nothing but padding gives numbers and not NaN.
    return jax.nn.softmax(jnp.where(jnp.broadcast_to(is_real, scores.shape), scores, -1e9))


class Attention(nnx.Module):
    def __init__(self, kind: str, query: int, memory: int, rngs: nnx.Rngs) -> None:
        self.is_additive = kind in ("concat", "bahdanau")
        self.key = None if kind == "dot" else Linear(memory, query, rngs, bias=False)
        if self.is_additive:
            self.query = Linear(query, query, rngs)
            self.score = Linear(query, 1, rngs, bias=False)

    def keys(self, states: Float[Array, "source memory"]) -> Float[Array, "query source"]:
        """The part of the scores that is the same at every step, laid out for a plain matmul."""
        return (states if self.key is None else self.key(states)).T

    def __call__(
        self,
        query: Float[Array, "query"],
        keys: Float[Array, "query source"],
        is_phone: Bool[Array, "source"],
    ) -> Float[Array, "source"]:
        if self.is_additive:
            scores = self.score(jnp.tanh(keys.T + self.query(query)[None]))[:, 0]
        else:
            scores = query @ keys
        return masked_softmax(scores, is_phone)


class Keys(NamedTuple):
    keys: Float[Array, "head width source"]
    values: Float[Array, "head source width"]


class MultiHead(nnx.Module):
    """Scaled dot products in several heads (Vaswani et al. 2017)."""

    def __init__(self, hidden: int, heads: int, rngs: nnx.Rngs) -> None:
        if hidden % heads:
            raise JaxcogError(f"hidden ({hidden}) must be a multiple of heads ({heads}).")
        self.heads = heads
        self.query = Linear(hidden, hidden, rngs)
        self.key = Linear(hidden, hidden, rngs, bias=False)
        self.value = Linear(hidden, hidden, rngs)

    def keys(self, states: Float[Array, "source hidden"]) -> Keys:
        return Keys(self._split(self.key(states)).mT, self._split(self.value(states)))

    def __call__(
        self,
        x: Float[Array, "time hidden"],
        keys: Keys,
        is_seen: Bool[Array, "#time source"],
        prior: Float[Array, "head time source"] | float = 0.0,
    ) -> tuple[Float[Array, "time hidden"], Float[Array, "head time source"]]:
        """The heads' contexts side by side, and their weights."""
        query = self._split(self.query(x))
        weights = masked_softmax((query * query.shape[-1] ** -0.5) @ keys.keys + prior, is_seen)
        return (weights @ keys.values).swapaxes(0, 1).reshape(x.shape), weights

    def _split(self, x: Float[Array, "time hidden"]) -> Float[Array, "head time width"]:
        return x.reshape(len(x), self.heads, -1).swapaxes(0, 1)
