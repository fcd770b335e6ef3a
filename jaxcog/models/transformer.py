"""Define the Transformer (Vaswani et al. 2017), with each layer's norm before it."""

from collections.abc import Callable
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

        def with_earlier(depth: int, new: Keys) -> Keys:
            keys, values = state.written[depth]
            written.append(Keys(write(keys, new.keys, now, 1), write(values, new.values, now, 0)))
            return written[-1]

        logits, looked = self._decode(x, with_earlier, is_seen, memory, dropout)
        return State(state.position + 1, written, looked[0].mean(0)), logits[0]

    def attention(self, before: State, after: State, memory: Prepared) -> Float[Array, "source"]:
        return after.looked

    def sequence(
        self, embedded: Float[Array, "target embedding"], memory: Memory, dropout: Dropout
    ) -> Float[Array, "target vocabulary"]:
        x, prepared = self.decoder.begin(embedded, dropout), self.prepare(memory)
        is_seen = jnp.tri(len(x), dtype=bool)
        return self._decode(x, lambda _, keys: keys, is_seen, prepared, dropout)[0]

    def _decode(
        self,
        x: Rows,
        all_keys: Callable[[int, Keys], Keys],
        is_seen: Array,
        memory: Prepared,
        dropout: Dropout,
    ) -> tuple[Float[Array, "time vocabulary"], Float[Array, "time head source"]]:
        """`all_keys` adds a layer's keys for earlier phones, if any, to those for `x`."""
        for depth, layer in enumerate(self.decoder.layers):
            noise = dropout.at(depth)
            x, _ = layer.own(x, all_keys(depth, layer.own.heads.keys(norm(x))), is_seen, noise)
            x, looked = layer.source(x, memory[0][depth], memory[1], noise.at(0))
            x = layer.feed(x, noise)
        return self.decoder.output(norm(x)), looked
