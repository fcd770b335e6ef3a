"""Put a probe's small decoder on any architecture's encoder."""

from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.config import Config
from jaxcog.data.vocabulary import END
from jaxcog.models.base import Memory, Model
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.gru import GRU
from jaxcog.models.layers.linear import Linear
from jaxcog.models.recurrent import Decoder, State

SMALL = Config(embedding=10, hidden=20)  # the paper's proto-form decoder


class Classifier(Model):
    """This is an MLP on the encoder's summary. It writes a label, as a word of one phone."""

    def add_head(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.decoder = nnx.Sequential(
            Linear(config.hidden, 64, rngs), jax.nn.relu, Linear(64, vocabulary, rngs)
        )

    def prepare(self, memory: Memory) -> Float[Array, "vocabulary"]:
        return self.decoder(memory.summary)

    def init_state(self, memory: Memory, length: int) -> Int[Array, ""]:
        return jnp.int32(0)

    def step(
        self,
        state: Int[Array, ""],
        embedded: Array,
        memory: Float[Array, "vocabulary"],
        dropout: Dropout,
    ) -> tuple[Int[Array, ""], Float[Array, "vocabulary"]]:
        is_end = jnp.arange(len(memory)) == END
        return state + 1, jnp.where(state == 0, jnp.where(is_end, -30, memory), 30.0 * is_end)


class SmallDecoder(Model):
    """This GRU decoder has dot attention, over the encoder's states projected to its width."""

    def add_head(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        small = SMALL.replace(embedding=min(SMALL.embedding, config.embedding))
        self.decoder = nnx.Dict(
            states=Linear(config.hidden, SMALL.hidden, rngs),
            summary=Linear(config.hidden, SMALL.hidden, rngs),
            body=Decoder(small, GRU, vocabulary, rngs),
        )

    def prepare(self, memory: Memory) -> Memory:
        return memory._replace(
            states=self.decoder.states(memory.states), summary=self.decoder.summary(memory.summary)
        )

    def init_state(self, memory: Memory, length: int) -> State:
        return self.decoder.body.init_state(self.prepare(memory).summary)

    def step(
        self, state: State, embedded: Float[Array, "embedding"], memory: Memory, dropout: Dropout
    ) -> tuple[PyTree, Float[Array, "vocabulary"]]:
        state, out = self.decoder.body.step(
            state, embedded[: SMALL.embedding], memory, memory.states, dropout
        )
        return state, self.decoder.body.output(out)

    def sequence(
        self,
        embedded: Float[Array, "target embedding"],
        memory: Memory,
        dropout: Dropout,
        is_real: Bool[Array, "target"] | None = None,
    ) -> Float[Array, "target vocabulary"]:
        body = self.decoder.body
        return body.output(
            body.sequence(embedded[:, : SMALL.embedding], self.prepare(memory), dropout, is_real)
        )


def with_head(architecture: Any, head: Any) -> type[Model]:
    """Return a model that encodes as `architecture` does, and does all else as `head` does."""

    class Probe(head, architecture):
        encode = architecture.encode
        encode_block = architecture.encode_block
        sequence = head.sequence
        block = Model.block
        log_likelihood = Model.log_likelihood

        def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
            architecture.__init__(self, config, vocabulary, rngs)
            self.add_head(config, vocabulary, rngs)

    return Probe
