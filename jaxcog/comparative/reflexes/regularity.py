"""Score how irregular each sound of an attested word is, by counts from the other words."""

import heapq
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.comparative.alignment.sets import Column, pair_columns, shared_columns
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.reflexes.phonotactics import Phonotactics
from jaxcog.data.corpus import Phones
from jaxcog.data.phones import BOUNDARIES, GAP, sounds_of

SMOOTHING = 2.0  # the weight, in words, of what is expected before any is counted
# Cognates are related, so that n of them say only as much as n to this power would apart.
INDEPENDENCE = 0.5


class Correction(NamedTuple):
    """`Correction` is a word after one change, with how much more regular that is, in nats."""

    word: Phones
    correspondences: float
    gain: float  # with that in its runs of sounds
    undoes_a_shared_loss: bool = False  # another word has lost the same cognates' same sounds


class Regularity:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._columns, self._runs = cache(self._count_columns), cache(self._count_runs)
        self._of_new_words, self._losses = cache(self._logprob), cache(self._find_losses)
        self._for_each_phone = cache(self._with_each_phone)

    def corrections(
        self, cognates: Mapping[str, Phones], language: str, word: Phones, count: int
    ) -> list[Correction]:
        """Return the best of: a phone in place of another, none, one more, and two swapped.

        A change is judged by how well the cognates' phones then follow from the word's, and by
        how usual its neighbours are in the language. The word's own counts are left out.
        """
        sounds, witnesses = sounds_of(word), self.evidence.witnesses(cognates, language)
        bigrams = self._runs(language, 2)
        phones = bigrams.symbols  # the word's edge stands for no phone
        # Even places are between the sounds, and odd ones are the sounds.
        own = [phone for sound in sounds for phone in (GAP, sound)] + [GAP]
        theirs_of, counts = {}, np.zeros((len(own), 1))
        follows, logprob = np.zeros((len(own), len(phones))), {}
        at = {GAP if phone == EDGE else phone: place for place, phone in enumerate(phones)}
        for source, other in witnesses.items():
            rows = self.evidence.align.pair((source, other), (language, word))
            shared, columns = shared_columns(*rows), pair_columns(*rows)
            counted, placed = _with_empty_places(shared), _with_empty_places(columns)
            logprob[source] = self._logprob(source, language, counted)
            theirs_of[source] = [phone for phone, _ in placed]
            ours = {phone for _, phone in counted} & at.keys()
            for theirs, places in _places(placed, is_whole=shared == columns).items():
                row = self._for_each_phone(source, language, theirs).copy()
                row[[at[p] for p in ours]] = [logprob[source]((theirs, p)) for p in ours]
                for place in places:
                    counts[place] += 1
                    follows[place] += row - logprob[source]((theirs, own[place]))
        follows /= counts.clip(1) ** (1 - INDEPENDENCE)
        usual, puts = bigrams.gains(sounds), [() if p == EDGE else (p,) for p in phones]
        changed = [
            [(*sounds[: place // 2], *put, *sounds[(place + 1) // 2 :]) for put in puts]
            for place in range(len(own))
        ]
        gains = follows + [list(map(usual, row)) for row in changed]

        def changes() -> Iterator[Correction]:
            for flat in np.argsort(-gains, None, kind="stable").tolist():
                place, new = divmod(flat, len(phones))
                there = {source: row[place] for source, row in theirs_of.items()}
                is_shared = not place % 2 and self._is_shared_loss(language, word, there)
                yield Correction(
                    changed[place][new], follows[place, new], gains[place, new], is_shared
                )

        # A swap changes the alignment, so that is made again.
        swaps = (
            (*sounds[:first], b, a, *sounds[first + 2 :])
            for first, (a, b) in enumerate(pairwise(sounds))
        )
        forms = list(dict.fromkeys([sounds, *swaps]))
        aligned = self.evidence.align([*witnesses.items(), (language, form)] for form in forms)
        explained = [
            sum(
                logprob[other[0]](column)
                for other in witnesses.items()
                for column in _with_empty_places(pair_columns(rows[other], rows[language, form]))
            )
            / max(len(witnesses), 1) ** (1 - INDEPENDENCE)
            for form, rows in zip(forms, aligned)
        ]
        regular = zip(forms[1:], np.subtract(explained[1:], explained[0]))
        swapped = [Correction(form, gain, gain + usual(form)) for form, gain in regular]
        swapped.sort(key=lambda one: -one.gain)
        found: dict[Phones, Correction] = {}
        for one in heapq.merge(changes(), swapped, key=lambda one: -one.gain):
            whole = one.word if word == sounds else _with_boundaries(one.word, word)
            # To drop a morpheme corrects no slip.
            if one.word != sounds and _morphemes(whole) == _morphemes(word):
                found.setdefault(whole, one._replace(word=whole))
            if len(found) == count:
                break
        return list(found.values())

    def _is_shared_loss(self, language: str, word: Phones, theirs: dict[str, str]) -> bool:
        """Tell whether another word lacks what the same cognates have, two of them or the one."""
        if set(theirs.values()) <= {GAP}:
            return False
        others = (one for column in theirs.items() for one in self._losses(language)[column])
        return any(
            len(both := theirs.keys() & sounds.keys()) >= min(2, len(theirs))
            and all(theirs[name] == sounds[name] for name in both)
            for other, sounds in others
            if other != word
        )

    def _find_losses(self, language: str) -> dict[Column, list[tuple[Phones, dict[str, str]]]]:
        """List the words that lack each language's phone, with all their cognates' sounds there."""
        evidence, sites = self.evidence, defaultdict[tuple[Phones, int], dict[str, str]](dict)
        found: dict[Column, list] = defaultdict(list)
        for source in (n for n in evidence.corpus.languages if evidence.shared(n, language)):
            for other, form in evidence.between(source, language).pairs:
                columns = pair_columns(*evidence.align.pair(other[:2], form[:2]))
                for place, (theirs, _) in enumerate(_with_empty_places(columns)[::2]):
                    sites[form.phones, place][source] = theirs
        for (word, _), sounds in sites.items():
            for column in sounds.items():
                found[column] += [(word, sounds)] * (column[1] != GAP)
        return found

    def _with_each_phone(
        self, source: str, language: str, theirs: str
    ) -> Float[np.ndarray, "phone"]:
        """Return how likely a cognate's phone is beside each of the language's own, or none."""
        logprob, phones = self._of_new_words(source, language), self._runs(language, 2).symbols
        return np.array([logprob((theirs, GAP if ours == EDGE else ours)) for ours in phones])

    def shapes(self, language: str, word: Phones) -> Callable[[Phones], tuple[float, float]]:
        """Return how much more usual another word is: by its sounds, and by its run of C and V.

        These look further than `corrections` does, which tries too many words for that.
        """
        models = self._runs(language, 3), self._runs(language, 4, kind_of)
        sounds, kinds = (model.gains(sounds_of(word)) for model in models)
        return lambda other: (sounds(sounds_of(other)), kinds(sounds_of(other)))

    def _logprob(
        self, source: str, language: str, own: Sequence[Column] = ()
    ) -> Callable[[Column], float]:
        """Return how likely a cognate's phone is given the word's, without its `own` columns."""
        columns, sources, targets = self._columns(source, language)
        own_columns, own_phones = Counter(own), Counter(phone for _, phone in own)
        total = sources.total() + len(sources)

        @cache
        def logprob(column: Column) -> float:
            theirs, ours = column
            if own and ours not in own_phones:
                return self._of_new_words(source, language)(column)
            is_alike = kind_of(theirs) == kind_of(ours) or GAP in column
            prior = 0.3 * (theirs == ours) + (sources[theirs] + 1) / total * (
                1 if is_alike else 0.2
            )
            count = max(columns[column] - own_columns[column], 0)
            given = targets[ours] - own_phones[ours]
            return math.log((count + SMOOTHING * prior) / (max(given, count) + SMOOTHING))

        return logprob

    def _count_columns(self, source: str, language: str) -> tuple[Counter, Counter, Counter]:
        aligned = self.evidence.between(source, language).columns
        columns = Counter(column for one in aligned for column in _with_empty_places(one))
        sides: dict[int, Counter] = defaultdict(Counter)
        for column, count in columns.items():
            for side, phone in enumerate(column):
                sides[side][phone] += count
        return columns, sides[0], sides[1]

    def _count_runs(self, language: str, order: int, kinds: Callable = str) -> Phonotactics:
        words = dict.fromkeys(map(sounds_of, self.evidence.corpus.words(language)))
        return Phonotactics(words, order, kinds)


def _places(columns: Sequence[Column], is_whole: bool) -> dict[str, list[int]]:
    """Return where a cognate has each phone.

    Unless it `is_whole`, its gaps say nothing: they may be a morpheme that only one word has.
    """
    found: dict[str, list[int]] = defaultdict(list)
    for place, column in enumerate(columns):
        found[column[0]] += [place] * (is_whole or GAP not in column)
    return found


def _with_boundaries(corrected: Phones, word: Phones) -> Phones:
    """Put a word's boundary marks into the sounds that one change made of it."""
    sounds, found = sounds_of(word), list(corrected)
    alike = next((i for i, (a, b) in enumerate(zip(sounds, corrected)) if a != b), len(corrected))
    for index in reversed([i for i, phone in enumerate(word) if phone in BOUNDARIES]):
        at = len(sounds_of(word[:index]))
        found.insert(at + (len(corrected) - len(sounds)) * (at > alike), word[index])
    return tuple(found)


def _morphemes(word: Phones) -> int:
    return sum(not is_boundary for is_boundary, _ in groupby(word, BOUNDARIES.__contains__))


def _with_empty_places(columns: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return one column for each target phone, and one for each place before or after it."""
    found = [(GAP, GAP)]
    for column in columns:
        if column[1] == GAP:
            found[-1] = column
        else:
            found += [column, (GAP, GAP)]
    return found
