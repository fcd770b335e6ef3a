"""Which model `train` takes, where the user names none."""

import math

import pytest

import jaxcog
from benchmarks.family import family, write_family
from jaxcog.config import differences
from jaxcog.data.predictions import Hypothesis
from jaxcog.jobs.choice import chosen_job, prepare_chosen
from jaxcog.jobs.sweeps import plan_sweep
from jaxcog.predicting.system import pooled
from jaxcog.runs.folder import write_json
from tests.support import rows


def chosen(data, preset=None, **settings):
    return prepare_chosen(data, preset, settings, None, resume=False)


@pytest.mark.parametrize(
    ("sets", "settings", "expected"),
    [
        (100, {}, (3, 5, (0,))),
        (100, {"seeds": 2, "languages": "L0,L1"}, (3, 5, (0, 1))),
        (100, {"test_share": 0.1}, (3, 0, (0, 1, 2))),
        (400, {}, (3, 0, (0, 1, 2))),
        (2500, {}, (1, 0, (0, 1, 2))),
    ],
)
def test_the_model_and_the_folds_follow_the_data(sets, settings, expected):
    job = chosen(family(3, sets), **settings)
    config = job.config
    assert (config.members, config.folds, config.seeds) == expected
    assert config.architecture == "pointer" and f"{sets:,} cognate sets" in job.reason


@pytest.mark.parametrize("setting", [{"epochs": 30}, {"beam": 10}, {"hidden": 32}, {"members": 2}])
def test_a_setting_changes_itself_alone(setting, tmp_path):
    corpus = family(3, 100)
    plain = chosen(corpus).config
    for job in (chosen(corpus, **setting), chosen_job(corpus, None, setting)):
        assert differences(plain, job.config) == setting
    vary = {"learning_rate": [0.001, 0.002]}
    point = plan_sweep(corpus, tmp_path, None, False, setting, vary, (), 0, 0).jobs[0].config
    assert differences(plain, point) == setting | {"learning_rate": 0.001, "dev_share": 0.075}


def test_a_resumed_sweep_gives_its_new_points_the_model_that_was_chosen(tmp_path):
    def planned():
        return plan_sweep(family(3, 100), tmp_path, None, True, {}, {"beam": [2, 3]}, (), 0, 0)

    write_json(tmp_path / "sweep.json", (first := planned()).record)
    assert [job.config for job in planned().jobs] == [job.config for job in first.jobs]
    write_json(tmp_path / "sweep.json", {"vary": first.record["vary"]})  # as format 2 wrote it
    assert planned().jobs[0].config.architecture == "gru"


@pytest.mark.parametrize(
    "named", [{"setup": "m-nmt+m"}, {"preset": "default"}, {"architecture": "gru"}]
)
def test_the_bundled_job_and_a_job_that_names_its_model_keep_the_paper_s_model(named):
    for job in (chosen(family(3, 100), **named), chosen(None, languages="oc,rup")):
        assert (job.config.architecture, job.config.folds, job.reason) == ("gru", 0, "")


def test_a_begun_run_keeps_its_own_model(run, table):
    assert prepare_chosen(table, None, {}, run.path, resume=True).config == run.config


def test_pooling_mixes_the_probabilities_and_keeps_the_first_list_s_total():
    ours, theirs = (
        [Hypothesis((word,), math.log(chance)) for word, chance in own.items()]
        for own in ({"a": 0.3, "b": 0.2}, {"b": 0.5, "c": 0.5})
    )
    found = {word: math.exp(logprob) for (word,), logprob in pooled(ours, theirs, 0.4)}
    assert found == pytest.approx({"b": 0.22, "a": 0.18, "c": 0.1}) and next(iter(found)) == "b"


def test_copying_is_scored_on_the_run_s_own_test_words(smt):
    words = [
        r for r in rows(smt.path / "predictions.tsv") if (r["split"], r["rank"]) == ("test", "1")
    ]
    for score in smt.copying:
        own = [r for r in words if (int(r["seed"]), r["source"], r["target"]) == score[1:4]]
        same = sum(row["input"] == row["gold"] for row in own)
        assert (score.n, score.accuracy) == (len(own), pytest.approx(100 * same / len(own)))
    assert len(smt.copying) == 12 and smt.evaluate().copying == smt.copying


@pytest.mark.slow
def test_a_small_list_says_what_it_chose_and_beats_copying(cli, tmp_path):
    path = write_family(tmp_path / "a.tsv", family(2, 40, syllables=(2, 2)).keep(["L0", "L1"]))
    code, out, err = cli("train", path, "--out", tmp_path / "run")
    assert code == 0 and err.startswith("Chose --config best") and "5 folds" in err
    ours, copying = (float(line.split()[-1]) for line in out.splitlines()[-2:])
    assert out.splitlines()[-1].startswith("Copying") and ours < copying / 2
    assert jaxcog.report(tmp_path / "run", out=tmp_path / "a.html").exists()
