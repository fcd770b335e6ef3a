"""Runs as each format version stored them. These folders are never written again."""

import json
import shutil
from pathlib import Path

import pytest

import jaxcog
from jaxcog.engine.train.trainer import Trainer
from jaxcog.runs.migrate import FORMAT, SETTINGS_ADDED_LATER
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
    """Each folder also has the history of the same run, unbroken."""
    out = shutil.copytree(saved / "run", tmp_path / "run")
    restored, restore = [], Trainer.restore
    monkeypatch.setattr(Trainer, "restore", lambda *given: restored.append(restore(*given)))
    run = jaxcog.train(out=out, resume=True, progress=False)
    found, expected = (
        [float(row["loss"]) for row in rows(path / "history.tsv")] for path in (run.path, saved)
    )
    assert found == pytest.approx(expected, abs=1e-3)
    assert len(restored) == 1


def test_every_setting_is_in_the_oldest_run_or_has_the_value_of_that_day(monkeypatch):
    path = SAVED / "format-1" / "m-nmt"
    stored = json.loads((path / "run.json").read_text())["config"]
    assert {*stored, *SETTINGS_ADDED_LATER} == jaxcog.Config().to_dict().keys()
    defaults = jaxcog.Config.__init__.__kwdefaults__
    monkeypatch.setitem(defaults, "smt_weight", 0.7)
    assert (jaxcog.Config().smt_weight, jaxcog.load(path).config.smt_weight) == (0.7, 0)
