"""Score how irregular each sound of an attested word is, by counts from the other words."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, partial
from itertools import groupby, pairwise
from typing import NamedTuple

from jaxcog.comparative.alignment import BOUNDARIES, GAP, sounds_of
from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.evidence import Evidence
from jaxcog.data.corpus import Phones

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
        self._bigrams = cache(self._count_bigrams)

    def corrections(
        self, cognates: Mapping[str, Phones], language: str, word: Phones
    ) -> dict[Phones, Gain]:
        """Try each phone in place of each other, none, one more, and two swapped.

        A change is judged by how well the cognates' phones then follow from the word's, and by
        how usual its neighbours are in the language. The word's own counts are left out.
        """
        sounds, witnesses = sounds_of(word), self.evidence.witnesses(cognates, language)
        phones = list(self._bigrams(language)[1])
        # Even places are between the sounds, and odd ones are the sounds.
        seen: list[list[tuple[str, str]]] = [[] for _ in range(2 * len(sounds) + 1)]
        own: dict[str, Counter] = {}
        for source, other in witnesses.items():
            aligner = self.evidence.between(source, language).align
            own[source] = Counter(_with_empty_places(aligner(other, word)))
            if len(aligner(other, word)) == len(columns := aligner.whole(other, word)):
                for place, column in enumerate(_with_empty_places(columns)):
                    seen[place].append((source, column[0]))
            else:  # only one of the two has some morpheme, which says nothing of its sounds
                for place, column in enumerate(_with_empty_places(columns)):
                    seen[place] += [] if GAP in column else [(source, column[0])]

        def follows(place: int, phone: str) -> float:
            logprobs = [self._logprob(s, language, (a, phone), own[s]) for s, a in seen[place]]
            return sum(logprobs) / max(len(logprobs), 1) ** (1 - INDEPENDENCE)

        own_bigrams = Counter(_bigrams_in(sounds))
        usual = self._usual(language, sounds, own_bigrams)
        now = [follows(p, sounds[p // 2] if p % 2 else GAP) for p in range(len(seen))]
        changes: dict[Phones, float] = {}
        for place in range(len(seen)):
            start, end = place // 2, (place + 1) // 2
            for phone in (*phones, GAP):
                corrected = (*sounds[:start], *([] if phone == GAP else [phone]), *sounds[end:])
                if phone != EDGE and corrected != sounds and corrected:
                    changes[corrected] = max(
                        changes.get(corrected, -math.inf), follows(place, phone) - now[place]
                    )

        def explains(form: Phones) -> float:
            return sum(
                self._logprob(source, language, column, own[source])
                for source, other in witnesses.items()
                for column in _with_empty_places(
                    self.evidence.between(source, language).align.whole(other, form)
                )
            ) / max(len(witnesses), 1) ** (1 - INDEPENDENCE)

        unswapped = explains(sounds)  # a swap changes the alignments, so they are made again
        for at, (first, second) in enumerate(pairwise(sounds)):
            if first != second:
                swapped = (*sounds[:at], second, first, *sounds[at + 2 :])
                changes[swapped] = explains(swapped) - unswapped
        # A shorter word is likelier for its length alone, which is no sign of a mistake.
        per_phone, corrections = usual / (len(sounds) + 1), {}
        for corrected, gain in changes.items():
            whole = _with_boundaries(corrected, word)
            if _morphemes(whole) == _morphemes(word):  # to drop a morpheme corrects no slip
                shorter = per_phone * min(0, len(corrected) - len(sounds))
                corrections[whole] = Gain(
                    gain, self._usual(language, corrected, own_bigrams) - usual - shorter
                )
        return corrections

    def logprobs(
        self, cognates: Mapping[str, Phones], language: str, words: Sequence[Phones]
    ) -> list[float]:
        """Return how likely a cognate is on average, given each of some new words."""
        witnesses, none = self.evidence.witnesses(cognates, language), Counter[tuple]()
        scores = [0.0] * len(words)
        for source, other in witnesses.items():
            align = self.evidence.between(source, language).align.whole
            logprob = cache(partial(self._logprob, source, language, own=none))
            for index, word in enumerate(words):
                scores[index] += sum(map(logprob, _with_empty_places(align(other, word))))
        return [score / max(len(witnesses), 1) for score in scores]

    def _logprob(self, source: str, language: str, column: tuple[str, str], own: Counter) -> float:
        """Return how likely a cognate's phone is, given the word's."""
        columns, sources, targets = self._columns(source, language)
        theirs, ours = column
        given = targets[ours] - sum(n for (_, phone), n in own.items() if phone == ours)
        share = (sources[theirs] + 1) / (sources.total() + len(sources))
        is_alike = kind_of(theirs) == kind_of(ours) or GAP in column
        prior = 0.3 * (theirs == ours) + share * (1 if is_alike else 0.2)
        count = max(columns[column] - own[column], 0)
        return math.log((count + SMOOTHING * prior) / (max(given, count) + SMOOTHING))

    def _usual(self, language: str, sounds: Phones, own: Counter) -> float:
        """Return a word's log-probability by its language's pairs of phones."""
        pairs, phones = self._bigrams(language)
        total, logprob = phones.total(), 0.0
        for first, second in _bigrams_in(sounds):
            prior = max(phones[second] - 1, 0.1) / total
            count = max(pairs[first, second] - own[first, second], 0)
            logprob += math.log((count + 4 * SMOOTHING * prior) / (phones[first] + 4 * SMOOTHING))
        return logprob

    def _count_columns(self, source: str, language: str) -> tuple[Counter, Counter, Counter]:
        aligned = self.evidence.between(source, language).columns
        columns = Counter(column for one in aligned for column in _with_empty_places(one))
        sides: dict[int, Counter] = defaultdict(Counter)
        for column, count in columns.items():
            for side, phone in enumerate(column):
                sides[side][phone] += count
        return columns, sides[0], sides[1]

    def _count_bigrams(self, language: str) -> tuple[Counter, Counter]:
        words = dict.fromkeys(map(sounds_of, self.evidence.corpus.words(language)))
        pairs = Counter(pair for word in words for pair in _bigrams_in(word))
        return pairs, Counter(phone for word in words for phone in (*word, EDGE))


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


def _bigrams_in(sounds: Phones) -> list[tuple[str, str]]:
    return list(zip((EDGE, *sounds), (*sounds, EDGE)))


def _with_empty_places(columns: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return one column for each target phone, and one for each place before or after it."""
    found = [(GAP, GAP)]
    for column in columns:
        if column[1] == GAP:
            found[-1] = column
        else:
            found += [column, (GAP, GAP)]
    return found
