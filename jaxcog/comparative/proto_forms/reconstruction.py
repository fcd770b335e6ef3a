"""Propose proto-forms by the comparative method, in the notation of any that are known."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from heapq import nlargest
from operator import itemgetter

import numpy as np
from jaxtyping import Bool, Float

from jaxcog.comparative.alignment.sets import Alignments, Cognates
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.proto_forms.changes import (
    ABSENT,
    FIRST_PHONE,
    NOTHING,
    expected_changes,
    normalised,
    regular,
)
from jaxcog.comparative.proto_forms.descent import MISSING, PLACES, Descent, Sites, explanations
from jaxcog.comparative.reflexes.lattice import UNEXPLAINED, Column
from jaxcog.data.corpus import AlignedSet, Phones
from jaxcog.data.phones import BOUNDARIES, GAP
from jaxcog.data.predictions import Hypothesis

MOST_SOUNDS = 100  # the commonest phones may be ancestral, and those of the known proto-forms
# With no example to go by, a morpheme or a sound needs more daughters to be reconstructed.
ABSENCE, ABSENCE_UNAIDED, GAP_ODDS_UNAIDED = (6.0, 0.3), (12.0, 0.1), 7.0
NOTATION_RATE = 0.2  # of the sounds, the share that a linguist is expected to write otherwise
# The weights, in words, of that expectation, and of a sound's other places in the word.
NOTATION_PRIOR, PLACE_PRIOR = 2.0, 10.0
USUAL = 0.2  # A kind of sound is held against a form where it follows less often than this.


class Reconstruction:
    """`Reconstruction` learns from cognate sets, of which any number may have the `ancestor`.

    `asked` has the words that it will be asked about. Only their phones are noted.
    """

    def __init__(
        self,
        sets: Sequence[Cognates],
        ancestor: str,
        asked: Iterable[Cognates] = (),
        given: Sequence[AlignedSet] = (),
    ) -> None:
        daughters = [{n: word for n, word in one.items() if n != ancestor} for one in sets]
        known = [{ancestor: one[ancestor]} if ancestor in one else {} for one in sets]
        counts, written = (
            Counter(phone for one in part for word in one.values() for phone in word)
            for part in (daughters, known)
        )
        sounds = dict.fromkeys([*dict(counts.most_common(MOST_SOUNDS)), *written])
        other_phones = (phone for one in asked for word in one.values() for phone in word)
        self.phones = [GAP, GAP, *sounds | dict.fromkeys([*counts, *other_phones])]
        self.languages = [*dict(Counter(name for one in daughters for name in one).most_common())]
        self.is_aided, size = bool(written), FIRST_PHONE + len(sounds)

        self._align = Alignments((one.items() for one in daughters), given)
        sites = self._sites_in(daughters)
        seen = sites.reflexes, sites.places
        absence = ABSENCE if written else ABSENCE_UNAIDED
        self._descent = Descent(*seen, self.phones, size, absence)
        self._sites, self._found = sites, self._descent(*seen)
        self._written = np.full(len(sites.sets), MISSING)
        if written:  # The proto-forms join the daughters' columns, and move none.
            align = Alignments(
                (one.items() for one in sets), self._align(d.items() for d in daughters)
            )
            cells = align.cells(sets, [*self.languages, ancestor], self.phones)
            self._written = Sites.of(cells, len(self.languages)).reflexes[:, -1]
        self._shapes = _shapes(sets, ancestor)

    def columns(self, sets: Sequence[Cognates]) -> list[list[Column]]:
        """Return the chances of what the proto-form has in each column of some sets."""
        if not sets:
            return []
        sites = self._sites_in(sets)
        found = self._descent(sites.reflexes, sites.places)
        notation = self._notation(self._written != MISSING)
        columns = iter(self._as_written(found, sites, notation))
        widths = np.bincount(sites.sets, minlength=len(sets))
        return [[next(columns) for _ in range(width)] for width in widths]

    def without(self, sets: Collection[int]) -> "Reconstruction":
        """Return a copy that does not know the proto-forms of the sets at some places."""
        other = copy.copy(self)
        other._written = np.where(np.isin(self._sites.sets, [*sets]), MISSING, self._written)
        return other

    def search(self, columns: Sequence[Column], width: int) -> list[Hypothesis]:
        """Return the likeliest forms. A sequence of sounds that no word has counts against one."""
        beam: dict[Phones, float] = {(): 1.0}
        for column in columns:
            longer: dict[Phones, float] = defaultdict(float)
            for phones, chance in nlargest(4, column.items(), key=itemgetter(1)):
                for word, so_far in beam.items():
                    shape = self._shape(word, *phones) if phones else 1
                    longer[word + phones] += so_far * chance * shape
            beam = dict(nlargest(width, longer.items(), key=itemgetter(1)))
        ended = {w: chance * self._shape(w, EDGE) for w, chance in beam.items() if w and chance}
        ranked = sorted(ended, key=lambda word: -ended[word])
        return [Hypothesis(word, math.log(ended[word] or 1e-300)) for word in ranked]

    def _sites_in(self, sets: Sequence[Cognates]) -> Sites:
        return Sites.of(self._align.cells(sets, self.languages, self.phones), len(self.languages))

    def _shape(self, word: Phones, phone: str) -> float:
        return self._shapes[(*map(_kind, (EDGE, EDGE, *word[-2:], phone)),)[-3:]]

    def _as_written(
        self, found: Float[np.ndarray, "site sound"], sites: Sites, notation: np.ndarray
    ) -> list[Column]:
        chances = np.zeros_like(found)
        for place in PLACES:
            chances[sites.places == place] = found[sites.places == place] @ notation[place]
        chances[:, NOTHING] += chances[:, ABSENT]
        chances[:, NOTHING] *= 1 if self.is_aided else GAP_ODDS_UNAIDED
        chances[:, ABSENT] = 0
        spelt = [() if phone == GAP else (phone,) for phone in self.phones]
        return [
            {spelt[sound]: float(row[sound]) for sound in np.flatnonzero(row > UNEXPLAINED)}
            for row in normalised(chances)
        ]

    def _notation(self, is_known: Bool[np.ndarray, "site"]) -> Float[np.ndarray, "place sound _"]:
        """Learn how the linguist writes each inferred sound, from some sites of known forms."""
        size = self._found.shape[1]
        if not is_known.any():
            return np.tile(np.eye(size), (len(PLACES), 1, 1))
        written, places = self._written[is_known], self._sites.places[is_known]
        expected = expected_changes(self.phones[:size], self._descent.shares[:size], NOTATION_RATE)
        # A phone that no known form has is less likely to be the linguist's.
        uses = np.bincount(written, minlength=size)
        odds = np.where(np.arange(size) < FIRST_PHONE, 0.5, (uses + 0.1) / (uses + 1))
        expected[FIRST_PHONE:] = normalised(expected[FIRST_PHONE:] * odds)
        notation = np.tile(expected, (len(PLACES), 1, 1))
        found, seen = self._found[is_known], explanations(size)[written]
        for _ in range(3):
            counts = np.zeros_like(notation)
            for place in PLACES:
                sounds, phones = found[places == place], seen[places == place]
                totals = (sounds @ notation[place] * phones).sum(1, keepdims=True)
                counts[place] = notation[place] * ((sounds / totals).T @ phones)
            anywhere = normalised(counts.sum(0) + NOTATION_PRIOR * expected)
            notation = regular(counts + PLACE_PRIOR * anywhere, counts.sum(0), expected, weight=10)
        return notation


@cache
def _kind(phone: str) -> int:
    return ["C", "V", "", "+", EDGE].index(
        phone if phone == EDGE else "+" if phone in BOUNDARIES else kind_of(phone)
    )


def _shapes(sets: Sequence[Cognates], ancestor: str) -> Float[np.ndarray, "kind kind kind"]:
    """Return a factor for a consonant, vowel, tone, boundary or end after two others."""
    counts = np.full((2, 5, 5, 5), 1e-3)
    for one in sets:
        for language, word in one.items():
            kinds = list(map(_kind, (EDGE, EDGE, *word, EDGE)))
            np.add.at(counts[int(language == ancestor)], (kinds[:-2], kinds[1:-1], kinds[2:]), 1)
    return np.minimum(normalised(counts[1] + 5 * normalised(counts[0])) / USUAL, 1)
