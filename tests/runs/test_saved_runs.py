"""Runs as each format version stored them. These folders are never written again."""

import json
import shutil
from pathlib import Path

import pytest

import jaxcog
from jaxcog.config import load_config
from jaxcog.engine.train.trainer import Trainer
from jaxcog.runs.migrate import FORMAT, SETTINGS_ADDED_LATER, manifest
from tests.support import rows

SAVED = Path(__file__).parent / "saved"


def test_the_current_format_has_saved_runs():
    assert (SAVED / f"format-{FORMAT}").is_dir()


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("format-*/*")), ids=lambda path: f"{path.parent.name}-{path.name}"
)
def test_saved_run_opens_whole_and_predicts_what_it_did(path, tmp_path):
    run = jaxcog.train(out=shutil.copytree(path, tmp_path / "run"), resume=True, progress=False)
    stored = [
        row for row in rows(path / "predictions.tsv") if (row["source"], row["rank"]) == ("L0", "1")
    ]
    found = run.predict([row["input"] for row in stored], "L0", "L1")
    assert [p.prediction for p in found] == [row["prediction"] for row in stored]
    assert [p.logprob for p in found] == pytest.approx(
        [float(row["logprob"]) for row in stored], abs=1e-3
    )
    assert [s.bleu for s in run.evaluate()] == pytest.approx([s.bleu for s in run.scores], abs=1e-3)


@pytest.mark.parametrize("saved", sorted(SAVED.glob("interrupted-*")), ids=lambda path: path.name)
def test_a_run_that_a_release_left_unfinished_ends_as_it_would_have(saved, tmp_path, monkeypatch):
    """Each folder also has the history of the same run, unbroken.

    `interrupted-1` drew its blocks in another order than today's, so it only ends near that.
    """
    out = shutil.copytree(saved / "run", tmp_path / "run")
    restored, restore = [], Trainer.restore
    monkeypatch.setattr(Trainer, "restore", lambda *given: restored.append(restore(*given)))
    run = jaxcog.train(out=out, resume=True, progress=False)
    found, expected = (
        [float(row["loss"]) for row in rows(path / "history.tsv")] for path in (run.path, saved)
    )
    assert found == pytest.approx(expected, abs=1e-2 if saved.name == "interrupted-1" else 1e-3)
    assert len(restored) == 1


def test_every_setting_is_in_the_oldest_run_or_has_the_value_of_that_day(monkeypatch):
    path = SAVED / "format-1" / "m-nmt"
    stored = json.loads((path / "run.json").read_text())["config"]
    assert {*stored, *SETTINGS_ADDED_LATER} == jaxcog.Config().to_dict().keys()
    defaults = jaxcog.Config.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "smt_weight", 0.7)
    assert (jaxcog.Config().smt_weight, jaxcog.load(path).config.smt_weight) == (0.7, 0)


def test_a_renamed_score_keeps_its_stored_values():
    path = SAVED / "format-1" / "smt"
    stored = [float(row["bleu_nbest"]) for row in rows(path / "scores.tsv")]
    assert [score.swapped_bleu_nbest for score in jaxcog.load(path).scores] == stored


def test_a_config_that_names_kernels_opens(tmp_path):
    (tmp_path / "old.toml").write_text('kernels = "reference"\nhidden = 7')
    assert load_config(tmp_path / "old.toml").hidden == 7


@pytest.mark.parametrize(("version", "margin"), [(2, 6), (FORMAT, 0)])
def test_a_run_that_fill_kept_reranks_as_it_did(version, margin):
    stored = json.loads((SAVED / "format-2" / "best" / "run.json").read_text())
    stored["config"] |= {"sources": "all", "test_share": 0.0, "rerank_margin": 0.0}
    found = manifest(stored | {"format_version": version}, SAVED)
    assert found["config"]["rerank_margin"] == margin


def test_a_setting_for_images_that_came_later_leaves_a_run_without_any_as_a_new_one():
    assert jaxcog.load(SAVED / "format-1" / "m-nmt").config.image_norm == jaxcog.Config().image_norm
