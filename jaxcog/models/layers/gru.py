"""Define a GRU layer with PyTorch's equations. `nnx.GRUCell` lacks one of their biases."""

import jax.numpy as jnp
from jaxtyping import Array

from jaxcog.models.layers.recurrence import Recurrent, sigmoid


class GRU(Recurrent):
    """A GRU for one word. Its state is its output.

    >>> from flax import nnx
    >>> layer = GRU(3, 5, nnx.Rngs(0))
    >>> states, last = layer(jnp.ones((4, 3)))
    >>> states.shape, last.shape
    ((4, 5), (5,))
    """

    gates, summed = 3, 2

    @staticmethod
    def cell(state: Array, *gates: Array) -> Array:
        reset, keep, recalled, read = gates
        candidate = jnp.tanh(read + sigmoid(reset) * recalled)
        return candidate + sigmoid(keep) * (state - candidate)
