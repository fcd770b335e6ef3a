from collections import Counter
from pathlib import Path

import numpy as np
import pytest

import jaxcog
from jaxcog.loading import read_data

INPUTS = Path(__file__).parent / "inputs/lexicons"
CONCEPTS = 60


def random_word(rng, tones):
    parts = ["ptkmnslhwj", "aeiou", *[["⁵⁵", "³⁵", "²¹", "⁵¹"]] * tones]
    return tuple(str(rng.choice(list(own))) for _ in range(rng.integers(1, 4)) for own in parts)


def sets_found(rows):
    names = tuple(f"L{index}" for index in range(len(rows[0])))
    forms = (
        jaxcog.Form(name, word, f"c{index}", f"c{index}")
        for index, row in enumerate(rows)
        for name, word in zip(names, row)
    )
    with pytest.warns(match="detected by jaxcog"):
        found = jaxcog.read_corpus(jaxcog.Corpus(names, tuple(forms)), cognates="detect")
    return found.set_numbers.reshape(len(rows), -1)


def share_paired(sets):
    first, second = np.triu_indices(sets.shape[1], 1)
    return np.mean(sets[:, first] == sets[:, second])


@pytest.mark.parametrize("tones", [False, True])
@pytest.mark.parametrize("languages", [3, 15])
def test_random_words_are_left_apart(languages, tones):
    rng = np.random.default_rng(languages)
    rows = [[random_word(rng, tones) for _ in range(languages)] for _ in range(CONCEPTS)]
    assert share_paired(sets_found(rows)) < 0.05


def test_toned_cognates_are_found_among_random_words():
    rng, shifts = np.random.default_rng(0), {"p": "f", "k": "x", "e": "i", "⁵⁵": "³³"}
    words = [[random_word(rng, True) for _ in range(3)] for _ in range(CONCEPTS)]
    sets = sets_found([[a, tuple(shifts.get(p, p) for p in a), b, c] for a, b, c in words])
    assert share_paired(sets[:, :2]) > 0.85
    assert share_paired(sets[:, 1:]) < 0.05


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
@pytest.mark.parametrize("name", ["detect-tones.tsv", "detect-tones-toneless.tsv"])
def test_a_table_of_random_words(name):
    with pytest.raises(jaxcog.JaxcogError, match="unrelated"):
        read_data(INPUTS / name, jaxcog.Config())
    corpus = read_data(INPUTS / name, jaxcog.Config(cognates="detect")).corpus
    sizes = Counter(form.set for form in corpus.forms).values()
    assert sum(size * (size - 1) // 2 for size in sizes) < 0.05 * 24 * 6
