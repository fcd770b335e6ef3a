"""An architecture in one file: a convolutional encoder, and a gated decoder that attends.

jaxcog check convolutional.py:Convolutional
jaxcog train --set architecture=convolutional.py:Convolutional --set options=kernel=5
"""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float

from jaxcog import Config
from jaxcog.models import Dropout, Linear, Memory, Model, Source

Hidden = Float[Array, "hidden"]


class Convolutional(Model):
    """Written for one word. jaxcog adds the rows, the beam, the languages and the seeds."""

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        embedding, hidden = config.embedding, config.hidden
        self.kernel = config.option("kernel", 3)
        self.encoder = nnx.Dict(
            window=Linear(self.kernel * embedding, hidden, rngs),
            positions=nnx.Embed(32, hidden, rngs=rngs),
        )
        self.decoder = nnx.Dict(
            input=Linear(embedding + 2 * hidden, 2 * hidden, rngs),
            output=Linear(2 * hidden, vocabulary, rngs),
        )

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        is_phone, length = source.is_phone, len(source.is_phone)
        x = jnp.where(is_phone[:, None], dropout(source.embedded, site=0), 0)
        x = jnp.pad(x, ((self.kernel // 2, self.kernel // 2), (0, 0)))
        windows = jnp.concatenate([x[i : i + length] for i in range(self.kernel)], axis=1)
        places = self.encoder.positions(jnp.minimum(jnp.arange(length), 31))
        states = jnp.tanh(self.encoder.window(windows)) + places
        summary = jnp.where(is_phone[:, None], states, 0).sum(0) / jnp.maximum(is_phone.sum(), 1)
        return Memory(states, is_phone, summary)

    def init_state(self, memory: Memory, length: int) -> tuple[Hidden, Hidden]:
        return memory.summary, jnp.zeros_like(memory.summary)

    def step(
        self,
        state: tuple[Hidden, Hidden],
        embedded: Float[Array, "embedding"],
        memory: Memory,
        dropout: Dropout,
    ) -> tuple[tuple[Hidden, Hidden], Float[Array, "vocabulary"]]:
        gate, candidate = jnp.split(self.decoder.input(jnp.concatenate([embedded, *state])), 2)
        hidden = state[0] + jax.nn.sigmoid(gate) * (jnp.tanh(candidate) - state[0])
        weights = jax.nn.softmax(jnp.where(memory.is_phone, memory.states @ hidden, -1e9))
        state = hidden, weights @ memory.states
        return state, self.decoder.output(dropout(jnp.concatenate(state), site=0))
