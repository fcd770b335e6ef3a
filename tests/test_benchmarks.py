"""The speed benchmarks reach into the engine, so each step of them runs here, small and untimed."""

import pickle
from itertools import chain

import pytest
from typer.main import get_command

from benchmarks import commands, ours
from benchmarks.family import family
from benchmarks.inputs import enlarged
from jaxcog.cli import app
from jaxcog.data.corpus import Direction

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


def test_a_larger_input_has_new_words_with_the_old_correspondences():
    corpus = family(2, 50)
    larger = enlarged(corpus, 10)
    assert len(larger.forms) == 10 * len(corpus.forms) and len({*larger.words("L0")}) > 400

    def reflexes(own):
        pairs = own.pairs(Direction("L0", "L1"))
        return {*chain(*(zip(own.forms[a].phones, own.forms[b].phones) for a, b, _ in pairs))}

    assert reflexes(larger) == reflexes(corpus)


@pytest.mark.parametrize("row", commands.ROWS, ids=lambda row: row.key)
def test_a_timed_command_parses_and_reads_only_earlier_rows(row):
    command, words = get_command(app), commands.arguments(row.command, row.key, "ours")
    while hasattr(command, "commands"):
        command = command.commands[words.pop(0)]
    assert command.make_context(command.name, words).args == []
    assert {*row.needs} <= {other.key for other in commands.ROWS[: commands.ROWS.index(row)]}
