"""Align all the words of each cognate set in columns, for all the sets at once.

One language at a time is taken out of every set and aligned again with the profile of the rest.
"""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Phones
from jaxcog.data.pairwise import best_places
from jaxcog.data.phones import BOUNDARIES, GAP
from jaxcog.data.sound_classes import likeness

Cognates = Mapping[str, Phones]  # one set's words, by language
Cells = Int[np.ndarray, "set column language"]  # each phone's number, and 0 for a gap

ROUNDS = 3
COUNTED = 0.5  # the weight of the family's own counts, beside the likeness of two sounds


class SetAligner:
    """`SetAligner` learns which phones share a column, and then aligns any sets."""

    def __init__(self, languages: Sequence[str], phones: Sequence[str]) -> None:
        """The first of `phones` is `GAP`. Languages join their sets in the given order."""
        self.languages, self.number = languages, {phone: i for i, phone in enumerate(phones)}
        self._alike = np.array([[_score(a, b) for b in phones] for a in phones], np.float32)
        self._scores = [self._alike] * len(languages)

    def __call__(
        self, sets: Sequence[Cognates], learns: bool = False, onto: Cells | None = None
    ) -> Cells:
        """Align the sets' words. With `onto`, add them to columns of other languages' words."""
        cells = np.zeros((len(sets), 1, len(self.languages)), np.int16) if onto is None else onto
        words = dict(enumerate(self._numbered(sets, language) for language in self.languages))
        words = {language: word for language, word in words.items() if word.any()}
        for turn in range(1, ROUNDS + 1):
            for language, word in words.items():
                rows = np.flatnonzero(word[:, 0])
                found = _realigned(cells[rows], language, word[rows], self._scores[language])
                cells = widened(cells, max(cells.shape[1], found.shape[1]))
                cells[rows] = widened(found, cells.shape[1])
            for language in words if learns and turn < ROUNDS else ():
                self._scores[language] = self._counted(cells, language)
        return cells

    def _numbered(self, sets: Sequence[Cognates], language: str) -> Int[np.ndarray, "set phone"]:
        words = [
            [self.number[p] for p in one.get(language, ()) if self.number.get(p)] for one in sets
        ]
        found = np.zeros((len(sets), max([1, *map(len, words)])), np.int16)
        for row, word in zip(found, words):
            row[: len(word)] = word
        return found

    def _counted(self, cells: Cells, language: int) -> Float[np.ndarray, "other own"]:
        """Raise the scores of the pairs that share columns more often than chance would have it."""
        columns = cells[cells[..., language] > 0]
        own, others = columns[:, language], np.delete(columns, language, 1)
        counts = np.zeros_like(self._alike)
        weights = (others > 0) / np.maximum((others > 0).sum(1, keepdims=True), 1)
        np.add.at(counts, (others, own[:, None]), weights)
        expected = np.outer(counts.sum(1) + 1, counts.sum(0) + 1) / (counts.sum() + 1)
        association = np.log(np.maximum(counts - 1, 1e-3) / expected)
        return self._alike + COUNTED * np.maximum(association - self._alike, 0)


def _score(a: str, b: str) -> float:
    if a in (GAP, *BOUNDARIES) or b in (GAP, *BOUNDARIES):
        return 0.0 if GAP in (a, b) else 1.0 if a in BOUNDARIES and b in BOUNDARIES else -6.0
    return likeness(a, b)


def widened(cells: Cells, width: int) -> Cells:
    return np.pad(cells, ((0, 0), (0, width - cells.shape[1]), (0, 0)))


def _realigned(
    cells: Cells,
    language: int,
    words: Int[np.ndarray, "set phone"],
    scores: Float[np.ndarray, "other own"],
) -> Cells:
    """Return the sets with one language's words put in anew."""
    cells[..., language] = 0
    cells = in_order(cells, np.arange(cells.shape[1]))
    others = np.maximum(cells.any(1).sum(-1), 1)[:, None]
    profile = np.zeros((*cells.shape[:2], len(scores)), np.float32)
    at = np.nonzero(cells)
    np.add.at(profile, (*at[:2], cells[at]), 1)
    profile /= others[..., None]
    matches = np.take_along_axis(profile @ scores, words[:, None], 2)
    places = best_places(matches, profile.sum(-1), (words > 0).sum(1), at_an_edge=0.2)

    sets, phones = np.nonzero((places % 2 == 1) & (words > 0))
    cells[sets, places[sets, phones] // 2, language] = words[sets, phones]
    inserted = np.zeros((*words.shape, cells.shape[2]), cells.dtype)
    inserted[..., language] = np.where(places % 2, 0, words)
    old = np.broadcast_to(2 * np.arange(cells.shape[1]) + 1, cells.shape[:2])
    return in_order(np.hstack([cells, inserted]), np.hstack([old, places]))


def in_order(cells: Cells, places: Int[np.ndarray, "*set column"]) -> Cells:
    """Sort the columns by their places, and drop the empty ones."""
    is_used = cells.any(-1)
    order = np.argsort(np.where(is_used, places, np.inf), 1, kind="stable")
    return cells[np.arange(len(cells))[:, None], order[:, : max(1, is_used.sum(1).max())]]
