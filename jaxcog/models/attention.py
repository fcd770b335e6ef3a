"""Attention over the source phones: Luong et al. 2015 and Bahdanau et al. 2015."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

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
