import itertools
import math
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.family import family
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.reasons import reason_for
from jaxcog.comparative.reflexes import lattice
from jaxcog.comparative.reflexes.classifier import reflex_columns
from jaxcog.config import load_config
from jaxcog.data.corpus import Form
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesses import guesses
from jaxcog.filling.retention import retention
from jaxcog.predicting.system import System


def test_hopeless_candidates_are_kept_but_neither_scored_nor_lifted():
    logprobs = {"a": -1.0, "b": -4.5, "c": -5.5}
    lists = [[Hypothesis(tuple(word), value) for word, value in logprobs.items()], []]
    system = System(load_config("fill"), SimpleNamespace(search=lambda *_: [lists]), None)
    counted = {("a",): -9.0, ("b",): -2.0}  # asking about any other word fails

    def scorer(_, candidates):
        return [[[counted[word] for word, _ in hypotheses] for hypotheses in candidates[0]]]

    scored = system.scored([[Query({"x": ("a",)}, "y")] * 2], [(0.7, scorer)])
    assert scored.scores == [[[(-9,), (-2,), (-9,)], []]]


@pytest.mark.parametrize(
    ("settings", "first"),
    [({}, "xyz"), ({"consensus": True}, "aab"), ({"smt_share": 0.5}, "new")],
)
def test_fill_ranks_as_predict_does(settings, first, monkeypatch):
    chances = {"xyz": 0.3, "aab": 0.25, "aaa": 0.2, "abb": 0.2}
    found = [Hypothesis(tuple(word), math.log(chance)) for word, chance in chances.items()]
    system = System(load_config(**settings), SimpleNamespace(search=lambda *_: [[found]]), None)
    monkeypatch.setattr(System, "_by_smt", lambda *_: [[[Hypothesis(tuple("new"), 0.0)]]])
    monkeypatch.setattr("jaxcog.filling.guesses.scorers_of", lambda *_: [])
    queries = [Query({"x": ("a",)}, "y")]
    filled = [form for form, _ in guesses(system, None, queries, None)[0]]
    assert filled == [" ".join(word) for word, _ in system.predict([queries], 10)[0][0]]
    assert filled[0] == " ".join(first)


@given(
    st.lists(
        st.dictionaries(st.sampled_from(["", "a", "b", "ab"]), st.floats(0.6, 1), min_size=4),
        max_size=3,
    )
)
def test_the_columns_chance_of_a_word_sums_its_ways_through_them(columns):
    columns = [{tuple(text): chance for text, chance in one.items()} for one in columns]
    words = defaultdict(float)
    for way in itertools.product(*map(dict.items, columns)):
        words[sum((phones for phones, _ in way), ())] += math.prod(chance for _, chance in way)
    for word, chance in words.items():
        assert math.log(chance) - 1e-9 <= lattice.logprob(columns, word) < math.log(chance) + 0.1


def test_the_columns_predict_a_change_in_its_context():
    words = ["".join(own) for own in itertools.product("ptk", "ai", "ptk", "aiu")]
    sets = [{"A": tuple(word), "B": (*word.replace("ti", "si"), "n")} for word in words]
    asked = [Query({"A": one["A"]}, "B") for one in sets[::5]]
    for one, columns in zip(
        sets[::5], reflex_columns([s for i, s in enumerate(sets) if i % 5], asked)
    ):
        assert sum((max(column, key=column.get) for column in columns), ()) == one["B"]


def test_a_root_is_likelier_kept_where_a_near_relative_has_it():
    rng, groups = np.random.default_rng(0), {"A1": "A", "A2": "A", "B1": "B", "B2": "B", "B3": "B"}
    forms = [
        Form(name, ("a",), f"{concept} {name if rng.random() < 0.1 else group}", str(concept))
        for concept in range(150)
        for name, group in groups.items()
    ]
    forms += [Form(name, ("a",), f"new {group}", "new") for name, group in [*groups.items()][1:]]
    near, far = retention(forms, [Gap(f"new {group}", "new", "A1", {}) for group in "AB"])
    assert near == pytest.approx(0.85, abs=0.12) and far < 0.05


def test_the_least_sure_phone_is_where_the_rivals_differ():
    evidence = Evidence(family(2, 30))
    word, rivals = tuple("pata"), {tuple("pada"): 0.3, tuple("bata"): 0.1, tuple("pata"): 0.5}
    assert reason_for(evidence, {"L0": word}, "L1", word, rivals).least_sure == 2
