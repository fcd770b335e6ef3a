"""Say how usual a row of sounds is in a language, by the n-grams of its other words."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache

from jaxcog.comparative.classes import EDGE
from jaxcog.data.corpus import Phones

SMOOTHING = 8.0  # the weight, in words, of what a shorter n-gram expects


class Phonotactics:
    """`Phonotactics` counts runs of up to `order` sounds, or of their `kinds`."""

    def __init__(
        self, words: Iterable[Phones], order: int, kinds: Callable[[str], str] = str
    ) -> None:
        self._order, self._kinds = order, kinds
        self._counts, self._before = Counter[Phones](), Counter[Phones]()
        for run in (run for word in words for run in self._endings(word)):
            self._counts[run] += 1
            self._before[run[:-1]] += 1
        self.symbols = [run[0] for run in self._counts if len(run) == 1]

    def gains(self, own: Phones) -> Callable[[Phones], float]:
        """Return how many nats likelier another word is than one of the language's `own`.

        That one's counts are left out. A shorter word gets nothing for its length alone.
        """
        own_counts = Counter(self._endings(own))

        @cache
        def chance(run: Phones) -> float:
            if len(run) == 1:
                return max(self._counts[run] - 1, 0.1) / self._before[()]
            count = max(self._counts[run] - own_counts[run], 0)
            return (count + SMOOTHING * chance(run[1:])) / (self._before[run[:-1]] + SMOOTHING)

        def logprob(word: Phones) -> float:
            return sum(map(math.log, map(chance, self._runs(word))))

        usual = logprob(own)
        per_phone = usual / (len(own) + 1)
        return lambda word: logprob(word) - usual - per_phone * min(0, len(word) - len(own))

    def _runs(self, word: Phones) -> Iterable[Phones]:
        row = (*[EDGE] * (self._order - 1), *map(self._kinds, word), EDGE)
        return zip(*(row[start:] for start in range(self._order)))

    def _endings(self, word: Phones) -> list[Phones]:
        return [run[start:] for run in self._runs(word) for start in range(self._order)]
