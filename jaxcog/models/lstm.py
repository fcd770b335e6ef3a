"""Define the recurrent model with LSTM layers."""

import jax.numpy as jnp
from jaxtyping import Array

from jaxcog.models.layers.recurrence import Hidden, Recurrent, sigmoid
from jaxcog.models.recurrent import RecurrentModel

State = tuple[Hidden, Hidden]  # the cell, and the output


class LSTM(Recurrent):
    gates, summed, has_recurrent_bias = 4, 4, False

    def start(self, hidden: Hidden) -> State:
        return hidden, hidden

    @staticmethod
    def cell(state: State, *gates: Array) -> State:
        input_gate, forget_gate, candidate, output_gate = gates
        cell = sigmoid(forget_gate) * state[0] + sigmoid(input_gate) * jnp.tanh(candidate)
        return cell, sigmoid(output_gate) * jnp.tanh(cell)


class LSTMModel(RecurrentModel):
    layer = LSTM
