"""Define the Transformer (Vaswani et al. 2017), with each layer's norm before it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.kernels.elementwise import relu
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.attention import Keys, MultiHead
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.linear import Linear

Rows = Float[Array, "time hidden"]


def norm(x: Rows) -> Rows:
    """Normalise each row, with no gain of its own: a linear layer always follows."""
    scale = jax.lax.rsqrt(jnp.mean(x.astype(jnp.float32) ** 2, -1, keepdims=True) + 1e-5)
    return x * scale.astype(x.dtype)


def placed(x: Rows, first: Int[Array, ""] | int = 0) -> Rows:
    """Add a sinusoid of each row's position."""
    units = jnp.arange(x.shape[1])
    angles = jnp.outer(first + jnp.arange(len(x)), 1000.0 ** (-(units // 2 * 2) / len(units)))
    return x + jnp.sin(angles + (units % 2 * jnp.pi / 2)[None]).astype(x.dtype)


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
        return x + dropout(self.narrow(relu(self.widen(norm(x)))), 1)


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

    def begin(self, embedded: Array, dropout: Dropout, first: Int[Array, ""] | int = 0) -> Rows:
        return dropout(placed(embedded if self.input is None else self.input(embedded), first), 0)


class State(NamedTuple):
    position: Int[Array, ""]
    written: list[Keys]  # each layer's keys for the phones so far, with room for the rest
    looked: Float[Array, "source"]


Prepared = tuple[list[Keys], Bool[Array, "source"]]


class Transformer(Model):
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
        written = [layer.own.heads.keys(room) for layer in self.decoder.layers]
        return State(jnp.int32(0), written, jnp.zeros_like(memory.states[:, 0]))

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        x, written = self.decoder.begin(embedded[None], dropout, state.position), []
        places = jnp.arange(state.written[0].values.shape[0])
        is_now = (places == state.position)[:, None, None]
        for depth, (layer, before) in enumerate(zip(self.decoder.layers, state.written)):
            now = layer.own.heads.keys(norm(x))
            keys = jnp.where(is_now, now.keys, before.keys)
            written.append(Keys(keys, jnp.where(is_now, now.values, before.values)))
            is_seen = places <= state.position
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
