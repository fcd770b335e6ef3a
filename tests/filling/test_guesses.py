from types import SimpleNamespace

from jaxcog.config import load_config
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.filling.guesses import _beams


def test_hopeless_candidates_are_kept_but_neither_scored_nor_lifted():
    logprobs = {"": -0.1, "a": -1.0, "b": -4.5, "c": -5.5}
    lists = [[Hypothesis(tuple(word), value) for word, value in logprobs.items()], []]
    guesser = SimpleNamespace(
        config=load_config("fill"), predictor=SimpleNamespace(predict=lambda *_: [lists])
    )
    counted = {("a",): -9.0, ("b",): -2.0}  # asking about any other word fails
    regularity = SimpleNamespace(logprobs=lambda _, __, words: [counted[word] for word in words])

    full, empty = _beams(guesser, regularity, [Query({"x": ("a",)}, "y")] * 2)

    assert full.words == [("a",), ("b",), ("c",)]
    assert full.scores.tolist() == [[-1.0, 0.0, -9.0], [-4.5, 0.0, -2.0], [-5.5, 0.0, -9.0]]
    assert (empty.words, empty.scores.shape) == ([], (0, 3))
