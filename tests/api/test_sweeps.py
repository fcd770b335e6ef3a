"""Sweeps of one's own options, of listed and of random points, and those that drop points."""

import json
import runpy

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jaxcog
from jaxcog import Config, JaxcogError
from jaxcog.config import PRESETS
from jaxcog.jobs.programs import programs
from jaxcog.jobs.search import choose_points
from jaxcog.jobs.sweeps import plan_sweep
from jaxcog.metrics.summary import seed_means
from jaxcog.models import RecurrentModel
from tests.support import SMALL, flags, rows


class Tempered(RecurrentModel):
    """Its options bear on the first weights, on training and on decoding."""

    def __init__(self, config, vocabulary, rngs):
        super().__init__(config, vocabulary, rngs)
        self.heat, self.width = config.option("heat", 1.0), config.option("width", 1)
        self.decoder.output.weight[...] *= self.heat
        self.is_gated = config.option("gate", 0.0) > 0 or None
        self.raw = float(config.given_options.get("raw", 0))

    def step(self, *given):
        state, logits = super().step(*given)
        return state, logits / self.heat

    def sequence(self, *given):
        return super().sequence(*given) / self.heat

    def side_loss(self, source, memory):
        return {"size": (memory.summary**2).mean(-1), "one": jnp.ones(len(memory.summary))}


@pytest.mark.slow
def test_an_option_varies_in_one_program_only_if_the_code_can_take_it_so(
    table, tmp_path, monkeypatch
):
    vary = {f"options.{name}": [1, 2] for name in ("heat", "width", "gate", "raw")}
    given = {"architecture": Tempered, "options": "kept=1"}
    monkeypatch.setattr("jaxcog.jobs.job.refuse_unread", lambda *_: None)  # of `kept`
    sweep = plan_sweep(table, tmp_path, None, False, given, vary=vary, listed=(), random=0, drop=0)
    groups = [[job.config for job in group] for _, group in programs(sweep.jobs)]
    assert [[c.option("heat", 0.0) for c in group] for group in groups] == [[1, 2]] * 8
    assert {c.option("kept", 0) for group in groups for c in group} == {1}


def test_a_point_with_a_varied_option_equals_its_run_alone(table, tmp_path):
    given = SMALL | {"architecture": Tempered, "seeds": 1, "epochs": 2, "progress": False}
    points = jaxcog.sweep(table, vary={"options.heat": [0.5, 2.0]}, out=tmp_path / "all", **given)
    hot = jaxcog.load(tmp_path / "all/points/2", architecture=Tempered)
    alone = jaxcog.train(table, options={"heat": 2.0}, out=tmp_path / "alone", **given)
    assert {point.settings["options.heat"] for point in points} == {0.5, 2.0}
    np.testing.assert_allclose(*([row[4:] for row in r.history] for r in (hot, alone)), rtol=0.02)
    assert np.median(np.subtract(*([p.logprob for p in r.predictions] for r in (hot, alone)))) == (
        pytest.approx(0, abs=1e-3)
    )
    assert hot.history != jaxcog.load(tmp_path / "all/points/1").history
    # The family's words have 4 or 6 phones, and an end mark.
    assert all(1 / 7 < row.one_loss < 1 / 5 and row.size_loss > 0 for row in hot.history)
    with pytest.raises(JaxcogError, match="not jaxcog's"):
        jaxcog.load(hot).predict("p a", "L0")


def test_random_points_lie_in_their_ranges_and_are_the_same_each_time():
    vary = {
        "learning_rate": "log:1e-4..1e-1",
        "hidden": ["8..10"],
        "dropout": stats.uniform(0.2, 0.1),
        "options.beta": np.array([0.5, 2]),
    }
    values, points = choose_points(Config(), vary, (), 200)
    assert (values, points) == choose_points(Config(), vary, (), 200)
    assert (set(values["hidden"]), set(values["options.beta"])) == ({8, 9, 10}, {0.5, 2})
    assert 0.2 <= min(values["dropout"]) < max(values["dropout"]) <= 0.3
    rates = np.log10([point["learning_rate"] for point in points])
    assert stats.kstest(rates, stats.uniform(-4, 3).cdf).pvalue > 0.01


@pytest.mark.parametrize(
    ("vary", "listed", "random", "message"),
    [
        ({"dropout": "0..0.5"}, (), 0, "--random"),
        ({"dropout": "0.5..0.1"}, (), 2, "no range"),
        ({"dropout": [0.1]}, [{"dropout": 0.2}], 0, "set by a point"),
        ({}, [{"folds": 2}], 0, "cannot vary"),
        ({"loss": [lambda w: 1, lambda w: 2]}, (), 0, "name of its own"),
    ],
)
def test_wrong_points_name_the_cause(vary, listed, random, message):
    with pytest.raises(JaxcogError, match=message):
        choose_points(Config(), vary, listed, random)


def test_a_listed_sweep_drops_its_worst_point_and_keeps_the_other_as_if_alone(
    run, table, tmp_path, cli
):
    out, points = tmp_path / "sweep", ("--point", "learning_rate=0, clip=1", "--point", "clip=5")
    command = "sweep", table, "--out", out, *points, "--drop", 0.5, *flags(**SMALL)
    assert "were dropped" in cli(*command)[1]
    assert [row["run"] for row in rows(out / "sweep.tsv")] == ["points/2", "trials/1"]
    assert jaxcog.load(out / "points/2").scores == run.scores
    assert max(row.epoch for row in jaxcog.load(out / "trials/1").history) == SMALL["epochs"] // 4
    assert "Training" not in cli(*command, "--resume")[2]
    merged = jaxcog.merge(out, out, out=tmp_path / "merged")
    assert [(p.settings["learning_rate"], p.is_dropped) for p in merged] == [
        (0.03, False),
        (0, True),
    ]


def test_a_dropped_point_resumes_with_the_data_and_settings_of_its_trial(table, tmp_path):
    asked = {"out": tmp_path, "vary": {"beam": [1, 5]}, "drop": 0.5, "progress": False}
    before = jaxcog.sweep(table, setup="smt", seeds=1, languages="L0,L1", **asked)
    for worst in (point.path.name for point in before if point.is_dropped):
        sweep = plan_sweep(None, tmp_path, None, True, {}, asked["vary"], [], 0, 0.5)
        config = sweep.jobs[int(worst) - 1].config
        assert config.replace(beam=1) == jaxcog.load(before[0]).config.replace(beam=1)
    after = jaxcog.sweep(resume=True, **asked)
    assert [(p.path, p.dev) for p in after] == [(p.path, p.dev) for p in before]
    assert after[1].is_dropped


def test_points_are_tested_against_the_best_word_for_word(table, tmp_path, cli):
    given = {key: value for key, value in SMALL.items() if key != "learning_rate"}
    vary, out = {"learning_rate": [0.002, 0.03, 0.0301]}, tmp_path / "sweep"

    def stop_the_first(end):
        return end.run.name == "1" and end.epoch == 3

    best, twin, slow = jaxcog.sweep(
        table, vary=vary, out=out, metric="accuracy", callbacks=stop_the_first, **given
    )
    expected = seed_means(jaxcog.load(best).scores, "dev", "accuracy").values()
    assert best.low == best.dev == best.high == pytest.approx(np.mean(list(expected)))
    assert twin.low <= best.dev <= twin.high and slow.high < best.dev
    assert twin.high - twin.low < 10 and slow.low >= 0
    table = [(row["like_best"], row["stopped_seeds"]) for row in rows(out / "sweep.tsv")]
    assert table == [("yes", ""), ("yes", ""), ("no", "0, 1")]
    assert (jaxcog.load(slow).stopped, jaxcog.load(best).stopped) == ({0: 3, 1: 3}, {})
    found = jaxcog.compare(out)
    assert (found.metric, found.systems[2]) == ("accuracy", "learning_rate=0.002")
    assert "learning_rate=0.002: A callback stopped" in cli("compare", out)[1]
    (out / "sweep.tsv").unlink()
    assert "no finished sweep" in cli("compare", out)[2]


@pytest.mark.parametrize(
    "vary",
    [
        {"dropout": "0..0.5", "hidden": [8, 16]},
        {"hidden": range(1, 31), "embedding": range(1, 31)},  # from 1% of it, it is drawn otherwise
        {"hidden": range(1, 11)},
    ],
)
@pytest.mark.parametrize("listed", [(), [{"clip": 1}, {"clip": 2}]])
def test_more_draws_keep_the_earlier_points_in_their_places(vary, listed):
    _, eight = choose_points(Config(), vary, listed, 8)
    _, ten = choose_points(Config(), vary, listed, 10, json.loads(json.dumps(eight)))
    assert ten[: len(eight)] == eight
    assert len({str(point) for point in ten}) == 10 * (len(listed) or 1)
    assert choose_points(Config(), vary, listed, 10, ten)[1] == ten


def test_a_random_sweep_grows_on_resume_and_trains_only_the_new_points(table, tmp_path, cli):
    command = "sweep", table, "--out", tmp_path, "--setup", "smt", "--seeds", 1, "--resume"
    command += "--directions", "L0>L1", "--vary"
    assert cli(*command, "beam=1..50", "--random", 2)[2].count("Training") == 2
    assert cli(*command, "beam=1..50", "--random", 3)[2].count("Training") == 1
    assert len(rows(tmp_path / "sweep.tsv")) == 3
    for other in (("beam=1..50", "--random", 2), ("beam=60..90", "--random", 4)):
        assert "Give the same points" in cli(*command, *other)[2]


def test_a_sweep_does_not_grow_by_points_with_other_settings(table, tmp_path, cli):
    command = "sweep", table, "--out", tmp_path, "--setup", "smt", "--seeds", 1, "--resume"
    command += "--directions", "L0>L1", "--vary", "beam=1..50", "--random"
    assert cli(*command, 2, "--set", "n_best=3")[0] == 0
    assert "were trained with n_best=3, and new ones" in cli(*command, 3)[2]
    assert cli(*command, 3, "--set", "n_best=3")[2].count("Training") == 1


def test_the_optuna_example_prunes_trials_and_finds_a_good_one(table, tmp_path):
    search = runpy.run_path(PRESETS.parent / "examples" / "optuna_search.py")["search"]
    given = {key: value for key, value in SMALL.items() if key != "learning_rate"}
    study = search(table, tmp_path, trials=3, **given)
    pruned = [trial for trial in study.trials if trial.state.name == "PRUNED"]
    assert pruned and study.best_trial.params["learning_rate"] > pruned[0].params["learning_rate"]
    run = jaxcog.load(tmp_path / str(pruned[0].number))
    assert max(row.epoch for row in run.history) == run.stopped[0] < SMALL["epochs"]
