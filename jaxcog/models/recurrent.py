"""Define the paper's model: a bidirectional recurrent encoder, and a decoder that attends."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, PyTree

from jaxcog.config import Config
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.attention import Attention
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.gru import GRU
from jaxcog.models.layers.linear import Linear

Keys = Float[Array, "source hidden"]
# From a layer, its state and its input, to its next state and its output.
Recur = Callable[..., tuple[PyTree, Array]]


class Encoder(nnx.Module):
    def __init__(self, config: Config, layer: Any, rngs: nnx.Rngs) -> None:
        hidden = config.hidden
        widths = [config.embedding] + [2 * hidden] * (config.layers - 1)
        self.forward = nnx.List([layer(width, hidden, rngs) for width in widths])
        self.backward = nnx.List([layer(width, hidden, rngs) for width in widths])
        self.states = Linear(2 * hidden, hidden, rngs)
        self.summary = Linear(2 * hidden, hidden, rngs)

    def __call__(self, source: Source, dropout: Dropout) -> Memory:
        x = source.embedded
        for depth, (forward, backward) in enumerate(zip(self.forward, self.backward)):
            x, last = forward(dropout(x, depth), source.is_phone, backward=backward)
        return Memory(self.states(x), source.is_phone, self.summary(last))


class State(NamedTuple):
    layers: tuple[PyTree, ...]
    # What the next step reads besides a phone: Bahdanau's query, or Luong's attentional state.
    fed: Float[Array, "hidden"] | None


class Decoder(nnx.Module):
    def __init__(self, config: Config, layer: Any, vocabulary: int, rngs: nnx.Rngs) -> None:
        hidden = config.hidden
        self.attends_first = config.attention == "bahdanau"
        self.is_fed = config.input_feeding or self.attends_first
        widths = [config.embedding + hidden * self.is_fed] + [hidden] * (config.layers - 1)
        self.layers = nnx.List([layer(width, hidden, rngs) for width in widths])
        self.attention = Attention(config.attention, hidden, hidden, rngs)
        self.combine = Linear(2 * hidden, hidden, rngs)
        self.output = Linear(hidden, vocabulary, rngs)

    def init_state(self, summary: Float[Array, "hidden"]) -> State:
        fed = summary if self.attends_first else jnp.zeros_like(summary)
        layers = tuple(layer.start(summary) for layer in self.layers)
        return State(layers, fed if self.is_fed else None)

    def attend(
        self, query: Float[Array, "*time hidden"], memory: Memory, keys: Keys
    ) -> tuple[Float[Array, "*time hidden"], Float[Array, "*time source"]]:
        return self.attention(query, keys, memory.states, memory.is_phone)

    def _run(
        self,
        recur: Recur,
        state: State,
        embedded: Float[Array, "*time embedding"],
        memory: Memory,
        keys: Keys,
        dropout: Dropout,
    ) -> tuple[State, Float[Array, "*time hidden"]]:
        """Take one step or a whole word's, by how `recur` runs a layer."""
        x = dropout(embedded, 0)
        if state.fed is not None:
            fed = self.attend(state.fed, memory, keys)[0] if self.attends_first else state.fed
            x = jnp.concatenate([x, fed])
        layers = []
        for depth, (layer, before) in enumerate(zip(self.layers, state.layers)):
            after, x = recur(layer, before, dropout(x, depth) if depth else x)
            layers.append(after)
        context = fed if self.attends_first else self.attend(x, memory, keys)[0]
        out = dropout(jnp.tanh(self.combine(jnp.concatenate([x, context], -1))), len(self.layers))
        to_feed = x if self.attends_first else out
        return State(tuple(layers), to_feed if self.is_fed else None), out

    def step(
        self,
        state: State,
        embedded: Float[Array, "embedding"],
        memory: Memory,
        keys: Keys,
        dropout: Dropout,
    ) -> tuple[State, Float[Array, "hidden"]]:
        return self._run(lambda layer, *x: layer.step(*x), state, embedded, memory, keys, dropout)

    def sequence(
        self,
        embedded: Float[Array, "target embedding"],
        memory: Memory,
        dropout: Dropout,
        is_real: Bool[Array, "target"] | None = None,
    ) -> Float[Array, "target hidden"]:
        keys, first = self.attention.keys(memory.states), self.init_state(memory.summary)
        if self.is_fed:
            return jax.lax.scan(
                lambda state, given: self.step(state, given[0], memory, keys, given[1]),
                first,
                (embedded, dropout.rows(len(embedded))),
            )[1]

        # No step waits for attention, so all but the recurrence runs on the whole word at once.
        def every_step(layer: Any, _before: PyTree, x: Array) -> tuple[None, Array]:
            return None, layer(x, is_real, memory.summary)[0]

        return self._run(every_step, first, embedded, memory, keys, dropout)[1]


class RecurrentModel(Model):
    layer: Any = GRU

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.encoder = Encoder(config, self.layer, rngs)
        self.decoder = Decoder(config, self.layer, vocabulary, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        return self.encoder(source, dropout)

    def prepare(self, memory: Memory) -> tuple[Memory, Float[Array, "hidden source"]]:
        # Transposed here, the keys need not be at every step.
        return memory, self.decoder.attention.keys(memory.states).T

    def init_state(self, memory: Memory, length: int) -> State:
        return self.decoder.init_state(memory.summary)

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: PyTree, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        state, out = self.decoder.step(state, embedded, memory[0], memory[1].T, dropout)
        return state, self.decoder.output(out)

    def attention(self, before: State, after: State, memory: PyTree) -> Float[Array, "source"]:
        query = before.fed if self.decoder.attends_first else jax.tree.leaves(after.layers)[-1]
        return self.decoder.attend(query, memory[0], memory[1].T)[1]

    def sequence(
        self,
        embedded: Float[Array, "target embedding"],
        memory: Memory,
        dropout: Dropout,
        is_real: Bool[Array, "target"] | None = None,
    ) -> Float[Array, "target vocabulary"]:
        return self.decoder.output(self.decoder.sequence(embedded, memory, dropout, is_real))
