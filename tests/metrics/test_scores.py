import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import Levenshtein
from sacrebleu import BLEU

from jaxcog.engine.train.distance import closest_distance
from jaxcog.metrics.bleu import bleu, bleu_statistics
from jaxcog.metrics.scores import score, word_statistics

word = st.lists(st.sampled_from(["a", "tʃ", "ɛ̃"]), min_size=1, max_size=9).map(tuple)
closest = jax.jit(closest_distance)


def sacrebleu(hypotheses, references):
    streams = [
        [" ".join(own[k]) if k < len(own) else None for own in references]
        for k in range(max(map(len, references)))
    ]
    return BLEU(tokenize="none").corpus_score([" ".join(h) for h in hypotheses], streams)


@given(
    st.lists(
        st.tuples(word | st.just(()), st.lists(word, min_size=1, max_size=3)),
        min_size=1,
        max_size=8,
    )
)
def test_bleu_and_its_counts_equal_sacrebleu(items):
    hypotheses, references = zip(*items)
    theirs, counts = (
        sacrebleu(hypotheses, references),
        word_statistics(hypotheses, references).sum(0),
    )
    assert counts.tolist() == [*theirs.counts, *theirs.totals, theirs.sys_len, theirs.ref_len]
    assert bleu(counts) == pytest.approx(theirs.score, abs=1e-3)


@given(st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=7), min_size=2, max_size=4))
def test_the_device_counts_as_the_host_does(words):
    padded = np.zeros((8, 4, 1), np.int32)
    for column, tokens in zip(padded.T[0], words):
        column[: len(tokens)] = tokens
    found = jax.jit(bleu_statistics)(padded[:, 0], padded[:, 1:])
    assert found.tolist() == word_statistics(words[:1], [words[1:]]).tolist()


@given(st.lists(st.lists(st.integers(1, 3), min_size=1, max_size=7), min_size=2, max_size=4))
def test_edit_distance_equals_rapidfuzz(words):
    padded = np.zeros((4, 8), np.int32)
    for row, tokens in zip(padded, words):
        row[: len(tokens)] = tokens
    assert closest(padded[0, :, None], padded[1:].T[..., None])[0] == min(
        Levenshtein.distance(words[0], gold) for gold in words[1:]
    )


def test_columns_on_a_worked_example():
    n_best = [[tuple("note"), tuple("notte")], [tuple("latte"), tuple("late")]]
    golds = [[tuple("notte")], [tuple("lette"), tuple("latte")]]
    (found,) = score(n_best, golds, [2])
    assert (found.n, found.accuracy, found.accuracy_nbest, found.edit_distance) == (2, 50, 100, 0.5)
    assert found.bleu == pytest.approx(sacrebleu([n[0] for n in n_best], golds).score, abs=1e-3)
    assert found.swapped_bleu_nbest == pytest.approx(
        sacrebleu([g[0] for g in golds], n_best).score, abs=1e-3
    )
