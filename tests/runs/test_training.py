import json
import shutil
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from sacrebleu import BLEU

import jaxcog
from benchmarks.family import family, write_family
from jaxcog import Config, JaxcogError
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.trainer import Trainer
from jaxcog.metrics.summary import seed_means
from jaxcog.runs.folder import locked
from tests.support import SMALL, flags, read, rows


def train(table, out, **settings):
    return jaxcog.train(table, out=out, progress=False, **SMALL | settings)


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_regular_sound_changes_are_learnt(run):
    assert min(seed_means(run.scores, "test", "bleu").values()) > 60
    assert len(run.scores) == 2 * 9 * 2


def test_scores_follow_from_the_predictions(run):
    lists = defaultdict(list)
    for row in rows(run.path / "predictions.tsv"):
        lists[row["seed"], row["source"], row["target"], row["split"]].append(row)
    for score in rows(run.path / "scores.tsv"):
        best = [
            r
            for r in lists[score["seed"], score["source"], score["target"], score["split"]]
            if r["rank"] == "1"
        ]
        bleu = BLEU(tokenize="none").corpus_score(
            [r["prediction"] for r in best], [[r["gold"] for r in best]]
        )
        assert (int(score["n"]), float(score["bleu"])) == (
            len(best),
            pytest.approx(bleu.score, abs=1e-3),
        )


def test_run_json_counts_real_examples(table, tmp_path):
    run = train(table, tmp_path / "run", sampling="proportional", epochs=2)
    manifest = json.loads((run.path / "run.json").read_text())
    corpus = read(table, languages="L0,L1,L2", ancestor="")
    held_out = sum(int(row["n"]) for row in rows(run.path / "scores.tsv"))
    assert manifest["timing"]["examples"] == 2 * (
        2 * sum(len(corpus.pairs(d)) for d in corpus.directions) - held_out
    )
    assert min(manifest["timing"].values()) > 0


def test_moved_run_predicts_what_it_scored_and_evaluates_alike(run, tmp_path):
    moved = jaxcog.load(shutil.copytree(run.path, tmp_path / "moved"))
    stored = [
        r
        for r in rows(run.path / "predictions.tsv")
        if (r["seed"], r["source"], r["target"]) == ("1", "L0", "L2")
    ]
    found = moved.predict([r["input"] for r in stored[::3]], "L0", "L2", n_best=3, seed=1)
    assert [p.prediction for p in found] == [r["prediction"] for r in stored]
    assert [p.logprob for p in found] == pytest.approx(
        [float(r["logprob"]) for r in stored], abs=1e-3
    )
    assert [s.bleu for s in moved.evaluate()] == pytest.approx(
        [s.bleu for s in run.scores], abs=1e-3
    )


def test_seeds_in_chunks_equal_seeds_together(run, table, tmp_path):
    assert train(table, tmp_path / "run", replicas_at_once=1).scores == run.scores


def test_run_gains_seeds_and_merges_to_the_same_result(smt, table, tmp_path, cli):
    for name, seeds in (("a", "0,"), ("b", "1-1")):
        jaxcog.train(table, out=tmp_path / name, setup="smt", seeds=seeds, progress=False)
    assert cli("merge", tmp_path / "a", tmp_path / "b", "--out", tmp_path / "merged")[0] == 0
    jaxcog.train(out=tmp_path / "a", resume=True, seeds=2, progress=False)
    for path in (tmp_path / "a", tmp_path / "merged"):
        assert jaxcog.load(path).scores == smt.scores
        assert rows(path / "predictions.tsv") == rows(smt.path / "predictions.tsv")


def test_existing_run_is_never_changed(run, table, tmp_path):
    before = contents(run.path)
    with pytest.raises(JaxcogError, match="--resume"):
        train(table, run.path)
    with pytest.raises(JaxcogError, match="hidden was 24, not 5"):
        train(table, run.path, resume=True, hidden=5)
    with pytest.raises(JaxcogError, match="other data"):
        train(write_family(tmp_path / "other.tsv", family(3, 50)), run.path, resume=True)
    with pytest.raises(JaxcogError, match="is not a run"):
        train(table, tmp_path)
    train(table, run.path, resume=True)
    assert contents(run.path) == before


def test_two_jobs_cannot_write_to_one_run(table, tmp_path):
    with locked(tmp_path / "run"), pytest.raises(JaxcogError, match="Another job"):
        train(table, tmp_path / "run", resume=True)


@pytest.mark.parametrize("setup", ["bi-nmt", "bi-nmt+m", "m-nmt", "shared_emb", "shared_all"])
def test_setup_learns_and_predicts(table, tmp_path, setup):
    run = train(table, tmp_path / "run", setup=setup, seeds=1, epochs=25, languages="L0,L1")
    # One encoder cannot tell which language a made-up word is in, and that is half the answer.
    assert seed_means(run.scores, "test", "bleu")[0] > (25 if setup == "shared_all" else 70)
    stored = next(row for row in rows(run.path / "predictions.tsv") if row["target"] == "L1")
    (found,) = jaxcog.load(run.path).predict(stored["input"], "L0", "L1")
    assert found.prediction == stored["prediction"]


def test_direction_without_a_test_set_is_reported_not_scored(tmp_path, cli):
    corpus = family(3, 100)
    forms = tuple(form for form in corpus.forms if form.language != "L2" or int(form.set) < 4)
    table = write_family(tmp_path / "t.tsv", replace(corpus, forms=forms))
    code, out, _ = cli(
        "train",
        table,
        "--out",
        tmp_path / "run",
        "--split",
        "pairs",
        *flags(**SMALL | {"epochs": 1}),
    )
    assert code == 0
    assert "not scored: L0>L2, L1>L2, L2>L0, L2>L1, L2>L2" in out
    assert "* fewer than 20 test words" in out
    assert all(
        "L2" not in (row["source"], row["target"]) for row in rows(tmp_path / "run" / "scores.tsv")
    )


def test_sweep_point_equals_the_run_alone_and_a_diverged_one_is_last(run, table, tmp_path, cli):
    options = {
        "vary": {"learning_rate": [1e38, 1e-4, 0.03]},
        "out": tmp_path / "sweep",
        "progress": False,
        **SMALL,
    }
    points = jaxcog.sweep(table, **options)
    assert [(p.settings["learning_rate"], p.seeds) for p in points] == [
        (0.03, 2),
        (1e-4, 2),
        (1e38, 0),
    ]
    assert points[0].low <= points[0].dev <= points[0].high
    assert jaxcog.load(points[0].path).scores == run.scores
    assert "Seed 1 diverged" in cli("train", "--out", points[2].path, "--resume")[2]
    shutil.rmtree(points[2].path)
    assert jaxcog.sweep(table, resume=True, **options)[:2] == points[:2]
    assert (
        cli("merge", tmp_path / "sweep", tmp_path / "sweep", "--out", tmp_path / "merged")[0] == 0
    )
    assert rows(tmp_path / "merged" / "sweep.tsv") == rows(tmp_path / "sweep" / "sweep.tsv")
    with pytest.raises(JaxcogError, match="varies"):
        jaxcog.sweep(table, resume=True, **options | {"vary": {"dropout": [0]}})


def test_one_long_form_pads_only_its_own_block():
    corpus = family(2, 2000)
    long = [form._replace(phones=form.phones * 40, set="long") for form in corpus.forms[:2]]
    plan = Plan(replace(corpus, forms=(*corpus.forms, *long)).keep(["L0", "L1"]), Config())
    trainer = Trainer(plan.network, plan.wiring, plan.replicas(plan.config, 0))
    padded = np.array((0, *trainer.shape.lengths))[trainer.blocks(0).bucket]
    assert padded.max() > 100
    assert (padded > 7).sum() <= 4
