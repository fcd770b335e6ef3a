"""Train one direction's system into bytes to store, and predict from those."""

import gzip
import json
from collections.abc import Sequence

import numpy as np

from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Hypothesis
from jaxcog.smt.alignment import align
from jaxcog.smt.decoder import FIRST_WEIGHTS, Candidate, PhraseDecoder
from jaxcog.smt.language_model import LanguageModel
from jaxcog.smt.phrases import phrase_table

BEAM = 20
# Fewer dev words than this tune the weights to noise; more only take longer.
FEWEST_DEV_WORDS, MOST_DEV_WORDS = 20, 200
_FIRST_CODE = 0x4E00


class Alphabet:
    """`Alphabet` gives a character to each phone, and a new one to a new phone."""

    def __init__(self, phones: Sequence[str] = ()) -> None:
        self.codes = {phone: chr(_FIRST_CODE + index) for index, phone in enumerate(phones)}

    def encode(self, word: Phones) -> str:
        return "".join(
            [self.codes.setdefault(phone, chr(_FIRST_CODE + len(self.codes))) for phone in word]
        )


def train(
    pairs: Sequence[tuple[Phones, Phones]], dev: Sequence[tuple[Phones, list[Phones]]]
) -> bytes:
    from jaxcog.smt import mert  # imports sacreBLEU, which predicting has no use for

    alphabet = Alphabet()
    words = [(alphabet.encode(source), alphabet.encode(target)) for source, target in pairs]
    phones = list(alphabet.codes)
    table, model = (
        phrase_table(words, align(words)),
        LanguageModel.fit(target for _, target in words),
    )
    weights = list(FIRST_WEIGHTS)
    if len(dev) >= FEWEST_DEV_WORDS:
        dev = dev[:: -(-len(dev) // MOST_DEV_WORDS)]
        sources = [alphabet.encode(source) for source, _ in dev]

        def decode(weights: list[float]) -> list[list[Candidate]]:
            decoder = PhraseDecoder(table, model, weights)
            return [decoder(word, mert.N_BEST) for word in sources]

        weights = mert.tune(
            decode, [[alphabet.encode(gold) for gold in golds] for _, golds in dev], weights
        )
    content = {"phones": phones, "table": table, "trigrams": model.trigrams, "weights": weights}
    return gzip.compress(
        json.dumps(content, ensure_ascii=False, separators=(",", ":")).encode(), 3, mtime=0
    )


def predict(system: bytes, words: Sequence[Phones], n_best: int) -> list[list[Hypothesis]]:
    """Return each word's n-best list.

    A log-probability is the model's score, normalised over the words in the last stack.
    """
    content = json.loads(gzip.decompress(system))
    alphabet = Alphabet(content["phones"])
    decoder = PhraseDecoder(
        content["table"], LanguageModel(content["trigrams"]), content["weights"]
    )
    lists = [decoder(alphabet.encode(word), max(BEAM, n_best)) for word in words]
    phone = {code: phone for phone, code in alphabet.codes.items()}
    totals = [
        float(np.logaddexp.reduce([candidate.score for candidate in stack])) for stack in lists
    ]
    return [
        [
            Hypothesis(tuple(map(phone.__getitem__, word)), score - total)
            for word, score, _ in stack[:n_best]
        ]
        for stack, total in zip(lists, totals)
    ]
