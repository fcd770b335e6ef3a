"""Estimate an interpolated Kneser-Ney 3-gram model of phones."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.smt.words import BITS, Words

START, END = "\x02\x02", "\x03"
DISCOUNT = 0.75
UNSEEN = 1e-6  # the probability of a phone that the language never had


def count_trigrams(words: Iterable[str]) -> dict[str, int]:
    padded = (START + word + END for word in words)
    return dict(Counter([word[i : i + 3] for word in padded for i in range(len(word) - 2)]))


class LanguageModel(NamedTuple):
    """The model in back-off form, as in an ARPA file.

    An n-gram that is not listed has its context's back-off, plus the log-probability of its last
    n - 1 letters. An n-gram is one number, with `bits` for each letter and the last letter lowest.
    """

    ngrams: Int[np.ndarray, "ngram"]
    logprobs: Float[np.ndarray, "ngram"]
    contexts: Int[np.ndarray, "context"]
    backoffs: Float[np.ndarray, "context"]
    bits: int = BITS
    start: int = ord(START[0]) << BITS | ord(START[1])
    end: int = ord(END)

    @classmethod
    def of(cls, trigrams: Mapping[str, int]) -> "LanguageModel":
        ngrams = Words.of(trigrams).letters.reshape(-1, 3) @ (1 << BITS * np.array([2, 1, 0]))
        counts, orders = np.fromiter(trigrams.values(), np.int64), []
        if counts.min(initial=1) < 1:
            raise ValueError("a 3-gram has a count below 1")
        # Below the 3-grams, an n-gram counts once for each distinct phone before it.
        for n in (2, 1):
            shorter, which, times = np.unique(ngrams % (1 << BITS * n), False, True, True)
            orders.append((ngrams, counts, which))
            ngrams, counts = shorter, times
        chances = counts / counts.sum()
        listed = [(ngrams, chances, np.array([0]), np.array([UNSEEN]))]
        for ngrams, counts, shorter in reversed(orders):
            contexts, which, kinds = np.unique(ngrams >> BITS, False, True, True)
            totals = np.bincount(which, counts)
            backoffs = DISCOUNT * kinds / totals
            chances = (counts - DISCOUNT) / totals[which] + backoffs[which] * chances[shorter]
            listed.append((ngrams, chances, contexts, backoffs))
        ngrams, chances, contexts, backoffs = map(np.concatenate, zip(*listed))
        return cls(ngrams, np.log(chances), contexts, np.log(backoffs))
