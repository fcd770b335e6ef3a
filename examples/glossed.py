"""The paper's model with one more input for each word: whether its gloss is a verb's.

jaxcog train words.xlsx --set architecture=examples/glossed.py:Glossed
"""

import numpy as np
from flax import nnx

from jaxcog import Config
from jaxcog.models import Dropout, Extra, Form, Linear, Memory, RecurrentModel, Source


class IsVerb(Extra):
    def __call__(self, form: Form) -> np.ndarray:
        return np.float32([form.gloss.startswith("to ")])


class Glossed(RecurrentModel):
    extras = {"is_verb": IsVerb}  # noqa: RUF012

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        super().__init__(config, vocabulary, rngs)
        self.encoder.is_verb = Linear(1, config.hidden, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        memory = super().encode(source, dropout)
        seen = self.encoder.is_verb(source.extras["is_verb"])
        return memory._replace(summary=memory.summary + seen)
