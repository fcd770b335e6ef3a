"""Train an LSTM that labels each ambiguous word with its sense."""

from collections import Counter
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Float, Int

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Form, Phones
from jaxcog.data.extras import WordExtras
from jaxcog.data.predictions import Query
from jaxcog.engine.fit import fit
from jaxcog.engine.plan import Plan
from jaxcog.models.base import Memory, Model, Source
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.linear import Linear
from jaxcog.models.lstm import LSTM
from jaxcog.models.recurrent import Encoder
from jaxcog.sentences.combining.senses import PLAIN, Senses
from jaxcog.sentences.models.multimodal import Seeing, pooled

MOST_WORDS = 2000  # besides the ambiguous ones; the rest are one word


class Tagger(Model):
    """As a decoder, it writes the label of the source's next word."""

    def __init__(self, config: Config, vocabulary: int, rngs: nnx.Rngs) -> None:
        self.encoder = Encoder(config, LSTM, rngs)
        self.decoder = nnx.Dict(output=Linear(config.hidden, vocabulary, rngs))
        if config.images:
            self.decoder.image = Seeing(config, config.hidden, rngs)

    def encode(self, source: Source, dropout: Dropout) -> Memory:
        return self.encoder(source, dropout)._replace(whole=source.image)

    def prepare(self, memory: Memory) -> Float[Array, "source hidden"]:
        seen = 0 if memory.whole is None else self.decoder.image(pooled(memory.whole))[None]
        return jax.nn.relu(memory.states + seen)

    def init_state(self, memory: Memory, length: int) -> Int[Array, ""]:
        return jnp.int32(0)

    def step(
        self, state: Int[Array, ""], embedded: Array, memory: Array, dropout: Dropout
    ) -> tuple[Int[Array, ""], Float[Array, "vocabulary"]]:
        return state + 1, self._logits(memory[state], dropout)

    def sequence(self, embedded: Array, memory: Memory, dropout: Dropout) -> Array:
        return self._logits(self.prepare(memory)[: len(embedded)], dropout)

    def _logits(self, x: Float[Array, "*time hidden"], dropout: Dropout) -> Array:
        return self.decoder.output(dropout(x, 0))


class SeeingTagger(Tagger):
    needs_image = "always"


def tag(
    corpus: Corpus,
    senses: Senses,
    config: Config,
    sentences: Sequence[Phones],
    extras: Sequence[WordExtras],
) -> list[list[str]]:
    """Return the senses of each sentence's ambiguous words."""
    sources = [corpus.forms[source] for source, *_ in senses.pairs]
    counts = Counter(word for form in sources for word in form.phones)
    known = {word for word, _ in counts.most_common(MOST_WORDS)} | senses.of.keys()

    def common(words: Phones) -> Phones:
        return tuple(word if word in known else PLAIN for word in words)

    forms = [Form("words", common(f.phones), f.set, part=f.part) for f in sources]
    forms += [
        Form("senses", labels, f.set, part=f.part) for f, labels in zip(sources, senses.labels)
    ]
    config = config.replace(directions=["words>senses"], languages=[], pieces=0, seeds=1)
    labelled = Corpus(("words", "senses"), tuple(forms))
    predictor = fit(Plan(labelled, config, SeeingTagger if config.images else Tagger)).predictor
    queries = [Query({"words": common(words)}, "senses", x) for words, x in zip(sentences, extras)]
    found = predictor.search([queries], config.beam)[0]
    return [
        [label for word, label in zip(sentence, best[0].phones) if label in senses.of.get(word, ())]
        if best
        else []
        for sentence, best in zip(sentences, found)
    ]
