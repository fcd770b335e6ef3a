"""Runs as each format version stored them. These folders are never written again."""

import shutil
from pathlib import Path

import pytest

import jaxcog
from jaxcog.config import earlier_config
from jaxcog.engine.train.trainer import Trainer
from jaxcog.jobs.request import resolve
from jaxcog.runs.folder import FORMAT, write_json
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


def test_a_run_that_a_release_left_in_mid_epoch_ends_as_it_would_have(tmp_path, monkeypatch):
    saved = SAVED / "interrupted-1"  # with the history of the same run, unbroken
    out = shutil.copytree(saved / "run", tmp_path / "run")
    restored, restore = [], Trainer.restore
    monkeypatch.setattr(Trainer, "restore", lambda *given: restored.append(restore(*given)))
    run = jaxcog.train(out=out, resume=True, progress=False)
    found, expected = (
        [float(row["loss"]) for row in rows(own / "history.tsv")] for own in (run.path, saved)
    )
    assert found == pytest.approx(expected, abs=1e-3)
    assert len(restored) == 1


def test_a_run_that_began_with_an_earlier_preset_resumes_with_that_preset_named(table, tmp_path):
    request = resolve(table, tmp_path / "run", earlier_config("best"), False, {"hidden": 16})
    request.folder.start(request.config, request.corpus, request.name, 1)
    with pytest.raises(jaxcog.JaxcogError, match="other settings"):
        resolve(table, tmp_path / "run", "best", True, {"hidden": 16})
    manifest = request.folder.manifest()
    del manifest["config"]["scaled"]  # as the first release wrote it
    write_json(tmp_path / "run" / "run.json", manifest)
    config = resolve(table, tmp_path / "run", "best", True, {"hidden": 16}).config
    assert (config.updates, config.dropout, config.reverse) == (2000, 0.05, 0.5)
