"""Score how irregular each sound of an attested word is, by counts from the other words."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from itertools import groupby, pairwise
from typing import NamedTuple

from jaxcog.comparative.alignment.sets import Column, pair_columns, shared_columns
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.reflexes.phonotactics import Phonotactics
from jaxcog.data.corpus import Phones
from jaxcog.data.phones import BOUNDARIES, GAP, sounds_of

SMOOTHING = 2.0  # the weight, in words, of what is expected before any is counted
# Cognates are related, so that n of them say only as much as n to this power would apart.
INDEPENDENCE = 0.5


class Gain(NamedTuple):
    """`Gain` is how much more regular one change would make a word, in nats."""

    correspondences: float
    phonotactics: float


class Regularity:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self._columns = cache(self._count_columns)
        self._runs = cache(self._count_runs)
        self._of_new_words = cache(self._logprob)

    def corrections(
        self, cognates: Mapping[str, Phones], language: str, word: Phones
    ) -> dict[Phones, Gain]:
        """Try each phone in place of each other, none, one more, and two swapped.

        A change is judged by how well the cognates' phones then follow from the word's, and by
        how usual its neighbours are in the language. The word's own counts are left out.
        """
        sounds, witnesses = sounds_of(word), self.evidence.witnesses(cognates, language)
        bigrams = self._runs(language, 2)
        # Even places are between the sounds, and odd ones are the sounds.
        seen: list[list[tuple[str, str]]] = [[] for _ in range(2 * len(sounds) + 1)]
        logprob: dict[str, Callable[[Column], float]] = {}
        for source, other in witnesses.items():
            rows = self.evidence.align.pair((source, other), (language, word))
            shared, columns = shared_columns(*rows), pair_columns(*rows)
            logprob[source] = self._logprob(source, language, _with_empty_places(shared))
            for place, column in enumerate(_with_empty_places(columns)):
                # A morpheme that only one of the two has says nothing of its sounds.
                if shared == columns or GAP not in column:
                    seen[place].append((source, column[0]))

        def follows(place: int, phone: str) -> float:
            logprobs = [logprob[source]((theirs, phone)) for source, theirs in seen[place]]
            return sum(logprobs) / max(len(logprobs), 1) ** (1 - INDEPENDENCE)

        now = [follows(p, sounds[p // 2] if p % 2 else GAP) for p in range(len(seen))]
        changes: dict[Phones, float] = {}
        for place in range(len(seen)):
            start, end = place // 2, (place + 1) // 2
            for phone in (*bigrams.symbols, GAP):
                corrected = (*sounds[:start], *([] if phone == GAP else [phone]), *sounds[end:])
                if phone != EDGE and corrected != sounds and corrected:
                    changes[corrected] = max(
                        changes.get(corrected, -math.inf), follows(place, phone) - now[place]
                    )

        # A swap changes the alignment, so that is made again.
        swaps = (
            (*sounds[:at], second, first, *sounds[at + 2 :])
            for at, (first, second) in enumerate(pairwise(sounds))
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
        changes |= {form: own - explained[0] for form, own in zip(forms[1:], explained[1:])}
        usual, corrections = bigrams.gains(sounds), {}
        for corrected, gain in changes.items():
            whole = corrected if word == sounds else _with_boundaries(corrected, word)
            # To drop a morpheme corrects no slip.
            if word == sounds or _morphemes(whole) == _morphemes(word):
                corrections[whole] = Gain(gain, usual(corrected))
        return corrections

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
