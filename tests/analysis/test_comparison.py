import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxcog
from jaxcog.analysis.comparison import compare_paired
from jaxcog.data.corpus import Direction
from jaxcog.metrics.bleu import bleu
from jaxcog.metrics.scores import word_statistics
from jaxcog.metrics.significance import GRID, holm, leads_by_set, permutation_p
from jaxcog.metrics.summary import seed_means
from jaxcog.predicting.paired import pair_statistics

GOLD = tuple("abcdef")
# The statistics of a word with 0 to 3 phones wrong.
OUTCOMES = [tuple("abcdef"), tuple("abcdex"), tuple("xbcdex"), tuple("xbxdex")]


def simulate(rng, edge):
    """Two systems. A set's luck with a system is the same in every seed and direction."""
    outcomes = word_statistics(OUTCOMES, [[GOLD]] * 4)
    luck = rng.normal(size=(2, 150)) + np.array([[edge], [0]])
    keys = [
        (cognate_set, seed, Direction("a", str(direction)))
        for seed in range(4)
        for cognate_set in rng.choice(150, 50, replace=False)
        for direction, share in enumerate((1, 1, 0.5, 0.5, 0.2, 0.1))
        if cognate_set < 150 * share
    ]
    noisy = luck[:, [key[0] for key in keys]] + rng.normal(0, 0.3, (2, len(keys)))
    paired = pair_statistics(keys, outcomes[np.digitize(-noisy, [-0.5, 0, 0.5])], "bleu")
    found = compare_paired(["a", "b"], paired, "bleu")
    *directions, mean = (difference.p <= 0.05 for difference in found)
    return mean, any(directions)


def test_equal_systems_rarely_differ_and_unequal_ones_do():
    rng = np.random.default_rng(0)
    mean, any_direction = np.mean([simulate(rng, edge=0) for _ in range(300)], 0)
    assert 0.02 < mean < 0.085
    assert any_direction < 0.085
    assert np.mean([simulate(rng, edge=0.7) for _ in range(20)]) > 0.85


def test_holm_on_a_worked_example():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


@pytest.mark.parametrize("metric", ["bleu", "accuracy", "edit_distance"])
def test_compare_agrees_with_the_scores_and_has_a_floor(run, smt, cli, metric):
    found = json.loads(cli("compare", run.path, smt.path, "--json", "--metric", metric)[1])
    for own in (run, smt):
        expected = np.mean(list(seed_means(own.scores, "test", metric).values()))
        assert np.mean(list(found["scores"][own.config.setup].values())) == pytest.approx(
            expected, abs=1e-3
        )
    assert found["win_rates"]["smt"] == {"m-nmt+m": 100, "smt": 0, "copy": 100}
    assert "Holm" in cli("compare", run.path, smt.path)[1]


def test_compare_takes_shared_seeds_and_refuses_other_test_words(run, table, tmp_path, cli):
    def other(name, **settings):
        return jaxcog.train(
            table, out=tmp_path / name, setup="smt", directions="L0>L1", progress=False, **settings
        ).path

    assert json.loads(cli("compare", run.path, other("a", seeds="1-2"), "--json")[1])["seeds"] == [
        1
    ]
    assert "share no seed" in cli("compare", run.path, other("b", seeds="5,"))[2]
    assert "different test words" in cli("compare", run.path, other("c", seeds=1, split="pairs"))[2]


def p_of(a, b):
    """Two systems that get each word right or wrong."""
    keys = [(word, 0, Direction("a", "b")) for word in range(len(a))]
    statistics = np.stack([np.column_stack([100.0 * own, np.ones(len(own))]) for own in (a, b)])
    return pair_statistics(keys, statistics, "accuracy").test(0, 1)[1][-1]


@pytest.mark.parametrize(("wins", "losses", "words"), [(4, 0, 100), (5, 0, 5), (30, 12, 2000)])
def test_on_accuracy_the_test_is_the_exact_sign_test(wins, losses, words):
    place = np.arange(words)
    found = p_of(place < wins, (place >= wins) & (place < wins + losses))
    assert found == pytest.approx(stats.binomtest(wins, wins + losses).pvalue)


@given(st.lists(st.integers(-6, 6).filter(bool), min_size=1, max_size=10))
def test_the_p_value_counts_every_choice_of_signs(leads):
    steps = np.round(GRID * np.array(leads) / np.abs(leads).mean())
    sums = np.array(list(itertools.product((1, -1), repeat=len(leads)))) @ steps
    assert permutation_p(np.array(leads, float)) == pytest.approx(
        (abs(sums) >= abs(steps.sum())).mean()
    )


@pytest.mark.parametrize("words", [20, 2000])
@pytest.mark.parametrize("metric", ["accuracy", "bleu"])
def test_equal_systems_differ_at_most_one_time_in_twenty(words, metric):
    rng, trials = np.random.default_rng(0), 1000
    outcomes = word_statistics(OUTCOMES, [[GOLD]] * 4) if metric == "bleu" else np.eye(4)[0]
    outcomes = outcomes if metric == "bleu" else np.column_stack([outcomes, np.ones(4)])
    score = bleu if metric == "bleu" else lambda sums: sums[..., 0] / sums[..., 1]
    places = np.arange(words), np.zeros(words, int), np.zeros(words, int), score
    p = [
        permutation_p(leads_by_set(outcomes[rng.integers(4, size=(2, words))], *places)[0])
        for _ in range(trials)
    ]
    # The simulation has an error of its own.
    assert stats.binomtest(sum(np.less_equal(p, 0.05)), trials, 0.05, "greater").pvalue > 0.001


@pytest.mark.parametrize("words_of", [lambda seed: range(200), lambda seed: range(seed, 900, 4)])
def test_the_luck_of_training_is_counted_where_there_are_several_seeds(words_of):
    rng = np.random.default_rng(0)
    keys = [(word, seed, Direction("a", "b")) for seed in range(4) for word in words_of(seed)]
    words, seeds = np.array([key[:2] for key in keys]).T

    def rejections(edge, luck_of_seeds, trials):
        found = []
        for _ in range(trials):
            skill = rng.normal(0, luck_of_seeds, (2, 4))[:, seeds] + [[edge], [0]]
            is_right = skill + rng.normal(size=(2, 900))[:, words] > rng.normal(size=skill.shape)
            statistics = np.stack([100.0 * is_right, np.ones(is_right.shape)], -1)
            paired = pair_statistics(keys, statistics, "accuracy")
            found.append(compare_paired(["a", "b"], paired, "accuracy")[-1][-2:])
        return (np.array(found) <= 0.05).mean(0)

    by_words, by_both = rejections(0, 0.4, 200)
    assert by_words > 0.25 and by_both < 0.085
    assert rejections(0.8, 0.1, 20)[1] > 0.9
