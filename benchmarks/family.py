"""A made-up language family of any size, with regular sound changes and known phonotactics."""

from pathlib import Path

import numpy as np

from jaxcog.data.corpus import SEGMENTED, Corpus, Form
from jaxcog.reading.draft import bare_records
from jaxcog.reading.formats import table

CONSONANTS = ["p", "t", "k", "b", "d", "ɡ", "m", "n", "s", "ʃ", "f", "v", "l", "r", "tʃ", "x"]
VOWELS = ["a", "e", "i", "o", "u", "ɛ", "ɔ"]


def family(
    languages: int,
    sets: int,
    seed: int = 0,
    coverage: float = 1.0,
    syllables: tuple[int, int] = (2, 3),
) -> Corpus:
    """Daughters L0, L1, ... of an ancestor `la` whose words are strings of CV syllables.

    Each daughter shifts some sounds, and has a word in a `coverage` share of the sets.
    """
    rng = np.random.default_rng(seed)
    laws: dict[str, dict[str, str]] = {}
    for index in range(languages):
        laws[f"L{index}"] = {}
        for sounds in (CONSONANTS, VOWELS):
            chain = rng.choice(sounds, len(sounds) // 3, replace=False).tolist()
            laws[f"L{index}"] |= dict(zip(chain, chain[1:] + chain[:1]))
    laws["la"] = {}
    forms = []
    for number in range(1, sets + 1):
        length = rng.integers(syllables[0], syllables[1] + 1)
        etymon = [
            sounds[rng.integers(len(sounds))]
            for _ in range(length)
            for sounds in (CONSONANTS, VOWELS)
        ]
        for language, law in laws.items():
            if language == "la" or rng.random() < coverage:
                forms.append(Form(language, tuple(law.get(p, p) for p in etymon), str(number)))
    return Corpus(tuple(laws), tuple(forms), None, dict.fromkeys(laws, SEGMENTED), "la")


def write_family(path: Path, corpus: Corpus) -> Path:
    table.write(corpus, path, bare_records(corpus.forms))
    return path
