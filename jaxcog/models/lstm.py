"""The recurrent model with LSTM layers."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxcog.models.gru import sigmoid, uniform
from jaxcog.models.linear import Linear
from jaxcog.models.recurrent import RecurrentModel

State = tuple[Float[Array, "hidden"], Float[Array, "hidden"]]  # the cell, and the output


class LSTM(nnx.Module):
    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.input = Linear(inputs, 4 * hidden, rngs, uniform)
        self.recurrent = Linear(hidden, 4 * hidden, rngs, uniform, bias=False)

    def start(self, hidden: Float[Array, "hidden"]) -> State:
        return hidden, hidden

    def advance(
        self, state: State, given: Float[Array, "4*hidden"]
    ) -> tuple[State, Float[Array, "hidden"]]:
        cell, output = state
        admit, keep, candidate, show = jnp.split(given + self.recurrent(output), 4)
        cell = sigmoid(keep) * cell + sigmoid(admit) * jnp.tanh(candidate)
        output = sigmoid(show) * jnp.tanh(cell)
        return (cell, output), output


class LSTMModel(RecurrentModel):
    layer = LSTM
