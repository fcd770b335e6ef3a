import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.lm import KneserNeyInterpolated
from scipy.special import softmax

import jaxcog
from jaxcog.metrics.scores import word_statistics
from jaxcog.metrics.summary import seed_means
from jaxcog.smt import mert
from jaxcog.smt.alignment import (
    NULL,
    NULL_SHARE,
    TENSION,
    align,
    align_one_way,
    grow_diag_final_and,
)
from jaxcog.smt.decoder import COPIED, FIRST_WEIGHTS, decode
from jaxcog.smt.language_model import DISCOUNT, END, START, UNSEEN, LanguageModel, count_trigrams
from jaxcog.smt.phrases import LONGEST, PhraseTable, phrase_table, spans
from jaxcog.smt.words import Words
from tests.support import rows

word = st.text("abc", min_size=1, max_size=6)
PAIRS = [("pata", "bado"), ("tapa", "dobo"), ("apta", "ado"), ("pap", "bob"), ("at", "edd")]


def sides(pairs):
    return [Words.of(side) for side in zip(*pairs)]


def fluency(model, text):
    """Return a word's log-probability, as the decoder finds it when it can only copy."""
    return decode(PhraseTable.of({}), model, FIRST_WEIGHTS, [text], 1)[0][0].features[-1]


@given(st.lists(word, min_size=1, max_size=10), st.text("abcx", min_size=1, max_size=6))
def test_language_model_equals_nltk(words, text):
    padded = [START + word + END for word in words]
    theirs = KneserNeyInterpolated(3, discount=DISCOUNT)
    ngrams = [
        [tuple(one[i - n : i]) for i in range(3, len(one) + 1) for n in (1, 2, 3)] for one in padded
    ]
    theirs.fit(ngrams, vocabulary_text="".join(padded))
    ours, whole = LanguageModel.of(count_trigrams(words)), START + text + END
    if set(text) <= set("".join(words)):
        chances = [theirs.score(whole[i], tuple(whole[i - 2 : i])) for i in range(2, len(whole))]
        assert fluency(ours, text) == pytest.approx(np.log(chances).sum())
    else:
        assert -np.inf < fluency(ours, text) < math.log(UNSEEN)


@given(st.lists(st.tuples(word, word), min_size=1, max_size=6))
def test_one_way_alignment_equals_plain_em(pairs):
    def joint(source, target, j):
        offsets = (np.arange(len(source)) + 0.5) / len(source) - (j + 0.5) / len(target)
        prior = [NULL_SHARE, *(1 - NULL_SHARE) * softmax(-TENSION * abs(offsets))]
        return np.array([table[phone, target[j]] for phone in "_" + source]) * prior

    table = {(a, b): 3 if a == b else 1 for a in "_abc" for b in "abc"}
    phones = [(source, target, j) for source, target in pairs for j in range(len(target))]
    for _ in range(6):
        counts = dict.fromkeys(table, 1e-12)
        for source, target, j in phones:
            for phone, share in zip("_" + source, softmax(np.log(joint(source, target, j)))):
                counts[phone, target[j]] += share
        table = {(a, b): n / sum(counts[a, c] for c in "abc") for (a, b), n in counts.items()}
    sources, targets = sides(pairs)
    starts = np.repeat(sources.offsets[:-1], np.diff(targets.offsets))
    for phone, origin, start in zip(phones, align_one_way(sources, targets), starts, strict=True):
        chosen = 0 if origin == NULL else origin - start + 1
        assert joint(*phone)[chosen] == pytest.approx(joint(*phone).max())


def test_em_finds_regular_changes_and_a_lost_phone():
    words = ["".join(letters) for letters in itertools.product("ptk", "aiu", "ptk", "aiu")]
    pairs = [(word + "s", word.translate(str.maketrans("ptk", "fθh"))) for word in words]
    links = set(map(tuple, align(*sides(pairs)).tolist()))
    regular = {(5 * n + i, 4 * n + i) for n in range(len(words)) for i in range(4)}
    assert regular <= links <= regular | {(5 * n + 4, 4 * n + 3) for n in range(len(words))}


def test_grow_diag_final_and_on_a_worked_example():
    forward, backward = np.array([0, 1, 1, -1, -1, 5, -1, 0]), np.array([0, 1, 3, -1, -1, -1])
    found = grow_diag_final_and(np.array([0, 6]), np.array([0, 8]), forward, backward)
    # (1, 2) and (2, 3) grow from neighbours, (5, 5) joins two free phones, and (0, 7) is taken.
    assert found.tolist() == [[0, 0], [1, 1], [1, 2], [2, 3], [5, 5]]


@given(st.sets(st.tuples(st.integers(0, 5), st.integers(0, 6)), max_size=7))
def test_phrases_equal_brute_force(links):
    expected = [
        (a, b, c, d)
        for a, b in itertools.combinations(range(7), 2)
        for c, d in itertools.combinations(range(8), 2)
        if max(b - a, d - c) <= LONGEST
        and any(a <= i < b for i, _ in links)
        and all((a <= i < b) == (c <= j < d) for i, j in links)
    ]
    found = spans(np.array([0, 6]), np.array([0, 7]), np.array(sorted(links), int).reshape(-1, 2))
    assert sorted(map(tuple, found.tolist())) == expected


def test_phrase_scores_on_a_worked_example():
    links = np.array([(place, place) for place in range(4)])
    table = phrase_table(*sides([("ab", "xy"), ("a", "x"), ("a", "z")]), links).by_phrase()
    third = pytest.approx(math.log(2 / 3), abs=1e-3)
    assert dict(table["a"])["x"] == [third, 0, third, 0, 0.5, 1, 1]
    assert table["ab"] == [("xy", [0, 0, third, 0, 1, 1, 2])]


@given(
    st.lists(st.text("patx", min_size=1, max_size=4), min_size=1, max_size=2), st.integers(0, 99)
)
def test_decoder_equals_brute_force(sources, seed):
    model = LanguageModel.of(count_trigrams(target for _, target in PAIRS))
    table = phrase_table(*sides(PAIRS), align(*sides(PAIRS)))
    options = {"x": [("x", COPIED)]} | table.by_phrase()
    weights = np.random.default_rng(seed).normal(FIRST_WEIGHTS, 0.5).tolist()

    def derivations(rest):
        if not rest:
            yield 0, ""
        for size in range(1, len(rest) + 1):
            for (phrase, features), (score, text) in itertools.product(
                options.get(rest[:size], []), derivations(rest[size:])
            ):
                yield np.dot(weights[:-1], features) + score, phrase + text

    for source, found in zip(sources, decode(table, model, weights, sources, 2000), strict=True):
        best = {text: score for score, text in sorted(derivations(source))}
        best = {text: score + weights[-1] * fluency(model, text) for text, score in best.items()}
        assert [c.score for c in found] == pytest.approx(sorted(best.values(), reverse=True))
        assert {candidate.word: candidate.score for candidate in found} == pytest.approx(best)
        assert [np.dot(weights, c.features) for c in found] == pytest.approx(
            [c.score for c in found]
        )
        narrow = decode(table, model, weights, [source], 3)[0]
        assert len({c.word for c in narrow}) == min(3, len(best))
        assert all(c.score <= best[c.word] + 1e-9 for c in narrow)


@given(st.integers(0, 10**6))
def test_line_search_equals_a_fine_grid(seed):
    rng = np.random.default_rng(seed)

    def pool():
        words = ["".join(rng.choice(list("ab"), 5)) for _ in range(6)]
        return np.column_stack([rng.normal(size=6), rng.integers(-3, 4, 6)]), word_statistics(
            words, [["abbab"]] * 6
        )

    pools, weights = [pool() for _ in range(4)], np.array([1.0, 0.1])

    def bleu_at(step):
        return mert.smooth_bleu(
            sum(
                counts[np.argmax(features @ (weights + np.array([0, step])))]
                for features, counts in pools
            )
        )

    joined = map(np.concatenate, zip(*pools))
    step, bleu = mert.line_search(
        mert.Pool(*joined, np.cumsum([len(x) for x, _ in pools])), weights, 1
    )
    assert bleu == pytest.approx(bleu_at(step))
    assert bleu >= max(map(bleu_at, np.linspace(-0.499, 0.499, 101))) - 1e-5


def test_mert_mends_bad_weights():
    table = {"a": [("x", [-1, 0, 0, 0, 0, 1, 1]), ("yy", [-1.1, 0, 0, 0, 0, 1, 2])]}
    model, first = LanguageModel.of(count_trigrams(["xxxx", "yyyyyyyy"])), [1, 0, 0, 0, 0, 0, 0, 0]

    def lists(weights):
        return decode(PhraseTable.of(table), model, weights, ["aaa"], 20)

    assert lists(first)[0][0].word == "xxx"
    assert lists(mert.tune(lists, [["yyyyyy"]], first))[0][0].word == "yyyyyy"


def test_smt_run_has_the_neural_run_s_splits_and_files(run, smt):
    assert min(seed_means(smt.scores, "test", "accuracy").values()) > 95
    ours, theirs = (
        [list(r.values())[:7] for r in rows(own.path / "predictions.tsv") if r["rank"] == "1"]
        for own in (smt, run)
    )
    assert ours == theirs
    with pytest.warns(jaxcog.JaxcogWarning, match="ʘ"):
        assert jaxcog.load(smt.path).predict("ʘ a", "L0", "L0")[0].prediction == "ʘ a"
    assert [s.bleu for s in smt.evaluate()] == pytest.approx([s.bleu for s in smt.scores], abs=1e-3)
