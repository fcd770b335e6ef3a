"""A GRU layer with PyTorch's equations. `nnx.GRUCell` lacks the candidate's recurrent bias."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxcog.models.linear import Linear


def uniform(key: Array, shape: tuple[int, ...], dtype: jnp.dtype = jnp.float32) -> Array:
    """CopperMT's initial recurrent weights."""
    return jax.random.uniform(key, shape, dtype, -0.1, 0.1)


def sigmoid(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # XLA's tanh is quicker than its logistic


def gates(
    given: Float[Array, "3*hidden *row"], recurrent: Float[Array, "3*hidden *row"]
) -> tuple[Float[Array, "hidden *row"], Float[Array, "hidden *row"], Float[Array, "hidden *row"]]:
    """The reset gate, the share of the state to renew, and the candidate state."""
    given_reset, given_keep, given_new = jnp.split(given, 3)
    reset, keep, new = jnp.split(recurrent, 3)
    reset = sigmoid(given_reset + reset)
    return reset, sigmoid(-given_keep - keep), jnp.tanh(given_new + reset * new)


class GRU(nnx.Module):
    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.input = Linear(inputs, 3 * hidden, rngs, uniform)
        self.recurrent = Linear(hidden, 3 * hidden, rngs, uniform)

    def start(self, hidden: Float[Array, "hidden"]) -> Float[Array, "hidden"]:
        return hidden

    def advance(
        self, state: Float[Array, "hidden"], given: Float[Array, "3*hidden"]
    ) -> tuple[Float[Array, "hidden"], Float[Array, "hidden"]]:
        """The next state and the output, from a step's input as `self.input` projects it."""
        _, renew, candidate = gates(given, self.recurrent(state))
        state = state + renew * (candidate - state)
        return state, state
