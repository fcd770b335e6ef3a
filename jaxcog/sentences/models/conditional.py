"""Define the conditional GRU decoder (Sennrich et al. 2017): a GRU, attention, a second GRU."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, PyTree

from jaxcog.config import Config
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.attention import Attention
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.gru import GRU
from jaxcog.models.layers.linear import Linear
from jaxcog.models.layers.recurrence import Hidden
from jaxcog.models.recurrent import Encoder


class Prepared(NamedTuple):
    memory: Memory
    keys: Float[Array, "source hidden"]
    image: PyTree = None


class State(NamedTuple):
    hidden: Hidden
    context: Hidden
    looked: Float[Array, "source"]


class Conditional(Model):
    """A subclass brings an image in through `init_state`, `context` or `write`."""

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden
        self.encoder = Encoder(config, GRU, rngs)
        self.decoder = nnx.Dict(
            first=GRU(embedding, hidden, rngs),
            attention=Attention("bahdanau", hidden, hidden, rngs),
            second=GRU(hidden, hidden, rngs),
            combine=Linear(2 * hidden + embedding, embedding, rngs),
            output=Linear(embedding, vocabulary, rngs),
        )

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        return self.encoder(source, dropout)._replace(whole=source.image)

    def prepare(self, memory: Memory) -> Prepared:
        return Prepared(memory._replace(whole=None), self.decoder.attention.keys(memory.states))

    def init_state(self, memory: Memory, length: int) -> State:
        first = jnp.tanh(memory.summary)
        return State(first, jnp.zeros_like(first), jnp.zeros_like(memory.states[:, 0]))

    def context(self, query: Hidden, memory: Prepared) -> tuple[Hidden, Float[Array, "source"]]:
        states, is_phone, *_ = memory.memory
        return self.decoder.attention(query, memory.keys, states, is_phone)

    def write(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> Float[Array, "vocabulary"]:
        x = self.decoder.combine(jnp.concatenate([state.hidden, state.context, embedded]))
        return self.decoder.output(dropout(jnp.tanh(x), 2))

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        state = self._advance(state, embedded, memory, dropout)
        return state, self.write(state, embedded, memory, dropout)

    def attention(self, before: State, after: State, memory: Prepared) -> Float[Array, "source"]:
        return after.looked

    def sequence(
        self, embedded: Float[Array, "target embedding"], memory: Memory, dropout: Dropout
    ) -> Float[Array, "target vocabulary"]:
        """Run all the steps for teacher forcing.

        No step waits for the output layer, so that runs once, after the loop.
        """
        prepared, noise = self.prepare(memory), dropout.rows(len(embedded))
        _, states = jax.lax.scan(
            lambda state, x: (self._advance(state, x[0], prepared, x[1]),) * 2,
            self.init_state(memory, len(embedded)),
            (embedded, noise),
        )
        return jax.vmap(self.write, (0, 0, None, 0))(states, embedded, prepared, noise)

    def _advance(self, state: State, embedded: Array, memory: Prepared, dropout: Dropout) -> State:
        query, _ = self.decoder.first.step(state.hidden, dropout(embedded, 0))
        context, looked = self.context(query, memory)
        context = dropout(context, 1)
        return State(self.decoder.second.step(query, context)[0], context, looked)
