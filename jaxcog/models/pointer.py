"""A recurrent model that starts out knowing two things about cognates: their sounds stand in much
the same order, and many are the same sound.

Attention has a learnt prior on how far a source phone is from the target's position, and a share
of the logits goes to the phones attended to, as in a pointer network (See et al. 2017).
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.models.attention import Keys, MultiHead
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.dropout import Dropout
from jaxcog.models.fused_model import encode_block
from jaxcog.models.gru import GRU
from jaxcog.models.linear import Linear
from jaxcog.models.recurrent import Encoder, run

REACH = 4  # offsets beyond this share a prior


class Prepared(NamedTuple):
    keys: list[Keys]  # for each layer
    is_phone: Bool[Array, "source"]
    phones: Float[Array, "source vocabulary"]  # one-hot
    positions: Int[Array, "source"]


class State(NamedTuple):
    position: Int[Array, ""]
    layers: list[Float[Array, "hidden"]]
    looked: Float[Array, "source"]


class Layer(nnx.Module):
    """A GRU, then attention. A second layer's GRU thus knows where the first has looked."""

    def __init__(self, config: Config, inputs: int, rngs: nnx.Rngs) -> None:
        self.gru = GRU(inputs, config.hidden, rngs)
        self.attention = MultiHead(config.hidden, config.heads, rngs)
        distances = jnp.abs(jnp.arange(-REACH, REACH + 1.0))
        self.prior = nnx.Param(jnp.tile(-distances, (config.heads, 1)))


class Decoder(nnx.Module):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        widths = [config.embedding] + [2 * config.hidden] * (config.layers - 1)
        self.layers = nnx.List([Layer(config, width, rngs) for width in widths])
        self.combine = Linear(2 * config.hidden + config.embedding, 2 * config.hidden, rngs)
        self.output = Linear(2 * config.hidden, vocabulary, rngs)
        self.copy = Linear(2 * config.hidden, config.heads, rngs)
        # Unless the languages share a vocabulary, a token means another phone in each.
        self.copies = config.setup in ("shared_emb", "shared_all") and not config.tied
        self.vocabulary = vocabulary


class Pointer(Model):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.encoder = nnx.Dict(
            body=Encoder(config.replace(layers=1), GRU, rngs),
            phone=Linear(config.embedding, config.hidden, rngs, bias=False),
        )
        self.decoder = Decoder(config, vocabulary, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        return self._remember(self.encoder.body(source, dropout), source, dropout)

    def encode_block(self, source: Source, dropout: Dropout) -> Memory:
        return self._remember(encode_block(self.encoder.body, source, dropout), source, dropout)

    def prepare(self, memory: Memory) -> Prepared:
        tokens, positions = memory.per_phone
        phones = jax.nn.one_hot(tokens, self.decoder.vocabulary, dtype=memory.states.dtype)
        keys = [layer.attention.keys(memory.states) for layer in self.decoder.layers]
        return Prepared(keys, memory.is_phone, phones, positions)

    def init_state(self, memory: Memory, length: int) -> State:
        layers = [jnp.tanh(memory.summary)] * len(self.decoder.layers)
        return State(jnp.int32(0), layers, jnp.zeros_like(memory.states[:, 0]))

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "vocabulary"]]:
        state, logits = self._steps(state, embedded[None], memory, dropout)
        return state, logits[0]

    def attention(self, before: State, after: State, memory: Prepared) -> Float[Array, "source"]:
        return after.looked

    def sequence(
        self, embedded: Float[Array, "target embedding"], memory: Memory, dropout: Dropout
    ) -> Float[Array, "target vocabulary"]:
        state = self.init_state(memory, len(embedded))
        return self._steps(state, embedded, self.prepare(memory), dropout)[1]

    def _remember(self, memory: Memory, source: Source, dropout: Dropout) -> Memory:
        states = memory.states + self.encoder.phone(dropout(source.embedded, 1))
        positions = jnp.broadcast_to(jnp.arange(states.shape[-2]), source.tokens.shape)
        return memory._replace(states=dropout(states, 2), per_phone=(source.tokens, positions))

    def _steps(
        self, state: State, embedded: Array, memory: Prepared, dropout: Dropout
    ) -> tuple[State, Float[Array, "time vocabulary"]]:
        decoder, times = self.decoder, state.position + jnp.arange(len(embedded))
        offsets = jnp.clip(memory.positions[None] - times[:, None], -REACH, REACH) + REACH
        offsets = jax.nn.one_hot(offsets, 2 * REACH + 1, dtype=embedded.dtype)
        x = embedded = dropout(embedded, 0)
        lasts = []
        for depth, (layer, first) in enumerate(zip(decoder.layers, state.layers)):
            x = run(layer.gru, first, x, jnp.ones(len(x), bool))
            lasts.append(x[-1])
            prior = jnp.einsum("ho,tso->hts", layer.prior[...], offsets)
            context, weights = layer.attention(x, memory.keys[depth], memory.is_phone[None], prior)
            x = jnp.concatenate([dropout(x, 2 + depth), context], -1)
        x = dropout(jax.nn.relu(decoder.combine(jnp.concatenate([x, embedded], -1))), 1)
        trust = (decoder.copy(x).T + 4) / len(weights)
        copied = (trust[..., None] * weights).sum(0) @ memory.phones
        state = State(times[-1] + 1, lasts, weights[:, -1].mean(0))
        return state, decoder.output(x) + copied * decoder.copies
