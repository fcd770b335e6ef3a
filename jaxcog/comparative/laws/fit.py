"""Keep track of how near a list of laws brings each word to its reflex."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped
from rapidfuzz.distance import LCSseq, Levenshtein
from rapidfuzz.process import cpdist

from jaxcog.comparative.classes import kind_of
from jaxcog.comparative.laws.cascade import FIRST_CODE, Alphabet, Step, run
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.sounds import split_stress
from jaxcog.data.corpus import Phones
from jaxcog.data.phonology import manner, vowel_pole
from jaxcog.data.sound_classes import sound_class

# What a word costs, in nats. To lack a phone of the reflex costs more than to have one too many,
# and less if a like one stands in its place. So no law gains by destroying what a later one needs.
LACKING = 1.5, 1.2, 1.0  # the phone, its sound class, and any consonant or vowel
EXTRA, WRONG = 0.6, 2.0


class Reflexes:
    """`Reflexes` has the attested words, and prices any forms that are derived in their place."""

    def __init__(self, alphabet: Alphabet, words: Sequence[Phones]) -> None:
        plain = {ord(code): split_stress(phone)[1] for phone, code in alphabet.codes.items()}
        self.alphabet, self._levels = alphabet, []
        for level in (str, _sound_class, kind_of):
            first: dict[str, int] = {}
            table = np.arange(FIRST_CODE + len(plain), dtype=np.uint16)
            table[[*plain]] = [
                first.setdefault(level(p), ord(alphabet.codes[p])) for p in plain.values()
            ]
            golds = _translated("\n".join(map(alphabet.encode, words)), table)
            self._levels.append((table, np.array(golds, object)))
        self.words = self._levels[0][1]
        self._lengths = np.array(list(map(len, self.words)))

    def distances(self, forms: Sequence[str]) -> Int[np.ndarray, "word"]:
        """Return the edit distance from a form of each word to its reflex, stress aside."""
        plain = _translated("\n".join(forms), self._levels[0][0])
        return cpdist(plain, self.words.tolist(), scorer=Levenshtein.distance).astype(int)

    def costs(
        self, forms: Sequence[str], words: Int[np.ndarray, "form"]
    ) -> Float[np.ndarray, "form"]:
        if not len(words):
            return np.zeros(0)
        text = "\n".join(forms)
        shared = np.array([
            cpdist(_translated(text, table), golds[words].tolist(), scorer=LCSseq.similarity)
            for table, golds in self._levels
        ], float)  # fmt: skip
        extra = np.fromiter(map(len, forms), int, len(words)) - shared[0]
        costs = np.array(LACKING) @ (self._lengths[words] - shared) + EXTRA * extra
        return costs + WRONG * (costs > 0)


def _sound_class(phone: str) -> str:
    if kind_of(phone) == "V":
        return vowel_pole(phone) or "V"
    return "r" if manner(phone) == "liquid" or phone == "ʁ" else sound_class(phone)


def _translated(text: str, table: Int[np.ndarray, "code"]) -> list[str]:
    codes = np.frombuffer(text.encode("utf-16-le"), np.uint16)
    return table[codes].tobytes().decode("utf-16-le").split("\n")


class Fit(NamedTuple):
    """`Fit` is a list of laws, with each word before every law and after the last."""

    reflexes: Reflexes
    laws: list[Law]
    steps: list[Step]
    stages: list[Shaped[np.ndarray, "word"]]
    costs: Float[np.ndarray, "word"]

    @classmethod
    def empty(cls, reflexes: Reflexes, words: Sequence[Phones]) -> "Fit":
        forms = list(map(reflexes.alphabet.encode, words))
        costs = reflexes.costs(forms, np.arange(len(forms)))
        return cls(reflexes, [], [], [np.array(forms, object)], costs)

    def gains(self, place: int, forms: Sequence[str], words: Int[np.ndarray, "form"]) -> np.ndarray:
        """Return what is saved if some words have other forms before the law at a place."""
        return self.costs[words] - self.reflexes.costs(run(self.steps[place:], forms), words)

    def distances(self) -> Int[np.ndarray, "word"]:
        return self.reflexes.distances(self.stages[-1].tolist())

    def gain_of(self, law: Law, place: int) -> float:
        after = self._after(law, place)
        words = np.flatnonzero(after != self.stages[place])
        return float(self.gains(place, after[words].tolist(), words).sum())

    def with_law(self, law: Law, place: int) -> "Fit":
        laws = [*self.laws[:place], law, *self.laws[place:]]
        stages = [*self.stages[: place + 1], *self.stages[place:]]
        return self._rederived(laws, stages, place + 1, self._after(law, place))

    def without(self, place: int) -> "Fit":
        laws = [*self.laws[:place], *self.laws[place + 1 :]]
        stages = [*self.stages[:place], *self.stages[place + 1 :]]
        return self._rederived(laws, stages, place, self.stages[place])

    def _after(self, law: Law, place: int) -> Shaped[np.ndarray, "word"]:
        return np.array(
            run([self.reflexes.alphabet.step(law)], self.stages[place].tolist()), object
        )

    def _rederived(self, laws: list[Law], stages: list, place: int, forms: np.ndarray) -> "Fit":
        """Put other forms at one stage, and derive again the words for which they differ."""
        steps = list(map(self.reflexes.alphabet.step, laws))
        words = np.flatnonzero(forms != stages[place])
        stages[place], costs = forms, self.costs.copy()
        own = forms[words].tolist()
        for later in range(place, len(laws) if own else 0):
            own = run(steps[later : later + 1], own)
            stages[later + 1] = stages[later + 1].copy()
            stages[later + 1][words] = own
        costs[words] = self.reflexes.costs(own, words)
        return Fit(self.reflexes, laws, steps, stages, costs)
