"""Train one direction's system, store it, and predict with it."""

import gzip
import itertools
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Hypothesis
from jaxcog.smt import mert
from jaxcog.smt.alignment import align
from jaxcog.smt.decoder import FIRST_WEIGHTS, decode
from jaxcog.smt.language_model import LanguageModel, count_trigrams
from jaxcog.smt.phrases import PhraseTable, phrase_table
from jaxcog.smt.words import Words

BEAM = 20
# Fewer dev words than this tune the weights to noise; more only take longer.
FEWEST_DEV_WORDS, MOST_DEV_WORDS = 20, 200
_FIRST_CODE = 0x4E00


class Alphabet:
    """`Alphabet` gives a character to each phone, and a new one to a new phone."""

    def __init__(self, phones: Sequence[str] = ()) -> None:
        letters = map(chr, itertools.count(_FIRST_CODE))
        self.codes = defaultdict(letters.__next__, zip(phones, letters))

    def encode(self, word: Phones) -> str:
        return "".join(map(self.codes.__getitem__, word))


@dataclass(frozen=True)
class PhraseSystem:
    phones: list[str]
    phrases: PhraseTable
    trigrams: dict[str, int]
    weights: list[float]

    @classmethod
    def train(
        cls, pairs: Sequence[tuple[Phones, Phones]], dev: Sequence[tuple[Phones, list[Phones]]] = ()
    ) -> "PhraseSystem":
        alphabet = Alphabet()
        words = [(alphabet.encode(source), alphabet.encode(target)) for source, target in pairs]
        sides = [Words.of(side) for side in zip(*words)]
        phones, phrases = list(alphabet.codes), phrase_table(sides[0], sides[1], align(*sides))
        trigrams, weights = count_trigrams(target for _, target in words), list(FIRST_WEIGHTS)
        if len(dev) >= FEWEST_DEV_WORDS:
            dev = dev[:: -(-len(dev) // MOST_DEV_WORDS)]
            sources = [alphabet.encode(source) for source, _ in dev]
            golds = [[alphabet.encode(gold) for gold in golds] for _, golds in dev]
            model = LanguageModel.of(trigrams)
            with_weights = partial(decode, phrases, model, words=sources, beam=mert.N_BEST)
            weights = mert.tune(with_weights, golds, weights)
        return cls(phones, phrases, trigrams, weights)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "PhraseSystem":
        content = json.loads(gzip.decompress(stored))
        return cls(phrases=PhraseTable.of(content.pop("table")), **content)

    def to_bytes(self) -> bytes:
        content: dict = {"phones": self.phones, "table": self.phrases.by_phrase()}
        content |= {"trigrams": self.trigrams, "weights": self.weights}
        text = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
        return gzip.compress(text.encode(), 3, mtime=0)

    def predict(self, words: Sequence[Phones], n_best: int) -> list[list[Hypothesis]]:
        """Return each word's n-best list.

        A log-probability is the model's score, normalised over the words in the last stack.
        """
        alphabet = Alphabet(self.phones)
        texts = list(map(alphabet.encode, words))
        model = LanguageModel.of(self.trigrams)
        lists = decode(self.phrases, model, self.weights, texts, max(BEAM, n_best))
        phone = {code: phone for phone, code in alphabet.codes.items()}
        totals = [float(np.logaddexp.reduce([found.score for found in stack])) for stack in lists]
        return [
            [
                Hypothesis(tuple(map(phone.__getitem__, word)), score - total)
                for word, score, _ in stack[:n_best]
            ]
            for stack, total in zip(lists, totals)
        ]
