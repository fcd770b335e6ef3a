"""Compute corpus BLEU on the device, equal to sacreBLEU's with `tokenize="none"`."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.kernels.words import ORDER


def bleu(statistics: Float[Array, "*corpus statistics"]) -> Float[Array, "*corpus"]:
    """Return BLEU from 0 to 100, smoothed as by sacreBLEU. It is 0 if no word has four phones."""
    statistics = jnp.asarray(statistics, jnp.float32)
    matches, ngrams = statistics[..., :ORDER], statistics[..., ORDER : 2 * ORDER]
    length, gold_length = statistics[..., -2], statistics[..., -1]
    smoothed = jnp.where(matches > 0, matches, 0.5 ** jnp.cumsum(matches == 0, -1, jnp.float32))
    log_precision = jnp.log(smoothed / jnp.maximum(ngrams, 1)).mean(-1)
    log_brevity = jnp.minimum(0, 1 - gold_length / jnp.maximum(length, 1))
    is_defined = (ngrams[..., -1] > 0) & (matches[..., 0] > 0)
    return jnp.where(is_defined, 100 * jnp.exp(log_precision + log_brevity), 0)
