"""Attend by dot products."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxcog.kernels.primitive import Kernel


def attend(
    query: Float[Array, "time head width"],
    keys: Float[Array, "source head width"],
    values: Float[Array, "source head value"],
    is_seen: Bool[Array, "source"],
    prior: Float[Array, "time head source"] | None = None,
) -> tuple[Float[Array, "time head value"], Float[Array, "time head source"]]:
    """Return each query's context and weights. `prior` adds to the scores."""
    is_seen = jnp.broadcast_to(jnp.asarray(is_seen, bool), len(keys))
    shape = *query.shape[:2], len(keys)
    priors = (
        []
        if prior is None
        else [jnp.broadcast_to(prior, shape).astype(jnp.result_type(prior, query))]
    )
    context, weights = _KERNEL(query, keys, values, is_seen, *priors)
    return context, weights


def split_heads(x: Float[Array, "time hidden"], heads: int) -> Float[Array, "time head width"]:
    return x.reshape(len(x), heads, -1)


def in_heads(
    query: Float[Array, "time hidden"],
    keys: Float[Array, "source head width"],
    values: Float[Array, "source head width"],
    is_seen: Bool[Array, "source"],
    prior: Float[Array, "time head source"] | None = None,
) -> tuple[Float[Array, "time hidden"], Float[Array, "time head source"]]:
    """Attend by scaled dot products, and return the heads' contexts side by side."""
    scaled = split_heads(query, keys.shape[1]) * keys.shape[2] ** -0.5
    context, weights = attend(scaled, keys, values, is_seen, prior)
    return context.reshape(query.shape), weights


def masked_softmax(
    scores: Float[Array, "*shape"], is_seen: Bool[Array, "..."]
) -> Float[Array, "*shape"]:
    """Return the softmax over the scores that are seen.

    Where nothing is seen, as in a row of padding, every weight is 0.
    """
    is_seen = jnp.broadcast_to(is_seen, scores.shape)
    return jnp.where(is_seen, jax.nn.softmax(jnp.where(is_seen, scores, -1e9)), 0)


def _reference(
    query: Array, keys: Array, values: Array, is_seen: Array, prior: Array | float = 0
) -> tuple[Array, Array]:
    weights = masked_softmax(jnp.einsum("thw,shw->ths", query, keys) + prior, is_seen)
    return jnp.einsum("ths,shv->thv", weights, values), weights


_KERNEL = Kernel("attend", _reference, row_arguments=5, shared=(1, 2, 3), kept=(1,))
