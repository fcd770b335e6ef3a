"""Define a recurrent model that expects cognates to keep their sounds, and those in order.

Attention has a monotonic prior, and a share of the logits goes to the phones attended to, as in a
pointer network (See et al. 2017).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float

from jaxcog.config import Config
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.attention import Keys, MultiHead
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.gru import GRU
from jaxcog.models.layers.linear import Linear
from jaxcog.models.layers.monotonic import PairHMM, Place
from jaxcog.models.recurrent import Encoder


class Prepared(NamedTuple):
    """`source` runs over the cognates' first phones, then their second ones, and so on."""

    keys: Keys
    is_phone: Bool[Array, "position cognate"]
    phones: Float[Array, "source vocabulary"]  # one-hot
    sounds: Float[Array, "embedding source"]


class State(NamedTuple):
    hidden: Float[Array, "hidden"]
    place: Place
    looked: Float[Array, "source"]


def drop_phones(x: Float[Array, "*phone embedding"], dropout: Dropout) -> Float[Array, "*phone _"]:
    """Hide some whole phones, so that a GRU cannot know a training word by heart."""
    if dropout.rate is None:
        return x
    return jnp.where(dropout.uniform(x.shape[:-1], 99)[..., None] < 0.6 * dropout.rate, 0, x)


class Decoder(nnx.Module):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden
        self.gru = GRU(embedding, hidden, rngs)
        self.forward_pass = PairHMM(embedding, config.heads)
        self.attention = MultiHead(hidden, config.heads, rngs)
        self.combine = Linear(2 * hidden + embedding, 2 * hidden, rngs)
        self.output = Linear(2 * hidden, vocabulary, rngs)
        self.copy = Linear(2 * hidden, config.heads, rngs)
        # Unless the languages share a vocabulary, a token means another phone in each.
        self.copies = config.setup in ("shared_emb", "shared_all") and not config.tied
        self.vocabulary = vocabulary

    def __call__(
        self,
        state: State,
        x: Float[Array, "time embedding"],
        memory: Prepared,
        dropout: Dropout,
        is_real: Bool[Array, "time"] | None = None,
    ) -> tuple[State, Float[Array, "time vocabulary"]]:
        place, prior = self.forward_pass(state.place, x, memory.sounds, memory.is_phone)
        x = dropout(x, 0)
        hidden, last = self.gru(drop_phones(x, dropout), is_real, state.hidden)
        seen, weights = self.attention(hidden, memory.keys, memory.is_phone.ravel(), prior)
        x = self.combine(jnp.concatenate([dropout(hidden, 2), seen, x], -1))
        x = dropout(jax.nn.relu(x), 1)
        trust = (self.copy(x) + 4) / weights.shape[1]
        copied = (trust[..., None] * weights).sum(1) @ memory.phones
        looked = weights[-1].mean(0).reshape(memory.is_phone.shape).T.ravel()
        logits = self.output(x) + copied if self.copies else self.output(x)
        return State(last, place, looked), logits


class Pointer(Model):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.encoder = nnx.Dict(
            body=Encoder(config, GRU, rngs),
            phone=Linear(config.embedding, config.hidden, rngs, bias=False),
        )
        self.decoder = Decoder(config, vocabulary, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        read = source._replace(embedded=drop_phones(source.embedded, dropout))
        memory, dropout = self.encoder.body(read, dropout), dropout.at(0)
        states = memory.states + self.encoder.phone(dropout(source.embedded, 0))
        return memory._replace(
            states=dropout(states, 1),
            per_phone=(source.tokens, source.embedded),
            whole=source.tokens,  # when cognates are joined, this keeps the padded length of one
        )

    def prepare(self, memory: Memory) -> Prepared:
        decoder, positions = self.decoder, len(memory.whole)
        # Cognates go last, where they fill a CPU's vectors.
        states, is_phone, (tokens, embedded) = jax.tree.map(
            lambda x: x.reshape(-1, positions, *x.shape[1:]).swapaxes(0, 1).reshape(x.shape),
            (memory.states, memory.is_phone, memory.per_phone),
        )
        return Prepared(
            decoder.attention.keys(states),
            is_phone.reshape(positions, -1),
            jax.nn.one_hot(tokens, decoder.vocabulary, dtype=states.dtype),
            decoder.forward_pass.sounds(embedded),
        )

    def init_state(self, memory: Memory, length: int) -> State:
        place = Place.first(len(memory.whole), len(memory.states) // len(memory.whole))
        return State(jnp.tanh(memory.summary), place, jnp.zeros_like(memory.states[:, 0]))

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        state, logits = self.decoder(state, embedded[None], memory, dropout)
        return state, logits[0]

    def attention(self, before: State, after: State, memory: Prepared) -> Float[Array, "source"]:
        return after.looked

    def sequence(
        self,
        embedded: Float[Array, "target embedding"],
        memory: Memory,
        dropout: Dropout,
        is_real: Bool[Array, "target"] | None = None,
    ) -> Float[Array, "target vocabulary"]:
        state = self.init_state(memory, len(embedded))
        return self.decoder(state, embedded, self.prepare(memory), dropout, is_real)[1]
