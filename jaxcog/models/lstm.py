"""Define the recurrent model with LSTM layers."""

import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.kernels.gru import recur
from jaxcog.kernels.recurrence import sigmoid
from jaxcog.models.layers.gru import Hidden, uniform
from jaxcog.models.layers.linear import Linear
from jaxcog.models.recurrent import RecurrentModel

State = tuple[Hidden, Hidden]  # the cell, and the output


class LSTM(nnx.Module):
    """`LSTM` is called as `GRU` is. Only its products run on native kernels."""

    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.hidden = hidden
        self.input = Linear(inputs, 4 * hidden, rngs, uniform)
        self.recurrent = Linear(hidden, 4 * hidden, rngs, uniform, bias=False)

    def __call__(
        self,
        x: Float[Array, "time inputs"],
        is_real: Bool[Array, "time"] | None = None,
        first: Hidden | None = None,
        backward: "LSTM | None" = None,
    ) -> tuple[Float[Array, "time width"], Float[Array, "width"]]:
        start = self.start(jnp.zeros(self.hidden, x.dtype) if first is None else first)
        is_real = jnp.ones(len(x), bool) if is_real is None else is_real
        found = [
            recur(layer._advance, start, layer.input(x), is_real, reverse=layer is not self)
            for layer in ([self] if backward is None else [self, backward])
        ]
        outputs = jnp.concatenate([states for _, states in found], -1)
        return outputs, jnp.concatenate([last for (_, last), _ in found])

    def start(self, hidden: Hidden) -> State:
        return hidden, hidden

    def step(self, state: State, x: Float[Array, "inputs"]) -> tuple[State, Hidden]:
        return self._advance(state, self.input(x))

    def _advance(self, state: State, projected: Float[Array, "4*hidden"]) -> tuple[State, Hidden]:
        cell, output = state
        gates = projected + self.recurrent(output)
        input_gate, forget_gate, candidate, output_gate = jnp.split(gates, 4)
        cell = sigmoid(forget_gate) * cell + sigmoid(input_gate) * jnp.tanh(candidate)
        output = sigmoid(output_gate) * jnp.tanh(cell)
        return (cell, output), output


class LSTMModel(RecurrentModel):
    layer = LSTM
