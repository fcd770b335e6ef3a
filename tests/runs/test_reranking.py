import math
from types import SimpleNamespace

import pytest

import jaxcog
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.predicting.system import System, by_consensus
from jaxcog.smt.predictor import _pooled
from jaxcog.smt.system import PhraseSystem
from tests.support import SMALL


def listed(**chances):
    return [Hypothesis(tuple(word), math.log(chance)) for word, chance in chances.items()]


def chances(hypotheses):
    return {"".join(word): round(math.exp(logprob), 6) for word, logprob in hypotheses}


def test_consensus_prefers_the_word_near_most_others():
    found = by_consensus(listed(xyz=0.3, pat=0.25, pad=0.2, bat=0.2))
    assert list(chances(found)) == ["pat", "pad", "bat", "xyz"]


def test_pooling_takes_each_word_s_mean_probability():
    found = _pooled([listed(a=0.6, b=0.4), listed(b=0.8, c=0.2)])
    assert list(chances(found).items()) == [("b", 0.6), ("a", 0.3), ("c", 0.1)]


@pytest.mark.parametrize(("has_reverse", "expected"), [(True, (0.2, 0.6)), (False, (0.6, 0.2))])
def test_reverse_reranking_is_bayes_rule(has_reverse, expected):
    def logprobs(asked):
        assert all(query.target == "es" and answer == ("s",) for query, answer in asked[0])
        return [[math.log({"a": 0.1, "b": 0.9}[q.cognates["it"][0]]) for q, _ in asked[0]]]

    queries, found = [[Query({"es": ("s",)}, "it")]], [[listed(a=0.6, b=0.2)]]
    learnt = [("es", "it"), ("it", "es")] if has_reverse else [("es", "it")]
    predictor = SimpleNamespace(directions=[learnt], search=lambda *_: found, logprobs=logprobs)
    ((found,),) = System(jaxcog.Config(reverse=1), predictor, None).predict(queries, 2)
    assert chances(found) == dict(zip("ab", expected))
    assert found[0].logprob > found[1].logprob


def test_an_smt_weight_multiplies_the_two_systems_probabilities_for_a_word_with_one_cognate(run):
    source, target = next(d for d in run.system((0,)).predictor.directions[0] if not d.is_diagonal)
    pairs = [
        (tuple(row.input.split()), tuple(row.gold.split()))
        for row in run.split
        if (row.seed, row.source, row.target, row.split) == (0, source, target, "train")
    ]
    word = pairs[0][0]
    asked = [[Query({source: word}, target), Query({source: word, target: word}, target)]]
    ours, of_two = run.system((0,)).predict(asked, run.config.beam)[0]
    theirs = PhraseSystem.train(pairs).predict([word], run.config.beam)[0]
    odds = {w: math.exp(x + 0.5 * max(dict(theirs).get(w, -4), -4)) for w, x in ours}
    scale = sum(math.exp(x) for _, x in ours) / sum(odds.values())
    assert len({round(odds[w] / math.exp(x), 4) for w, x in ours}) > 1

    found = jaxcog.load(run.path, smt_weight=0.5).system((0,)).predict(asked, run.config.beam)[0]
    assert [w for w, _ in found[0]] == sorted(odds, key=odds.get, reverse=True)
    assert {w: math.exp(x) / scale for w, x in found[0]} == pytest.approx(odds)
    assert dict(found[1]) == pytest.approx(dict(of_two))


def test_a_run_with_an_smt_weight_scores_again_as_it_did_after_training(table, tmp_path):
    trained = jaxcog.train(table, out=tmp_path / "run", progress=False, **SMALL, smt_weight=0.5)
    again, alone = (jaxcog.load(trained.path, smt_weight=w).evaluate() for w in (0.5, 0))
    stored = pytest.approx([score.bleu for score in trained.scores], abs=0.01)
    assert [score.bleu for score in again] == stored != [score.bleu for score in alone]


def test_only_a_words_near_rivals_are_scored_and_the_rest_keep_their_order():
    def logprobs(asked):
        return [[{"a": -3.0, "b": -1.0}[q.cognates["it"][0]] for q, _ in asked[0]]]

    found = [[listed(x=0.9, y=0.1), listed(a=0.5, b=0.3, c=0.1, d=0.05)]]
    predictor = SimpleNamespace(
        directions=[[("es", "it"), ("it", "es")]], search=lambda *_: found, logprobs=logprobs
    )
    system = System(jaxcog.Config(reverse=0.5, rerank_margin=2), predictor, None)
    ((alone, rivals),) = system.predict([[Query({"es": ("s",)}, "it")] * 2], 4)
    assert chances(alone) == {"x": 0.9, "y": 0.1}
    odds = {"b": 0.3 * math.e, "a": 0.5, "c": 0.1, "d": 0.05}
    assert list(chances(rivals)) == list(odds)
    expected = {word: 0.95 * value / sum(odds.values()) for word, value in odds.items()}
    assert chances(rivals) == pytest.approx(expected, abs=1e-6)
