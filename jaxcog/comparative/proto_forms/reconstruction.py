"""Propose proto-forms by the comparative method, in the notation of any that are known."""

import copy
import math
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from heapq import nlargest
from operator import itemgetter

import numpy as np
from jaxtyping import Float

from jaxcog.comparative.alignment.sets import Alignments, Cells, Cognates
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.proto_forms.changes import (
    ABSENT,
    FIRST_PHONE,
    NOTHING,
    expected_changes,
    normalised,
    regular,
)
from jaxcog.comparative.proto_forms.contrasts import contrasts_in, kept_apart
from jaxcog.comparative.proto_forms.descent import Descent, Found, explanations
from jaxcog.comparative.proto_forms.sites import PLACES, Sites
from jaxcog.comparative.reflexes.classifier import predicted
from jaxcog.comparative.reflexes.lattice import UNEXPLAINED, Column
from jaxcog.data.corpus import AlignedSet, Phones
from jaxcog.data.phones import BOUNDARIES, GAP
from jaxcog.data.predictions import Hypothesis

MOST_SOUNDS = 100  # the commonest phones may be ancestral, and those of the known proto-forms
GAP_ODDS_UNAIDED = (
    7.0  # With no example to go by, a sound needs more daughters to be reconstructed.
)
CLASSIFIED, HALF_TRUSTED = (
    0.75,
    5,
)  # the classifier's most weight, and the known forms for half of it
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
        self._sites = Sites.of(self._cells(daughters), len(self.languages))
        self._descent = Descent(self._sites, self.phones, size)
        self._contrasts = list(contrasts_in(self._descent, self._sites, self.phones))
        self._found = self._sounds_at(self._sites)
        # The known proto-forms join the daughters' columns, and move none.
        self._known = np.flatnonzero(list(map(len, known)))
        with_known = [sets[index] for index in self._known.tolist()]
        rows = self._align(daughters[index].items() for index in self._known)
        align = Alignments((one.items() for one in with_known), rows)
        self._examples = align.cells(with_known, [*self.languages, ancestor], self.phones)
        self._shapes = _shapes(sets, ancestor)

    def columns(self, sets: Sequence[Cognates], with_classifier: bool = True) -> list[list[Column]]:
        """Return the chances of what the proto-form has in each column of some sets."""
        if not sets:
            return []
        cells, own = self._cells(sets), len(self.languages)
        sites = Sites.of(cells, own)
        columns = iter(self._as_written(self._sounds_at(sites), sites, self._notation()))
        widths = np.bincount(sites.sets, minlength=len(sets))
        inferred = [[next(columns) for _ in range(width)] for width in widths]
        if not len(self._known) or not with_classifier:
            return inferred
        # A classifier learns from the known forms alone, and can add an ending that all have lost.
        share = CLASSIFIED * len(self._known) / (len(self._known) + HALF_TRUSTED)
        classified = predicted(self._examples, cells, own, self.phones)
        nothing: Column = {(): 1.0}
        return [
            [_mixed(*pair, share) for pair in zip([nothing, *ours], theirs)]
            for ours, theirs in zip(inferred, classified)
        ]

    def without(self, sets: Collection[int]) -> "Reconstruction":
        """Return a copy that does not know the proto-forms of the sets at some places."""
        other, is_kept = copy.copy(self), ~np.isin(self._known, [*sets])
        other._known, other._examples = self._known[is_kept], self._examples[is_kept]
        return other

    def search(self, columns: Sequence[Column], width: int) -> list[Hypothesis]:
        """Return the likeliest forms. A sequence of sounds that no word has counts against one."""
        beam: dict[Phones, float] = {(): 1.0}
        for column in columns:
            longer: dict[Phones, float] = defaultdict(float)
            for phones, chance in nlargest(4, column.items(), key=itemgetter(1)):
                for word, so_far in beam.items():
                    shape = math.prod(
                        self._shape(word + phones[:i], p) for i, p in enumerate(phones)
                    )
                    longer[word + phones] += so_far * chance * shape
            beam = dict(nlargest(width, longer.items(), key=itemgetter(1)))
        ended = {w: chance * self._shape(w, EDGE) for w, chance in beam.items() if w and chance}
        ranked = sorted(ended, key=lambda word: -ended[word])
        return [Hypothesis(word, math.log(ended[word] or 1e-300)) for word in ranked]

    def _cells(self, sets: Sequence[Cognates]) -> Cells:
        return self._align.cells(sets, self.languages, self.phones)

    def _sounds_at(self, sites: Sites) -> Found:
        return kept_apart(self._descent(sites), sites, self._contrasts)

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

    def _notation(self) -> Float[np.ndarray, "place sound _"]:
        """Learn how the linguist writes each inferred sound, from the known forms."""
        size, is_known = self._found.shape[1], np.isin(self._sites.sets, self._known)
        if not is_known.any():
            return np.tile(np.eye(size), (len(PLACES), 1, 1))
        written = Sites.of(self._examples, len(self.languages)).reflexes[:, -1]
        places = self._sites.places[is_known]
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


def _mixed(first: Column, second: Column, share: float) -> Column:
    return {k: (1 - share) * first.get(k, 0) + share * second.get(k, 0) for k in first | second}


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
