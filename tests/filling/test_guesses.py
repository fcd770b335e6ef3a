from types import SimpleNamespace

from jaxcog.config import load_config
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.filling.guesses import _beams
from jaxcog.predicting.system import System


def test_hopeless_candidates_are_kept_but_neither_scored_nor_lifted():
    logprobs = {"": -0.1, "a": -1.0, "b": -4.5, "c": -5.5}
    lists = [[Hypothesis(tuple(word), value) for word, value in logprobs.items()], []]
    system = System(load_config("fill"), SimpleNamespace(search=lambda *_: [lists]), None)
    counted = {("a",): -9.0, ("b",): -2.0}  # asking about any other word fails

    def scorer(_, candidates):
        return [[[counted[word] for word, _ in hypotheses] for hypotheses in candidates[0]]]

    full, empty = _beams(system, [(0.4, scorer)], [Query({"x": ("a",)}, "y")] * 2)

    assert full.words == [("a",), ("b",), ("c",)]
    assert full.scores.tolist() == [[-1, -9], [-4.5, -2], [-5.5, -9]]
    assert (empty.words, empty.scores.shape) == ([], (0, 2))
