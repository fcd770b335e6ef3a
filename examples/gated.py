"""An architecture from the public layers.

jaxcog bench --set architecture=gated.py:Gated
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from jaxcog import Config
from jaxcog.models import GRU, Attention, Dropout, Linear, Memory, Model, Source


class Gated(Model):
    """A GRU model in which a gate decides how much of the attended phones to let through."""

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden
        self.encoder = nnx.Dict(
            ahead=GRU(embedding, hidden, rngs),
            behind=GRU(embedding, hidden, rngs),
            narrow=Linear(2 * hidden, hidden, rngs),
        )
        self.decoder = nnx.Dict(
            gru=GRU(embedding, hidden, rngs),
            attention=Attention("dot", hidden, hidden, rngs),
            gate=Linear(hidden, hidden, rngs),
            output=Linear(2 * hidden, vocabulary, rngs),
        )

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        encoder, x = self.encoder, dropout(source.embedded, site=0)
        states, last = encoder.ahead(x, source.is_phone, backward=encoder.behind)
        return Memory(encoder.narrow(states), source.is_phone, encoder.narrow(last))

    def init_state(self, memory: Memory, length: int) -> Array:
        return memory.summary

    def step(self, state: Array, embedded: Array, memory: Memory, dropout: Dropout) -> tuple:
        state, hidden = self.decoder.gru.step(state, dropout(embedded, site=0))
        return state, self._logits(hidden, memory, dropout)

    def sequence(
        self, embedded: Array, memory: Memory, dropout: Dropout, is_real: Array | None = None
    ) -> Array:
        """No step waits for attention, so training can take a whole word at once."""
        hidden, _ = self.decoder.gru(dropout(embedded, site=0), is_real, memory.summary)
        return self._logits(hidden, memory, dropout)

    def _logits(self, hidden: Array, memory: Memory, dropout: Dropout) -> Array:
        decoder = self.decoder
        context, _ = decoder.attention(hidden, memory.states, memory.states, memory.is_phone)
        context *= jax.nn.hard_sigmoid(decoder.gate(hidden))
        return decoder.output(dropout(jnp.concatenate([hidden, context], -1), site=1))
