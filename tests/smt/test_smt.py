import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.lm import KneserNeyInterpolated

import jaxcog
from jaxcog.metrics.summary import seed_means
from jaxcog.smt import mert, native
from jaxcog.smt.alignment import align, grow_diag_final_and
from jaxcog.smt.decoder import FIRST_WEIGHTS, PhraseDecoder
from jaxcog.smt.language_model import DISCOUNT, END, START, LanguageModel, count_trigrams
from jaxcog.smt.phrases import LONGEST, phrase_table, spans
from tests.support import rows

word = st.text("abc", min_size=1, max_size=6)
PAIRS = [("pata", "bado"), ("tapa", "dobo"), ("apta", "ado"), ("pap", "bob"), ("at", "edd")]


@given(st.lists(word, min_size=1, max_size=10))
def test_language_model_equals_nltk(words):
    padded = [START + word + END for word in words]
    theirs = KneserNeyInterpolated(3, discount=DISCOUNT)
    ngrams = [
        [tuple(text[i - n : i]) for i in range(3, len(text) + 1) for n in (1, 2, 3)]
        for text in padded
    ]
    theirs.fit(ngrams, vocabulary_text="".join(padded))
    ours, phones = LanguageModel(count_trigrams(words)), set("".join(words))
    for context in [START, *(a + b for a in (START[0], *phones) for b in phones)]:
        found = {phone: ours.probability(context, phone) for phone in (*phones, END)}
        assert found == pytest.approx(
            {phone: theirs.score(phone, tuple(context)) for phone in found}
        )
        assert sum(found.values()) == pytest.approx(1)


def test_em_finds_regular_changes_and_a_lost_phone():
    words = ["".join(letters) for letters in itertools.product("ptk", "aiu", "ptk", "aiu")]
    found = align([(word + "s", word.translate(str.maketrans("ptk", "fθh"))) for word in words])
    assert all(
        {(i, i) for i in range(4)} <= links <= {(0, 0), (1, 1), (2, 2), (3, 3), (4, 3)}
        for links in found
    )


def test_grow_diag_final_and_on_a_worked_example():
    forward, backward = {(0, 0), (1, 1), (1, 2), (5, 5), (0, 7)}, {(0, 0), (1, 1), (0, 1), (2, 3)}
    # (1, 2) and (2, 3) grow from neighbours, (5, 5) joins two free phones; the others are taken.
    assert grow_diag_final_and(forward, backward) == {(0, 0), (1, 1), (1, 2), (2, 3), (5, 5)}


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
    assert sorted(spans(6, 7, links)) == expected


def test_phrase_scores_on_a_worked_example():
    table = phrase_table(
        [("ab", "xy"), ("a", "x"), ("a", "z")], [{(0, 0), (1, 1)}, {(0, 0)}, {(0, 0)}]
    )
    third = pytest.approx(math.log(2 / 3), abs=1e-3)
    assert dict(table["a"])["x"] == [third, 0, third, 0, 0.5, 1, 1]
    assert table["ab"] == [("xy", [0, 0, third, 0, 1, 1, 2])]


@given(st.text("patx", min_size=1, max_size=4))
def test_decoder_equals_brute_force(source):
    model = LanguageModel(count_trigrams(target for _, target in PAIRS))
    decoder = PhraseDecoder(phrase_table(PAIRS, align(PAIRS)), model, FIRST_WEIGHTS)

    def derivations(rest):
        if not rest:
            yield 0, ""
        for size in range(1, len(rest) + 1):
            for (gain, phrase, _), (score, text) in itertools.product(
                decoder.options(rest[:size]), derivations(rest[size:])
            ):
                yield gain + score, phrase + text

    best = {
        text: score + FIRST_WEIGHTS[-1] * model.extend(START, text + END)
        for score, text in sorted(derivations(source))
    }
    found = decoder(source, 2000)
    assert len(found) == len(best)
    assert {candidate.word: candidate.score for candidate in found} == pytest.approx(best)
    assert [np.dot(FIRST_WEIGHTS, c.features) for c in found] == pytest.approx(
        [c.score for c in found]
    )
    assert decoder(source, 10)[0].score == pytest.approx(max(best.values()))


@pytest.mark.skipif(not native.is_built(), reason="no kernels are built")
@given(
    st.lists(st.tuples(*[st.text("abcde", min_size=1, max_size=9)] * 2), min_size=1, max_size=30),
    st.lists(st.text("abcx", min_size=1, max_size=8), max_size=4),
    st.integers(0, 10**6),
    st.integers(1, 30),
)
def test_the_native_table_and_decoder_equal_the_python_ones(pairs, words, seed, beam):
    table, phrases = phrase_table(pairs, align(pairs)), native.phrases_of(pairs)
    assert phrases.table() == table
    weights = np.random.default_rng(seed).normal(FIRST_WEIGHTS, 0.5).tolist()
    trigrams = count_trigrams(target for _, target in pairs)
    decoder = PhraseDecoder(table, LanguageModel(trigrams), weights)
    for word, found in zip(
        words, native.decode(phrases, trigrams, weights, words, beam), strict=True
    ):
        expected = decoder(word, beam)
        assert [c.score for c in found] == pytest.approx([c.score for c in expected])
        assert [np.dot(weights, c.features) for c in found] == pytest.approx(
            [c.score for c in found]
        )
        clear = {c.word for c in expected if c.score > expected[-1].score + 1e-9}
        assert clear <= {c.word for c in found}


@given(st.integers(0, 10**6))
def test_line_search_equals_a_fine_grid(seed):
    rng = np.random.default_rng(seed)

    def pool():
        words = ["".join(rng.choice(list("ab"), 5)) for _ in range(6)]
        return np.column_stack([rng.normal(size=6), rng.integers(-3, 4, 6)]), np.array(
            [mert.statistics(w, ["abbab"]) for w in words]
        )

    pools, weights = [pool() for _ in range(4)], np.array([1.0, 0.1])

    def bleu_at(step):
        return mert.smooth_bleu(
            sum(
                counts[np.argmax(features @ (weights + np.array([0, step])))]
                for features, counts in pools
            )
        )

    step, bleu = mert.line_search(pools, weights, 1)
    assert bleu == pytest.approx(bleu_at(step))
    assert bleu >= max(map(bleu_at, np.linspace(-0.499, 0.499, 101))) - 1e-5


def test_mert_mends_bad_weights():
    table = {"a": [("x", [-1, 0, 0, 0, 0, 1, 1]), ("yy", [-1.1, 0, 0, 0, 0, 1, 2])]}
    model, first = LanguageModel(count_trigrams(["xxxx", "yyyyyyyy"])), [1, 0, 0, 0, 0, 0, 0, 0]

    def decode(weights):
        return [PhraseDecoder(table, model, weights)("aaa", 20)]

    assert decode(first)[0][0].word == "xxx"
    assert decode(mert.tune(decode, [["yyyyyy"]], first))[0][0].word == "yyyyyy"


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
