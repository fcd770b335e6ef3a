"""Take a softmax over some of the entries, and its cross-entropy."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.data.vocabulary import PAD

IMPOSSIBLE = -1e9  # a log-probability; with -inf, padding would give NaN gradients


def masked_softmax(
    scores: Float[Array, "*shape"], is_seen: Bool[Array, "..."]
) -> Float[Array, "*shape"]:
    """Return the softmax over the scores that are seen. Where none is, every weight is 0."""
    # Arithmetic on the small mask is several times quicker than selecting by it.
    seen = jnp.expand_dims(is_seen, range(scores.ndim - is_seen.ndim)).astype(scores.dtype)
    return _softmax(scores + (1 - seen) * IMPOSSIBLE) * seen.max(-1, keepdims=True)


@jax.custom_jvp
def _softmax(scores: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return jax.nn.softmax(scores)


@_softmax.defjvp
def _softmax_change(given: tuple[Array], changes: tuple[Array]) -> tuple[Array, Array]:
    """Use the weights alone. The automatic derivative divides, which XLA rounds in several ways."""
    weights, (change,) = _softmax(*given), changes
    return weights, weights * (change - (weights * change).sum(-1, keepdims=True))


def log_probabilities(
    logits: Float[Array, "*time vocabulary"], allowed: Bool[Array, "*#time vocabulary"]
) -> Float[Array, "*time vocabulary"]:
    """Normalise over the allowed tokens, in float32. The others are `IMPOSSIBLE`."""
    allowed = jnp.broadcast_to(allowed, logits.shape)
    return jax.nn.log_softmax(jnp.where(allowed, logits.astype(jnp.float32), IMPOSSIBLE))


def cross_entropy(
    logprobs: Float[Array, "time vocabulary"],
    target: Int[Array, "time"],
    allowed: Bool[Array, "vocabulary"],
    smoothing: Float[Array, ""] | float,
) -> Float[Array, "time"]:
    """Return each step's loss, and 0 for padding. `smoothing` is spread over the allowed tokens."""
    spread = smoothing * allowed / jnp.maximum(allowed.sum(dtype=jnp.float32), 1)
    wanted = (1 - smoothing) * jax.nn.one_hot(target, len(allowed), dtype=jnp.float32)
    return -(jnp.where(target[:, None] != PAD, wanted + spread[None], 0) * logprobs).sum(-1)
