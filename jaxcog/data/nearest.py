"""Find the known language, or the known phone, that is most like a new one."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean

from rapidfuzz.distance import Levenshtein

from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.phonology import traits
from jaxcog.data.splits import Split

# A language that shares few cognates is taken to be about as far as this many unlike ones say.
UNLIKE_PAIRS = 2


def by_nearness(language: str, split: Split, known: Corpus) -> list[str]:
    """Order the known languages by the edit distance of their cognates in the training pairs.

    Among those that share none, the nearest has the most similar counts of phones.
    """
    forms = split.corpus.forms
    own = [form for form, is_trained in zip(forms, split.is_trained()) if is_trained]
    shares = _shares([form.phones for form in own if form.language == language])

    def distance(other: str) -> tuple[bool, float, float]:
        distances = [
            Levenshtein.normalized_distance(forms[source].phones, forms[target].phones)
            for direction in (Direction(language, other), Direction(other, language))
            if direction in split.parts
            for source, target in split.pairs(direction, "train").tolist()
        ]
        overlap = (shares & _shares(known.words(other))).total()
        return other != language, fmean(distances + [1.0] * UNLIKE_PAIRS), -overlap

    return sorted(known.languages, key=distance)


def nearest_phone(phone: str, known: Collection[str]) -> str:
    """Return the known phone that has the largest share of features and signs in common."""
    if phone in known:
        return phone
    own = set(traits(phone))
    return max(known, key=lambda other: len(own & {*traits(other)}) / len(own | {*traits(other)}))


def _shares(words: Sequence[Sequence[str]]) -> Counter:
    counts = Counter(phone for word in words for phone in word)
    total = counts.total()
    return Counter({phone: count / total for phone, count in counts.items()})
