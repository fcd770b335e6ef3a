"""The paper's GRU model, written with Flax's own layers.

jaxcog train --set architecture=plain_flax.py:FlaxGRU
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array

from jaxcog import Config
from jaxcog.models import Dropout, Memory, Model, Source


class FlaxGRU(Model):
    """`nnx.Dropout` needs no help: it is on in training and off in decoding."""

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden

        def rnn() -> nnx.RNN:
            return nnx.RNN(nnx.GRUCell(embedding, hidden, rngs=rngs))

        self.encoder = nnx.Dict(
            dropout=nnx.Dropout(config.dropout, rngs=rngs),
            rnn=nnx.Bidirectional(rnn(), rnn(), return_carry=True),
            states=nnx.Linear(2 * hidden, hidden, rngs=rngs),
            summary=nnx.Linear(2 * hidden, hidden, rngs=rngs),
        )
        self.decoder = nnx.Dict(
            dropout=nnx.Dropout(config.dropout, rngs=rngs),
            rnn=rnn(),
            combine=nnx.Linear(2 * hidden, hidden, rngs=rngs),
            output=nnx.Linear(hidden, vocabulary, rngs=rngs),
        )

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        encoder, length = self.encoder, source.is_phone.sum()
        last, states = encoder.rnn(encoder.dropout(source.embedded), seq_lengths=length)
        summary = encoder.summary(jnp.concatenate(last))
        return Memory(encoder.states(states), source.is_phone, summary)

    def init_state(self, memory: Memory, length: int) -> Array:
        return memory.summary

    def step(self, state: Array, embedded: Array, memory: Memory, dropout: Dropout) -> tuple:
        state, hidden = self.decoder.rnn.cell(state, self.decoder.dropout(embedded))
        return state, self._logits(hidden, memory)

    def sequence(self, embedded: Array, memory: Memory, dropout: Dropout) -> Array:
        """No step waits for attention, so training can take a whole word at once."""
        hidden = self.decoder.rnn(self.decoder.dropout(embedded), initial_carry=memory.summary)
        return self._logits(hidden, memory)

    def _logits(self, hidden: Array, memory: Memory) -> Array:
        scores = jnp.where(memory.is_phone, hidden @ memory.states.T, -1e9)
        context = jax.nn.softmax(scores) @ memory.states
        x = jnp.tanh(self.decoder.combine(jnp.concatenate([hidden, context], -1)))
        return self.decoder.output(self.decoder.dropout(x))
