"""Say how usual a row of sounds is in a language, by the n-grams of its other words."""

import math
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cache, cached_property, partial
from itertools import pairwise

import numpy as np
from jaxtyping import Float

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
        of_run = cache(partial(self._logprob, Counter(self._endings(own))))
        usual = sum(map(of_run, self._runs(own)))
        shorter = usual / (len(own) + 1)
        return lambda word: (
            sum(map(of_run, self._runs(word))) - usual - shorter * min(0, len(word) - len(own))
        )

    def gains_of_changes(self, own: Phones) -> Float[np.ndarray, "place symbol"]:
        """Return a bigram model's `gains` for each symbol, before each sound and in its place.

        The word's edge stands for no sound.
        """
        left_out, row = Counter(self._endings(own)), [EDGE, *own, EDGE]
        table, number = self._bigrams.copy(), {s: i for i, s in enumerate(self.symbols)}
        for run in pairwise(row):
            table[number[run[0]], number[run[1]]] = self._logprob(left_out, run)
        at = np.array([number[symbol] for symbol in row])
        links, places = table[at[:-1], at[1:]], np.arange(2 * len(own) + 1)
        before, after, is_sound = at[places // 2], at[(places + 1) // 2 + 1], places % 2
        found = table[before] + table[:, after].T
        found[:, number[EDGE]] = table[before, after] + is_sound * links.mean()
        return found - (links[places // 2] + is_sound * links[(places + 1) // 2])[:, None]

    @cached_property
    def _bigrams(self) -> Float[np.ndarray, "symbol symbol"]:
        logprob = partial(self._logprob, Counter())
        return np.array([[logprob((a, b)) for b in self.symbols] for a in self.symbols])

    def _logprob(self, left_out: Counter, run: Phones) -> float:
        chance = max(self._counts[run[-1:]] - 1, 0.1) / self._before[()]
        for start in reversed(range(len(run) - 1)):
            count = max(self._counts[run[start:]] - left_out[run[start:]], 0)
            chance = (count + SMOOTHING * chance) / (self._before[run[start:-1]] + SMOOTHING)
        return math.log(chance)

    def _runs(self, word: Phones) -> Iterable[Phones]:
        row = (*[EDGE] * (self._order - 1), *map(self._kinds, word), EDGE)
        return zip(*(row[start:] for start in range(self._order)))

    def _endings(self, word: Phones) -> list[Phones]:
        return [run[start:] for run in self._runs(word) for start in range(self._order)]
