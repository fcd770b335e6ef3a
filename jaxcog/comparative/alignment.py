"""Align two languages' cognates: first by LingPy's sound classes, then by their own counts."""

import itertools
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from functools import cache

import numpy as np
from Bio.Align import PairwiseAligner
from jaxtyping import Float

from jaxcog.data.corpus import Phones
from jaxcog.data.phones import canonical
from jaxcog.reading.cognacy import lingpy

GAP = "∅"
BOUNDARIES = ("+", "_")
ROUNDS = 2  # of counting the aligned phones, and aligning again
GAP_SCORE = -1.5  # in nats, as the other scores are
Column = tuple[str, str]  # a source phone and a target phone, of which one may be GAP


def sounds_of(word: Phones) -> Phones:
    return tuple(phone for phone in word if phone not in BOUNDARIES)


@cache
def _sca() -> tuple:
    with lingpy() as library:
        return library.sequence.sound_classes.token2class, library.rc("sca")


@cache
def _sound_class(phone: str) -> str:
    token2class, model = _sca()
    return token2class(canonical(phone), model)


@cache
def _class_score(a: str, b: str) -> float:
    """Return SCA's score of two sound classes, brought from its -10 to 10 to about nats."""
    return -0.5 if "0" in (a, b) else max(_sca()[1].scorer[a, b] / 5 - 0.3, -4.0)


def likeness(a: str, b: str) -> float:
    return 2.5 if a == b else _class_score(_sound_class(a), _sound_class(b))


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
        columns = self.whole(source, target)
        for side, word in enumerate((source, target)):
            if len(word) != len(sounds_of(word)):
                columns = _without_lone_morphemes(columns, side, word)
        return columns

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


def _without_lone_morphemes(columns: list[Column], side: int, word: Phones) -> list[Column]:
    places = iter([index for index, column in enumerate(columns) if column[side] != GAP])
    dropped: set[int] = set()
    for is_boundary, morpheme in itertools.groupby(word, BOUNDARIES.__contains__):
        own = [] if is_boundary else [next(places) for _ in morpheme]
        if all(columns[index][1 - side] == GAP for index in own):
            dropped.update(own)
    return [column for index, column in enumerate(columns) if index not in dropped]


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
