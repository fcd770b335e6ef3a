"""Align two languages' cognates: first by LingPy's sound classes, then by their own counts."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from Bio.Align import PairwiseAligner
from jaxtyping import Float

from jaxcog.data.corpus import Phones
from jaxcog.data.phones import BOUNDARIES, GAP, sounds_of
from jaxcog.data.sound_classes import likeness

ROUNDS = 2  # of counting the aligned phones, and aligning again
GAP_SCORE = -1.5  # in nats, as the other scores are
LONE_MORPHEME = -1.0  # the score of one that the other word lacks
Column = tuple[str, str]  # a source phone and a target phone, of which one may be GAP


def aligned_by(
    aligner: PairwiseAligner, ids: Mapping[str, int], source: Phones, target: Phones
) -> list[Column]:
    """Return the best alignment of two words, whose phones Biopython gets by their `ids`."""
    if not source or not target:
        return [(phone, GAP) for phone in source] + [(GAP, phone) for phone in target]
    words = (np.array([ids[phone] for phone in word], np.int32) for word in (source, target))
    columns: list[Column] = []
    for (i, j), (k, m) in itertools.pairwise(aligner.align(*words)[0].coordinates.T.tolist()):
        columns += zip(source[i:k] or [GAP] * (m - j), target[j:m] or [GAP] * (k - i))
    return columns


class Aligner:
    """`Aligner` learns which phones of two languages go together, and aligns any two words."""

    def __init__(self, pairs: Sequence[tuple[Phones, Phones]]) -> None:
        self._ids: dict[str, int] = {}
        self._learnt: dict[Column, float] = {}
        self._aligner = PairwiseAligner(mode="global", gap_score=GAP_SCORE)
        self._add(phone for pair in pairs for word in pair for phone in word)
        for _ in range(ROUNDS if pairs else 0):
            counts = Counter(column for pair in pairs for column in self(*pair))
            self._learnt = _association(counts)
            self._add(())

    def __call__(self, source: Phones, target: Phones) -> list[Column]:
        """Align two words, without the morphemes that only one of them has."""
        return self.whole(*self.shared(source, target))

    def shared(self, source: Phones, target: Phones) -> tuple[Phones, Phones]:
        """Take morphemes off the words' ends for as long as the rest then fits better."""
        pair = _morphemes(source), _morphemes(target)
        if max(map(len, pair)) < 2:
            return source, target
        best = self._score(*pair)
        while options := [
            (self._score(a, b) + LONE_MORPHEME * (sum(map(len, pair)) - len(a) - len(b)), a, b)
            for cut in (slice(1, None), slice(-1))
            for a, b in (
                (pair[0][cut], pair[1]),
                (pair[0], pair[1][cut]),
                (pair[0][cut], pair[1][cut]),
            )
            if a and b
        ]:
            score, *shorter = max(options, key=lambda option: option[0])
            if score <= best:
                break
            best, pair = self._score(*shorter), (shorter[0], shorter[1])
        return sum(pair[0], ()), sum(pair[1], ())

    def _score(self, *words: list[Phones]) -> float:
        sounds = [[phone.lstrip("ˈˌ") for morpheme in word for phone in morpheme] for word in words]
        if not self._ids.keys() >= {*sounds[0], *sounds[1]}:
            self._add((*sounds[0], *sounds[1]))
        if not all(sounds):
            return GAP_SCORE * sum(map(len, sounds))
        return self._aligner.score(
            *(np.array([self._ids[p] for p in own], np.int32) for own in sounds)
        )

    def whole(self, source: Phones, target: Phones) -> list[Column]:
        """Align every sound of two words."""
        source, target = sounds_of(source), sounds_of(target)
        if not self._ids.keys() >= {*source, *target}:
            self._add((*source, *target))
        return aligned_by(self._aligner, self._ids, source, target)

    def _add(self, phones: Iterable[str]) -> None:
        for phone in phones:
            self._ids.setdefault(phone, len(self._ids))
        scores: Float[np.ndarray, "source target"] = np.array(
            [[likeness(a, b) for b in self._ids] for a in self._ids] or [[0.0]]
        )
        for (a, b), learnt in self._learnt.items():
            place = self._ids[a], self._ids[b]
            scores[place] = max(scores[place], learnt)
        self._aligner.substitution_matrix = scores


def _association(counts: Counter[Column]) -> dict[Column, float]:
    """Return the pointwise mutual information of the phones that were aligned more than twice."""
    sides: tuple[Counter, Counter] = Counter(), Counter()
    for column, count in counts.items():
        for side, phone in zip(sides, column):
            side[phone] += count
    total = counts.total()
    return {
        (a, b): float(np.log((count - 2) * total / ((sides[0][a] + 2) * (sides[1][b] + 2))))
        for (a, b), count in counts.items()
        if count > 2 and GAP not in (a, b)
    }


def _morphemes(word: Phones) -> list[Phones]:
    runs = itertools.groupby(word, BOUNDARIES.__contains__)
    return [tuple(phones) for is_boundary, phones in runs if not is_boundary]


def stacked(pairwise: Sequence[list[Column]]) -> list[list[str]]:
    """Join alignments that all have one target word. Return its row, and then each source's."""
    centre = [target for _, target in pairwise[0] if target != GAP]
    # What each source has before each of the centre's phones, and then at it.
    before: list[list[list[str]]] = [[[] for _ in range(len(centre) + 1)] for _ in pairwise]
    at: list[list[str]] = [[] for _ in pairwise]
    for columns, extra, matched in zip(pairwise, before, at):
        for source, target in columns:
            (extra[len(matched)] if target == GAP else matched).append(source)
    widths = [max(map(len, place)) for place in zip(*before)]

    def row(extra: list[list[str]], matched: list[str]) -> list[str]:
        cells: list[str] = []
        for place, (phones, width) in enumerate(zip(extra, widths)):
            padding = [GAP] * (width - len(phones))
            cells += phones + padding if place else padding + phones
            cells += matched[place : place + 1]
        return cells

    return [row([[]] * len(widths), centre), *map(row, before, at)]
