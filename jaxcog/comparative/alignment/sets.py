"""Align the words of each cognate set in columns. Any two words' alignment is read off those."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise

import numpy as np
from jaxtyping import Int

from jaxcog.comparative.classes import kind_of
from jaxcog.data.corpus import AlignedSet, Form, Phones, Word
from jaxcog.data.phones import BOUNDARIES, GAP
from jaxcog.data.sound_classes import likeness

Cognates = Mapping[str, Phones]  # one set's words, by language
Cells = Int[np.ndarray, "set column language"]  # each phone's number, and 0 for a gap
Column = tuple[str, str]  # a source phone and a target phone, of which one may be GAP

ROUNDS = 3
AT_AN_EDGE = 0.3
NEIGHBOURS = 25  # The scores are learnt from each word and so many of its cognates.


def cognates_by_set(forms: Iterable[Form]) -> dict[str, dict[str, Phones]]:
    """Return each set's words by language. Of a language's several, the first counts."""
    sets: dict[str, dict[str, Phones]] = {}
    for form in forms:
        sets.setdefault(form.set, {}).setdefault(form.language, form.phones)
    return sets


class Alignments:
    """`Alignments` learns from some sets, and then aligns any words.

    Words that were `given` or learnt together keep their columns, and others are added to those.
    """

    def __init__(self, sets: Iterable[Iterable[Word]], given: Iterable[AlignedSet] = ()) -> None:
        from jaxcog.comparative.alignment.aligner import Aligner

        own = [list(dict.fromkeys(one)) for one in sets]
        self._sizes = Counter(language for one in own for language, _ in one)
        self._aligner = Aligner([word for one in own for word in self._in_turn(one)], AT_AN_EDGE)
        self._known: dict[Word, list[AlignedSet]] = defaultdict(list)
        self._keep(given)
        found = self._aligned(own, learns=True)
        self._known.clear()
        self._keep(found)

    def __call__(self, sets: Iterable[Iterable[Word]]) -> list[AlignedSet]:
        return self._aligned([list(dict.fromkeys(one)) for one in sets])

    def pair(self, source: Word, target: Word) -> tuple[Phones, Phones]:
        """Return two words' rows, as they stand in their set."""
        shared = (one for one in self._known.get(source, ()) if target in one)
        rows = next(shared, None) or self([[source, target]])[0]
        return rows[source], rows[target]

    def cells(
        self, sets: Sequence[Cognates], languages: Sequence[str], phones: Sequence[str]
    ) -> Cells:
        """Return the sets' columns in some languages. The first of `phones` stands for a gap."""
        number = {phone: index for index, phone in enumerate(phones)} | {GAP: 0}
        place = {name: index for index, name in enumerate(languages)}
        found = self([word for word in one.items() if word[0] in place] for one in sets)
        width = max([1, *(len(row) for one in found for row in one.values())])
        cells = np.zeros((len(sets), width, len(languages)), np.int16)
        for own, one in zip(cells, found):
            for (language, _), row in one.items():
                own[: len(row), place[language]] = [number.get(phone, 0) for phone in row]
        return cells

    def _in_turn(self, words: Iterable[Word]) -> list[Word]:
        """The best attested languages join their sets first."""
        return sorted(words, key=lambda word: (-self._sizes[word[0]], word))

    def _keep(self, sets: Iterable[AlignedSet]) -> None:
        for one in sets:
            for word in one:
                self._known[word].append(one)

    def _known_rows(self, words: Sequence[Word]) -> AlignedSet:
        """Return the known set that has most of some words."""
        sets = {id(one): one for word in words for one in self._known.get(word, ())[:NEIGHBOURS]}
        return max(sets.values(), key=lambda one: sum(map(one.__contains__, words)), default={})

    def _aligned(self, sets: list[list[Word]], learns: bool = False) -> list[AlignedSet]:
        from jaxcog.comparative.alignment.search import align_sets, partners_in

        ordered = list(map(self._in_turn, sets))
        flat = [word for one in ordered for word in one]
        aligner, ends = self._aligner, np.array([*accumulate(map(len, sets))], int)
        words = aligner.words if learns else aligner.numbered(flat)
        columns, is_fixed = np.zeros_like(words.phones), np.zeros(len(flat), bool)
        for one, end in zip(ordered, ends.tolist()):
            known = self._known_rows(one)
            for index, word in enumerate(one, end - len(one)):
                if word in known:
                    places = [place for place, phone in enumerate(known[word]) if phone != GAP]
                    columns[index, : len(places)], is_fixed[index] = places, True
        is_placed, last = is_fixed.copy(), ends.repeat(list(map(len, sets)))
        for turn in range(1, ROUNDS + 1):
            align_sets(aligner.scores, words, ends, columns, is_fixed, is_placed)
            if learns and turn < ROUNDS and flat:
                first, step = np.nonzero(
                    np.arange(1, NEIGHBOURS) < (last - np.arange(len(last)))[:, None]
                )
                pairs = np.column_stack([first, first + step + 1])
                aligner.learn(pairs, partners_in(words, pairs, columns), np.ones(len(pairs)))
        found, by_word, fixed = [], iter(columns.tolist()), iter(is_fixed.tolist())
        for one, own in zip(sets, ordered):
            places_of = {word: next(by_word)[: len(word[1])] for word in own}
            width = 1 + max((places[-1] for places in places_of.values() if places), default=-1)
            rows = {word: [GAP] * width for word in one}
            for word, row in rows.items():
                for place, phone in zip(places_of[word], word[1]):
                    row[place] = phone
            _join_outer_columns(list(rows.values()), [rows[word] for word in own if next(fixed)])
            found.append({word: tuple(row) for word, row in rows.items()})
        return found


def _join_outer_columns(rows: list[list[str]], fixed: list[list[str]]) -> None:
    """Make a change of a loss beside an insertion of the same kind, at either end of a set.

    Gaps are cheap there, for affixes' sake, and two would beat an irregular reflex.
    """
    for outer, inner in ((0, 1), (-1, -2)):
        if not rows or len(rows[0]) < 2 or any(GAP not in (r[outer], r[inner]) for r in rows):
            continue
        phones = {row[place] for row in rows for place in (outer, inner)} - {GAP}
        is_meant = all(any(row[place] != GAP for row in fixed) for place in (outer, inner))
        if len(set(map(kind_of, phones))) == 1 and phones.isdisjoint(BOUNDARIES) and not is_meant:
            for row in rows:
                row[inner] = row[outer] if row[inner] == GAP else row[inner]
                del row[outer]


def without_boundaries(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    """Return aligned rows in only the columns where one has a sound."""
    plain = [[GAP if phone in BOUNDARIES else phone for phone in row] for row in rows]
    kept = [place for place, column in enumerate(zip(*plain)) if set(column) != {GAP}]
    return [[row[place] for place in kept] for row in plain]


def pair_columns(source: Sequence[str], target: Sequence[str]) -> list[Column]:
    """Return the columns in which either of two aligned rows has a sound."""
    plain = ([GAP if phone in BOUNDARIES else phone for phone in row] for row in (source, target))
    return [(a, b) for a, b in zip(*plain) if a != GAP or b != GAP]


def shared_columns(source: Phones, target: Phones) -> list[Column]:
    """Return the columns of two aligned rows, but for outer morphemes that only one word has."""
    cuts = [i for i, column in enumerate(zip(source, target)) if {*column} & {*BOUNDARIES}]
    parts = [pair_columns(source[a:b], target[a:b]) for a, b in pairwise([0, *cuts, len(source)])]
    if not cuts:
        return parts[0]
    fits = [sum(-1 if GAP in own else likeness(*own) for own in part) for part in parts]
    kept = [index for index, fit in enumerate(fits) if fit > 0 or fit == max(fits)]
    return [column for part in parts[kept[0] : kept[-1] + 1] for column in part]
