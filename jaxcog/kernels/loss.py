"""Take the softmax over the tokens that a language allows, and its cross-entropy."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.data.vocabulary import PAD
from jaxcog.kernels.primitive import Kernel

IMPOSSIBLE = -1e9


def log_probabilities(
    logits: Float[Array, "*time vocabulary"], allowed: Bool[Array, "*#time vocabulary"]
) -> Float[Array, "*time vocabulary"]:
    allowed = jnp.broadcast_to(allowed, logits.shape)
    logits = jnp.where(allowed, logits.astype(jnp.float32), IMPOSSIBLE)
    logits -= jax.lax.stop_gradient(logits.max(-1, keepdims=True))
    # Summed by a matmul: on a CPU, `log_softmax` takes twice as long.
    ones = jnp.ones(logits.shape[-1], jnp.float32)
    return logits - jnp.log(jnp.matmul(jnp.exp(logits), ones, precision="highest"))[..., None]


def cross_entropy(
    logits: Float[Array, "time vocabulary"],
    target: Int[Array, "time"],
    allowed: Bool[Array, "vocabulary"],
    smoothing: Float[Array, ""] | float,
) -> Float[Array, ""]:
    """Return a word's summed loss. `smoothing` is spread over the allowed tokens."""
    smoothing = jax.lax.stop_gradient(jnp.asarray(smoothing, jnp.float32))
    return _KERNEL(logits.astype(jnp.float32), target, allowed, smoothing)[0]


def _reference(logits: Array, target: Array, allowed: Array, smoothing: Array) -> tuple[Array]:
    spread = smoothing * allowed / jnp.maximum(allowed.sum(dtype=jnp.float32), 1)
    wanted = (1 - smoothing) * jax.nn.one_hot(target, len(allowed), dtype=jnp.float32)
    wanted = jnp.where(target[:, None] != PAD, wanted + spread[None], 0)
    return (-(wanted * log_probabilities(logits, allowed)).sum(),)


_KERNEL = Kernel("cross_entropy", _reference, row_arguments=4, shared=(2,))
