"""What a training step is given: resident data, and blocks of rows that point into it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxcog.config import DIALS, Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.vocabulary import PAD

NO_FORM = -1


class Block(NamedTuple):
    """Rows that share their slots."""

    bucket: Int[Array, ""]  # which padded length, from 1; 0 is an empty block
    model: Int[Array, ""]
    slots: Int[Array, "role"]
    language: Int[Array, ""]  # the target's
    source: Int[Array, "row"]  # forms, or NO_FORM
    target: Int[Array, "row"]
    noise: UInt32[Array, ""]
    rate: Float[Array, ""]  # the schedule's share of the learning rate


class Dials(NamedTuple):
    """One replica's values of `config.DIALS`."""

    learning_rate: Float[Array, ""]
    dropout: Float[Array, ""]
    weight_decay: Float[Array, ""]
    label_smoothing: Float[Array, ""]
    clip: Float[Array, ""]

    @classmethod
    def of(cls, config: Config) -> "Dials":
        return cls(**{name: np.float32(getattr(config, name)) for name in DIALS})


class Resident(NamedTuple):
    """One replica's corpus. It goes to the device once."""

    tokens: Int[Array, "token"]
    offsets: Int[Array, "form+1"]
    allowed: Bool[Array, "language vocabulary"]
    start: Int[Array, "language"]

    @classmethod
    def of(cls, corpus: Corpus, lexicon: Lexicon) -> "Resident":
        allowed = np.stack([lexicon.allowed(language) for language in corpus.languages])
        start = np.int32([lexicon.start(language) for language in corpus.languages])
        return cls(*lexicon.tokens(corpus), allowed, start)  # type: ignore[arg-type]

    def words(self, forms: Int[Array, "*row"], length: int) -> Int[Array, "*row length"]:
        first, end = self.offsets[forms], jnp.where(forms == NO_FORM, 0, self.offsets[forms + 1])
        places = first[..., None] + jnp.broadcast_to(jnp.arange(length), (*forms.shape, length))
        return jnp.where(places < end[..., None], self.tokens.at[places].get(mode="clip"), PAD)
