"""Define the Transformer (Vaswani et al. 2017), with each layer's norm before it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.attention import Keys, MultiHead
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.linear import Linear

Rows = Float[Array, "time hidden"]


def norm(x: Rows) -> Rows:
    """Normalise each row, with no gain of its own: a linear layer always follows."""
    scale = jax.lax.rsqrt(jnp.mean(x.astype(jnp.float32) ** 2, -1, keepdims=True) + 1e-5)
    return x * scale.astype(x.dtype)


def sinusoids(length: int, hidden: int) -> Float[np.ndarray, "length hidden"]:
    units = np.arange(hidden)
    angles = np.outer(np.arange(length), 1000.0 ** (-(units // 2 * 2) / hidden))
    return np.sin(angles + units % 2 * np.pi / 2).astype(np.float32)


class Attend(nnx.Module):
    def __init__(self, config: Config, rngs: nnx.Rngs) -> None:
        self.heads = MultiHead(config.hidden, config.heads, rngs)
        self.output = Linear(config.hidden, config.hidden, rngs)

    def __call__(
        self, x: Rows, keys: Keys, is_seen: Bool[Array, "*time source"], dropout: Dropout
    ) -> tuple[Rows, Float[Array, "time head source"]]:
        context, weights = self.heads(norm(x), keys, is_seen)
        return x + dropout(self.output(context), 0), weights


class FeedForward(nnx.Module):
    def __init__(self, hidden: int, rngs: nnx.Rngs) -> None:
        self.widen = Linear(hidden, 2 * hidden, rngs)
        self.narrow = Linear(2 * hidden, hidden, rngs)

    def __call__(self, x: Rows, dropout: Dropout) -> Rows:
        return x + dropout(self.narrow(jax.nn.relu(self.widen(norm(x)))), 1)


class Layer(nnx.Module):
    def __init__(self, config: Config, rngs: nnx.Rngs, reads_source: bool) -> None:
        self.own = Attend(config, rngs)
        self.source = Attend(config, rngs) if reads_source else None
        self.feed = FeedForward(config.hidden, rngs)


class Stack(nnx.Module):
    def __init__(self, config: Config, rngs: nnx.Rngs, outputs: int = 0) -> None:
        is_wider = config.embedding != config.hidden
        self.input = Linear(config.embedding, config.hidden, rngs) if is_wider else None
        self.layers = nnx.List([Layer(config, rngs, outputs > 0) for _ in range(config.layers)])
        self.output = Linear(config.hidden, outputs, rngs) if outputs else None

    def begin(self, embedded: Array, dropout: Dropout, positions: Rows | None = None) -> Rows:
        x = embedded if self.input is None else self.input(embedded)
        return dropout(
            x + jnp.asarray(sinusoids(*x.shape) if positions is None else positions, x.dtype), 0
        )


class State(NamedTuple):
    position: Int[Array, ""]
    written: list[Keys]  # each layer's keys for the phones so far, with room for the rest
    looked: Float[Array, "source"]


Prepared = tuple[list[Keys], Bool[Array, "source"]]


class Transformer(Model):
    state_grows = True

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.encoder = Stack(config, rngs)
        self.decoder = Stack(config, rngs, vocabulary)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        return self.read(self.encoder.begin(source.embedded, dropout), source.is_phone, dropout)

    def read(self, x: Rows, is_phone: Bool[Array, "source"], dropout: Dropout) -> Memory:
        for depth, layer in enumerate(self.encoder.layers):
            x, _ = layer.own(x, layer.own.heads.keys(norm(x)), is_phone, dropout.at(depth))
            x = layer.feed(x, dropout.at(depth))
        x, weights = norm(x), is_phone.astype(x.dtype)
        return Memory(x, is_phone, weights @ x / jnp.maximum(weights.sum(), 1))

    def prepare(self, memory: Memory) -> Prepared:
        keys = [layer.source.heads.keys(memory.states) for layer in self.decoder.layers]
        return keys, memory.is_phone

    def init_state(self, memory: Memory, length: int) -> State:
        room = jnp.zeros((length, len(memory.summary)), memory.summary.dtype)
        written = [Keys(room.T, room) for _ in self.decoder.layers]
        return State(jnp.int32(0), written, jnp.zeros_like(memory.states[:, 0]))

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        room, now = state.written[0].values.shape, state.position
        position = jnp.asarray(sinusoids(*room))[now, None]
        x, written = self.decoder.begin(embedded[None], dropout, position), []
        is_seen, write = jnp.arange(room[0]) <= now, jax.lax.dynamic_update_slice_in_dim
        for depth, (layer, before) in enumerate(zip(self.decoder.layers, state.written)):
            new = layer.own.heads.keys(norm(x))
            keys = write(before.keys, new.keys, now, 1)
            written.append(Keys(keys, write(before.values, new.values, now, 0)))
            x, looked = self._layer(depth, x, written[-1], is_seen, memory, dropout)
        state = State(state.position + 1, written, looked[0].mean(0))
        return state, self.decoder.output(norm(x))[0]

    def attention(self, before: State, after: State, memory: Prepared) -> Float[Array, "source"]:
        return after.looked

    def sequence(
        self, embedded: Float[Array, "target embedding"], memory: Memory, dropout: Dropout
    ) -> Float[Array, "target vocabulary"]:
        x, prepared = self.decoder.begin(embedded, dropout), self.prepare(memory)
        for depth, layer in enumerate(self.decoder.layers):
            own = layer.own.heads.keys(norm(x))
            x, _ = self._layer(depth, x, own, jnp.tri(len(x), dtype=bool), prepared, dropout)
        return self.decoder.output(norm(x))

    def _layer(
        self, depth: int, x: Rows, own: Keys, is_seen: Array, memory: Prepared, dropout: Dropout
    ) -> tuple[Rows, Float[Array, "time head source"]]:
        layer, dropout = self.decoder.layers[depth], dropout.at(depth)
        x, _ = layer.own(x, own, is_seen, dropout)
        x, looked = layer.source(x, memory[0][depth], memory[1], dropout.at(0))
        return layer.feed(x, dropout), looked
