from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxcog
from benchmarks.family import family
from jaxcog import Config
from jaxcog.data.corpus import Corpus, Direction, Form
from jaxcog.data.selection import selecting_metric, trained_corpus
from jaxcog.data.splits import Splitter
from tests.support import read


def word_pairs(split, part):
    forms = split.corpus.forms
    between = (direction for direction in split.parts if not direction.is_diagonal)
    return {
        frozenset((forms[s][:2], forms[t][:2])) for d in between for s, t in split.pairs(d, part)
    }


def assert_no_leak(split):
    train, dev, test = (word_pairs(split, part) for part in ("train", "dev", "test"))
    assert not (test & train or dev & train or dev & test)
    sets = [
        {split.corpus.forms[s].set for d in split.parts for s, _ in split.pairs(d, p)}
        for p in ("train", "test")
    ]
    assert not sets[0] & sets[1]
    learnt = split.training_corpus()
    listed = {frozenset((learnt.forms[s][:2], learnt.forms[t][:2])) for s, t, _ in learnt.listed}
    assert listed == train and {form[:2] for form in learnt.forms} == set().union(*train)


@given(st.lists(st.tuples(*[st.integers(0, 9)] * 3), min_size=2, max_size=60), st.integers(0, 99))
def test_no_test_pair_is_in_training_either_way_round(rows, seed):
    forms = [
        Form(name, (str(word),), str(i))
        for i, row in enumerate(rows)
        for name, word in zip("ABC", row)
    ]
    assert_no_leak(
        Splitter(Corpus(tuple("ABC"), tuple(forms)), Config(dev_share=0.2, test_share=0.2))(seed)
    )


def test_small_directions_get_their_share_and_each_seed_its_own_split():
    corpus = trained_corpus(read(None), Config())
    splitter = Splitter(corpus, Config())
    assert (len(corpus.directions), len(corpus.pairs(Direction("oc", "rup")))) == (81, 95)
    for seed in range(3):
        split = splitter(seed)
        assert_no_leak(split)
        shares = [
            len(split.pairs(d, part)) / len(corpus.pairs(d))
            for d in corpus.directions
            for part in ("dev", "test")
        ]
        assert 0.04 < min(shares) < max(shares) < 0.12
    assert (
        word_pairs(splitter(0), "test")
        == word_pairs(splitter(0), "test")
        != word_pairs(splitter(1), "test")
    )


def test_pairs_split_reveals_most_test_pairs_and_the_others_none():
    corpus = read(None, languages="es,fr", ancestor="")
    by_pairs, direction = Splitter(corpus, Config(split="pairs"))(0), Direction("es", "fr")
    assert len(by_pairs.pairs(direction, "test")) == round(len(corpus.pairs(direction)) * 0.075)
    found = jaxcog.inspect(corpus).details["revealed"]
    assert found["pairs"] == pytest.approx({"pairs": 0.85, "inputs": 0, "targets": 0.85}, abs=0.05)
    assert found["sets"]["pairs"] == found["mirrored"]["pairs"] == 0


def test_tone_language_sets_stay_small_and_are_judged_by_edit_distance():
    corpus = family(6, 600, syllables=(1, 1))  # so short that most words are in several sets
    tones = np.random.default_rng(0).choice(["⁵⁵", "³¹", "³³"], 601).tolist()
    forms = (form._replace(phones=(*form.phones, tones[int(form.set)])) for form in corpus.forms)
    corpus = replace(corpus, forms=tuple(forms))
    split = Splitter(corpus, Config())(0)
    assert_no_leak(split)
    assert 0.05 < len(word_pairs(split, "test")) / len(word_pairs(split, "train")) < 0.13
    assert selecting_metric(corpus, Config()) == "edit_distance"


@pytest.mark.parametrize("folds", [0, 3])
def test_a_mirrored_split_holds_a_pair_out_both_ways_and_no_input_is_also_trained_on(folds):
    corpus = family(3, 200, coverage=0.8)
    twins = [form._replace(set=f"{form.set}b") for form in corpus.forms if int(form.set) % 5 == 0]
    corpus = replace(corpus, forms=(*corpus.forms, *twins))
    splitter, tested = Splitter(corpus, Config(split="mirrored", folds=folds)), []

    def held(split, source, target, part):
        found = split.pairs(Direction(source, target), part)
        return {(corpus.forms[s].phones, corpus.forms[t].phones) for s, t in found}

    for split in (splitter(0, fold) for fold in range(folds or 1)):
        for a, b in corpus.directions:
            test, train = held(split, a, b, "test"), held(split, a, b, "train")
            assert test == {pair[::-1] for pair in held(split, b, a, "test")}
            assert {word for word, _ in test}.isdisjoint(word for word, _ in train)
            assert len(test) / len(train) == pytest.approx(0.56 if folds else 0.09, rel=0.25)
        tested += held(split, "L0", "L1", "test")
    assert len(tested) == len(set(tested))
    assert held(splitter(0), "L0", "L1", "test") != held(splitter(1), "L0", "L1", "test")
