"""Estimate an interpolated Kneser-Ney 3-gram model of phones."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

START, END = "\x02\x02", "\x03"
DISCOUNT = 0.75
UNSEEN = 1e-6  # the probability of a phone that the language never had


def count_trigrams(words: Iterable[str]) -> dict[str, int]:
    padded = (START + word + END for word in words)
    return dict(Counter([word[i : i + 3] for word in padded for i in range(len(word) - 2)]))


class LanguageModel:
    def __init__(self, trigrams: Mapping[str, int]) -> None:
        # From a context of 2, 1 or 0 phones to what follows it. Below the 3-grams, an n-gram
        # counts once for each distinct phone before it.
        self._after: dict[str, Counter[str]] = defaultdict(Counter)
        bigrams = Counter(trigram[1:] for trigram in trigrams)
        for counts in (trigrams, bigrams, Counter(bigram[1:] for bigram in bigrams)):
            for ngram, count in counts.items():
                self._after[ngram[:-1]][ngram[-1]] = count
        self.probability = cache(self._probability)
        self.extend = cache(self._extend)

    def _probability(self, context: str, phone: str) -> float:
        after = self._after.get(context)
        if not context:
            return after[phone] / after.total() if after and phone in after else UNSEEN
        lower = self.probability(context[1:], phone)
        if not after:
            return lower
        return (max(after[phone] - DISCOUNT, 0) + DISCOUNT * len(after) * lower) / after.total()

    def _extend(self, context: str, phones: str) -> float:
        """Return the log-probability of `phones` after two phones of context."""
        text = context + phones
        return sum(
            math.log(self.probability(text[i : i + 2], text[i + 2])) for i in range(len(phones))
        )
