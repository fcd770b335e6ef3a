"""One encoder and decoder for all languages, whose states each direction scales and shifts (FiLM).

jaxcog train --setup shared_all --set architecture=examples/film.py:Film
"""

import jax.numpy as jnp
from flax import nnx

from jaxcog import Config
from jaxcog.models import Dropout, Memory, RecurrentModel, Source


class Film(RecurrentModel):
    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs, languages: int) -> None:
        super().__init__(config, vocabulary, rngs)
        self.encoder.by_source = nnx.Param(jnp.zeros((languages, 2, config.hidden)))
        self.encoder.by_target = nnx.Param(jnp.zeros((languages, 2, config.hidden)))

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        memory, encoder = super().encode(source, dropout), self.encoder
        scale, shift = (
            encoder.by_source[source.language] + encoder.by_target[source.target_language]
        )
        states = memory.states * (1 + scale[None]) + shift[None]
        return memory._replace(states=states, summary=memory.summary * (1 + scale) + shift)
