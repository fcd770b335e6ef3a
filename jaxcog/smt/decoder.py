"""Decode with monotone stacks: phones change places inside phrases, never between them."""

import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

from jaxcog.smt.language_model import END, START, LanguageModel
from jaxcog.smt.phrases import LONGEST, PhraseTable

# For the features of a phrase, and last for the language model.
FIRST_WEIGHTS = (0.4, 0.3, 0.3, 0.2, -0.5, 0.0, 0.8, 0.5)
# A phone with no translation of its own is copied, as a last resort.
COPIED = [-5.0, -5.0, -5.0, -5.0, 1.0, 1.0, 1.0]


class Candidate(NamedTuple):
    word: str
    score: float
    features: list[float]


class PhraseDecoder:
    def __init__(self, table: PhraseTable, model: LanguageModel, weights: Sequence[float]) -> None:
        self.table, self.model, self.weights = table, model, weights
        self._options: dict[str, list[tuple[float, str, list[float]]]] = {}

    def options(self, phrase: str) -> list[tuple[float, str, list[float]]]:
        """Return the phrases on offer, best first by all but the language model."""
        if phrase not in self._options:
            entries = self.table.get(phrase) or ([(phrase, COPIED)] if len(phrase) == 1 else [])
            scored = (
                (sum(w * f for w, f in zip(self.weights, features)), text, features)
                for text, features in entries
            )
            self._options[phrase] = sorted(scored, reverse=True)
        return self._options[phrase]

    def __call__(self, word: str, beam: int) -> list[Candidate]:
        """Return distinct words, best first, each by its best derivation."""
        # For each count of source phones read: score, output, and a linked list of phrases.
        stacks: list[list[tuple[float, str, Any]]] = [[(0.0, START, None)]]
        for end in range(1, len(word) + 1):
            stacks.append(self._stack(word, end, stacks, beam))
        return [
            Candidate(text[len(START) :], score, self._features(text, path))
            for score, text, path in stacks[-1]
        ]

    def _stack(self, word: str, end: int, stacks: list, beam: int) -> list[tuple[float, str, Any]]:
        weight, extend, tail = self.weights[-1], self.model.extend, END if end == len(word) else ""
        found: dict[str, tuple[float, str, Any]] = {}
        # The language model only lowers a score, so what is below the beam without it is out.
        bar = [-float("inf")] * beam
        for start in range(max(0, end - LONGEST), end):
            options = self.options(word[start:end])
            for before, text, path in stacks[start] if options else ():
                for gain, phrase, features in options:
                    if before + gain < bar[0] and weight >= 0:
                        break
                    score = before + gain + weight * extend(text[-2:], phrase + tail)
                    longer = text + phrase
                    if longer not in found:
                        heapq.heappushpop(bar, score)
                    elif found[longer][0] >= score:
                        continue
                    found[longer] = score, longer, (features, path)
        return heapq.nlargest(beam, found.values())

    def _features(self, text: str, path: Any) -> list[float]:
        phrases = []
        while path:
            features, path = path
            phrases.append(features)
        return [*map(sum, zip(*phrases)), self.model.extend(START, text[len(START) :] + END)]
