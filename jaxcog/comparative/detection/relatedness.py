"""Check whether the words that a file puts in one set are cognates, or only share a meaning."""

import unicodedata
from collections import Counter, defaultdict
from functools import cache
from statistics import fmean

import numpy as np
from rapidfuzz.fuzz import ratio
from rapidfuzz.process import cpdist

from jaxcog.comparative.detection.pairs import cognate_chances, concepts_of
from jaxcog.data.corpus import Corpus
from jaxcog.data.phones import canonical, is_vowel
from jaxcog.data.splits import rng_for

# The most that is let pass, by this estimate. A list by concept has a word in nearly every cell, so
# a sparse or narrow table is less suspect.
MOST_UNRELATED, MOST_IN_A_FULL_TABLE, FULL = 0.5, 0.3, 0.6
# A list that is suspect gets a closer and slower look, at a part of it.
MOST_UNDETECTED, LANGUAGES, SETS = 0.4, 12, 500
FEWEST_SETS, PAIRS = 10, 4000
# Sounds that turn into each other most readily, after Dolgopolsky 1964.
_CLASSES = "pbfvɸβɓwʋ", "tdθðɗʈɖ", "szʃʒɕʑʂʐçcɟ", "kgɡqɢxɣχ", "mɱ", "nŋɲɳɴ", "lrɾɹɽɭɬʎʁʀɺɻ", "hɦʔħʕ"
_CLASS_OF = {letter: sounds[0] for sounds in _CLASSES for letter in sounds}


def unrelated_share(corpus: Corpus) -> float | None:
    """Return about what share of pairs are no cognates, or None if there are too few to tell.

    Half of all unrelated pairs are less alike than the median chance pair, and few cognates are.
    The estimate is lowered by its standard error, so that a short list gets the benefit of doubt.
    """
    sets, words = defaultdict(list), defaultdict(list)
    for form in corpus.forms:
        sets[form.set].append(form)
        words[form.language].append(form)
    linked = [forms for forms in sets.values() if len({form.language for form in forms}) > 1]
    if len(linked) < FEWEST_SETS:
        return None
    rng, weights = rng_for("unrelated"), np.array([len(forms) for forms in linked])
    drawn = rng.choice(len(linked), PAIRS, p=weights / weights.sum()).tolist()
    triples = [
        (a, b, words[b.language][int(k * len(words[b.language]))])
        for index, (i, j, k) in zip(drawn, rng.random((PAIRS, 3)).tolist())
        for a, b in [(linked[index][int(x * len(linked[index]))] for x in (i, j))]
        if a.language != b.language
    ]
    sources, targets, others = (
        ["".join(map(_spelt, form.phones)) for form in side] for side in zip(*triples)
    )
    real, chance = (cpdist(sources, side, scorer=ratio) for side in (targets, others))
    if (chance > 0).mean() < 0.1:  # the languages are written in different scripts
        return None
    median = np.median(chance)
    share = (real <= median).mean() / (chance <= median).mean()
    return float(share - np.sqrt(share * max(2 - share, 0) / (2 * len(linked))))


def looks_unrelated(corpus: Corpus) -> bool:
    if corpus.listed is not None:
        return False
    cells = Counter(name for sets in corpus.sets.values() for name in sets)
    is_full = fmean(cells.values()) > max(FULL * len(corpus.languages), 2)
    most = MOST_IN_A_FULL_TABLE if is_full else MOST_UNRELATED
    return (unrelated_share(corpus) or 0) > most and _undetected_share(corpus) > MOST_UNDETECTED


def _undetected_share(corpus: Corpus) -> float:
    """Return the share of pairs that even the list's own correspondences do not make cognates."""
    fullest = sorted(corpus.languages, key=lambda name: -len(corpus.sets[name]))[:LANGUAGES]
    forms = [form._replace(gloss="") for form in corpus.forms if form.language in fullest]
    return float(np.mean(cognate_chances(forms, concepts_of(forms)[:SETS]) < 0.5))


@cache
def _spelt(phone: str) -> str:
    """Return a vowel's letter, or a consonant's and its class, so that consonants count more."""
    letters = [c for c in unicodedata.normalize("NFD", canonical(phone).lower()) if c.isalpha()]
    letter = next((c for c in letters if unicodedata.category(c) != "Lm"), "")
    return letter if is_vowel(phone) else letter + _CLASS_OF.get(letter, letter).upper()
