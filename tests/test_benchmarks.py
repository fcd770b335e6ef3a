"""The speed benchmarks reach into the engine, so each step of them runs here, small and untimed."""

import pickle

import pytest

from benchmarks import ours

TINY = {"seeds": 1, "embedding": 8, "hidden": 16, "buckets": 1, "epochs": 1}
TWO_LANGUAGES = TINY | {"languages": "oc,rup"}


@pytest.fixture
def peer():
    return pytest.importorskip("benchmarks.peer", reason="the `bench` extra is not installed")


def in_this_process(peer, task, folder, value):
    seed = peer.Seed(folder / "0.pickle", is_compiled=False)
    return peer.TASKS[task]([seed], lambda: None, [], value)


def test_peer_is_handed_the_updates_that_were_timed(tmp_path):
    result = ours.throughput(tmp_path, 1, 2, TWO_LANGUAGES)
    (steps,) = pickle.loads((tmp_path / "0.pickle").read_bytes())["epochs"]
    assert len(steps) == 3
    assert result["examples"] == sum(len(batch["source"]) for step in steps[1:] for batch in step)


@pytest.mark.slow
def test_both_sides_reach_the_same_dev_bleu_without_dropout(peer, tmp_path):
    settings = TWO_LANGUAGES | {"dropout": 0, "epochs": 16}
    result = ours.to_bleu(tmp_path, 101, 2, settings)
    theirs = in_this_process(peer, "to_bleu", tmp_path / "untrained", 101)
    assert result["epochs"] == theirs["epochs"] == 16
    assert result["dev_bleu"] > 1
    assert theirs["dev_bleu"] == pytest.approx(result["dev_bleu"], abs=0.2)


def test_a_scaling_point_counts_each_seeds_examples():
    one, two = (ours.scaling(2, 200, 2, TINY | {"seeds": seeds}) for seeds in (1, 2))
    assert two["examples_in_an_epoch"] == pytest.approx(2 * one["examples_in_an_epoch"], rel=0.1)
