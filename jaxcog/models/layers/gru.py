"""Define a GRU layer with PyTorch's equations. `nnx.GRUCell` lacks one of their biases."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.kernels.gru import Weights, gru
from jaxcog.models.layers.linear import Linear

Hidden = Float[Array, "hidden"]


def uniform(key: Array, shape: tuple[int, ...], dtype: jnp.dtype = jnp.float32) -> Array:
    """Draw recurrent weights as CopperMT starts them."""
    return jax.random.uniform(key, shape, dtype, -0.1, 0.1)


class GRU(nnx.Module):
    """`GRU` is a GRU, written for one word. On a CPU, `vmap` over words becomes one native call.

    >>> layer = GRU(3, 5, nnx.Rngs(0))
    >>> states, last = layer(jnp.ones((4, 3)))
    >>> states.shape, last.shape
    ((4, 5), (5,))
    """

    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.hidden = hidden
        self.input = Linear(inputs, 3 * hidden, rngs, uniform)
        self.recurrent = Linear(hidden, 3 * hidden, rngs, uniform)

    def __call__(
        self,
        x: Float[Array, "time inputs"],
        is_real: Bool[Array, "time"] | None = None,
        first: Hidden | None = None,
        backward: "GRU | None" = None,
    ) -> tuple[Float[Array, "time width"], Float[Array, "width"]]:
        """Return the state after each step, and the last state.

        Where `is_real` is false the step is skipped, costs nothing and gives zeros. The state
        starts at `first`, or at zeros. A `backward` layer reads the word from its end, and its
        states stand after this layer's, so that both results are twice as wide.
        """
        layers = [self] if backward is None else [self, backward]
        first = jnp.zeros(self.hidden, x.dtype) if first is None else first
        states, last = gru(
            jnp.broadcast_to(first, (len(layers), self.hidden)),
            x,
            jnp.ones(len(x), bool) if is_real is None else jnp.asarray(is_real, bool),
            [layer.arrays() for layer in layers],
        )
        return states.reshape(len(x), last.size), last.ravel()

    def start(self, hidden: Hidden) -> Hidden:
        """Return the state whose output is `hidden`. For a GRU the two are the same."""
        return hidden

    def step(self, state: Hidden, x: Float[Array, "inputs"]) -> tuple[Hidden, Hidden]:
        """Return the next state and the output, as Flax's cells do."""
        _, state = self(x[None], first=state)
        return state, state

    def arrays(self) -> Weights:
        return Weights(*self.input.arrays(), *self.recurrent.arrays())
