"""Declare a training step's inputs: the tokenised corpus, and blocks of rows that index it."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, Shaped, UInt32

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.lexicon import Lexicon
from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import AnyArray, power_of_two
from jaxcog.engine.options import Options
from jaxcog.engine.train.settings import HYPERPARAMETERS

NO_FORM = -1


class Block(NamedTuple):
    """`Block` holds rows that share their slots."""

    bucket: Int[AnyArray, ""]  # which padded length, from 1; 0 is an empty block
    model: Int[AnyArray, ""]
    slots: Int[AnyArray, "role"]
    language: Int[AnyArray, "*row"]  # the target's; a joint model's rows each have their own
    source: Int[AnyArray, "row"]  # forms, or NO_FORM
    target: Int[AnyArray, "row"]
    noise: UInt32[AnyArray, ""]
    progress: Float[AnyArray, ""]  # the share of its model's training that is done
    weight: Float[AnyArray, ""] | float = 1.0  # of its update, on the mean gradient of a token
    # For a joint model: each target's cognates, among the rows of its group.
    reads: Bool[AnyArray, "row group_size"] | None = None
    extras: dict[str, Shaped[AnyArray, "row ..."]] | None = None  # those of the sources


class Hyperparameters(NamedTuple):
    """`Hyperparameters` holds one replica's values of `settings.HYPERPARAMETERS`."""

    learning_rate: Float[AnyArray, ""]
    dropout: Float[AnyArray, ""]
    weight_decay: Float[AnyArray, ""]
    label_smoothing: Float[AnyArray, ""]
    clip: Float[AnyArray, ""]
    masking: Float[AnyArray, ""]
    options: Options | None = None  # those of the user's code that vary in this program

    @classmethod
    def of(cls, config: Config, options: Options | None = None) -> "Hyperparameters":
        values = {name: np.float32(getattr(config, name)) for name in HYPERPARAMETERS}
        return cls(**values, options=options)


class TokenisedCorpus(NamedTuple):
    """This is one replica's corpus as tokens. It goes to the device once."""

    tokens: Int[AnyArray, "token"]
    offsets: Int[AnyArray, "form+1"]
    allowed: Bool[AnyArray, "language vocabulary"]
    start: Int[AnyArray, "language"]
    language: Int[AnyArray, "form"]

    @classmethod
    def of(cls, corpus: Corpus, lexicon: Lexicon) -> "TokenisedCorpus":
        allowed = np.stack([lexicon.allowed(language) for language in corpus.languages])
        start = np.array([lexicon.start(language) for language in corpus.languages], np.int32)
        language = np.array([lexicon.number(form.language) for form in corpus.forms], np.int32)
        return cls(*lexicon.tokens(corpus), allowed, start, language)

    def padded(self) -> "TokenisedCorpus":
        """Round the sizes up, so that a list with a few words more needs no other program."""

        def pad(x: Shaped[AnyArray, "item"]) -> Shaped[np.ndarray, "more"]:
            return np.pad(x, (0, power_of_two(len(x), 2**12) - len(x)), "edge")

        names = "tokens", "offsets", "language"
        return self._replace(**{name: pad(getattr(self, name)) for name in names})

    def words(self, forms: Int[Array, "*row"], length: int) -> Int[Array, "*row length"]:
        first, end = self.offsets[forms], jnp.where(forms == NO_FORM, 0, self.offsets[forms + 1])
        places = first[..., None] + jnp.broadcast_to(jnp.arange(length), (*forms.shape, length))
        return jnp.where(places < end[..., None], self.tokens.at[places].get(mode="clip"), PAD)
