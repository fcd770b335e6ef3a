"""This module holds the optimiser's first state and its schedule. Its step is `kernels.adam`."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxcog.config import Config
from jaxcog.kernels.adam import ADAM, Slot


def rate(config: Config, progress: Float[Array, "*block"]) -> Float[Array, "*block"]:
    """Return the schedule's share of the learning rate."""
    rising = jnp.minimum(1, progress / max(config.warmup, 1e-9))
    return rising * (0.5 + 0.5 * jnp.cos(jnp.pi * progress) if config.schedule == "cosine" else 1)


def new_bank(weights: Float[np.ndarray, "slot parameter"], is_averaged: bool) -> Slot:
    shapes = jax.eval_shape(jax.vmap(ADAM.init), weights)
    return Slot(
        weights,
        jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes),
        weights if is_averaged else None,
    )
