import math
from contextlib import nullcontext

import pytest

from jaxcog import Config, JaxcogWarning
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.engine.decode.reverse import reranked, reverse_logprobs
from jaxcog.metrics.n_best import by_consensus, pooled


def listed(**chances):
    return [Hypothesis(tuple(word), math.log(chance)) for word, chance in chances.items()]


def chances(hypotheses):
    return {"".join(word): round(math.exp(logprob), 6) for word, logprob in hypotheses}


def test_consensus_prefers_the_word_near_most_others():
    found = by_consensus(listed(xyz=0.3, pat=0.25, pad=0.2, bat=0.2))
    assert list(chances(found)) == ["pat", "pad", "bat", "xyz"]


def test_pooling_takes_each_word_s_mean_probability():
    found = pooled([listed(a=0.6, b=0.4), listed(b=0.8, c=0.2)])
    assert list(chances(found).items()) == [("b", 0.6), ("a", 0.3), ("c", 0.1)]


@pytest.mark.parametrize(("has_reverse", "expected"), [(True, (0.2, 0.6)), (False, (0.6, 0.2))])
def test_reverse_reranking_is_bayes_rule(has_reverse, expected):
    def logprobs(asked):
        assert all(query.target == "es" and answer == ("s",) for query, answer in asked[0])
        return [[math.log({"a": 0.1, "b": 0.9}[q.cognates["it"][0]]) for q, _ in asked[0]]]

    queries, found = [[Query({"es": ("s",)}, "it")]], [[listed(a=0.6, b=0.2)]]
    with nullcontext() if has_reverse else pytest.warns(JaxcogWarning, match="does nothing"):
        scores = reverse_logprobs(queries, found, lambda *_: has_reverse, logprobs)
    found = reranked(found[0][0], scores[0][0], Config(reverse=1))
    assert chances(found) == dict(zip("ab", expected))
    assert found[0].logprob > found[1].logprob
