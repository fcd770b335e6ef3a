"""Callbacks, one's own loss and optimiser, frozen parts, and starting from a trained run."""

import runpy
import struct
from dataclasses import replace

import jax
import numpy as np
import optax
import pytest
from tensorboardX.proto.event_pb2 import Event

import jaxcog
from benchmarks.family import family
from jaxcog import JaxcogError
from jaxcog.config import PRESETS
from jaxcog.data.nearest import nearest_phone
from tests.support import SMALL

QUIET = SMALL | {"progress": False}
EXAMPLE = PRESETS.parent / "examples" / "tensorboard_logging.py"


def scalars(folder):
    """TensorBoard's records: a length, its checksum, an event, and its checksum."""
    for content in (path.read_bytes() for path in folder.iterdir()):
        while content:
            (size,) = struct.unpack("<Q", content[:8])
            event, content = Event.FromString(content[12 : 12 + size]), content[16 + size :]
            yield from (((v.tag, event.step), v.simple_value) for v in event.summary.value)


def test_callbacks_get_each_epoch_s_history_log_it_and_can_stop_the_run(run, table, tmp_path):
    seen = []
    log = runpy.run_path(EXAMPLE)["log_to_tensorboard"]
    callbacks = [seen.append, log, lambda end: end.epoch == 5]
    short = jaxcog.train(table, out=tmp_path / "run", callbacks=callbacks, **QUIET)
    expected = [row[:7] for row in run.history if row.epoch <= 5]
    assert [row[:7] for row in short.history] == expected
    told = sorted(row[:7] for end in seen for row in end.rows)
    assert [row[4] for row in told] == pytest.approx([row[4] for row in expected], abs=1e-4)
    logged = dict(scalars(short.path / "tensorboard"))
    assert [logged["loss/seed_1", n] for n in range(1, 6)] == pytest.approx(
        [row[4] for row in expected[5:]], abs=1e-4
    )


def halves(word):
    share = word.config.option("share", 0.5)
    return {"first": share * word.cross_entropy, "rest": (1 - share) * word.cross_entropy}


def adamw(learning_rate):
    return optax.adamw(learning_rate, weight_decay=0.1)


@pytest.mark.filterwarnings("error::jaxcog.JaxcogWarning")
def test_the_default_loss_and_optimiser_written_by_hand_train_alike_and_resume(
    run, table, tmp_path
):
    def interrupt(end):
        if end.epoch == 2:
            raise KeyboardInterrupt

    own = QUIET | {"loss": halves, "optimiser": adamw, "options": "share=0.25"}
    own |= {"out": tmp_path / "run", "checkpoint_seconds": 0}
    with pytest.raises(KeyboardInterrupt):
        jaxcog.train(table, callbacks=interrupt, **own)
    with pytest.raises(JaxcogError, match="name it again"):
        jaxcog.train(out=tmp_path / "run", resume=True)
    found = jaxcog.train(table, resume=True, **own).history[:3]
    expected = [row.loss for row in run.history[:3]]
    assert [row.loss for row in found] == pytest.approx(expected, rel=0.01)
    assert [4 * row.first_loss for row in found] == pytest.approx(expected, rel=0.01)
    assert jaxcog.load(tmp_path / "run").predict("p a", "L0")  # which runs none of that code


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"optimiser": "adom"}, "no such name"),
        ({"optimiser": "lbfgs"}, "Cannot train with"),
        ({"loss": lambda word: word.logprobs}, "not the shape"),
        ({"loss": lambda word: {"a b": 1.0}}, "letters"),
        ({"loss": "json:absent"}, "no function"),
        ({"frozen": "encodr"}, "Did you mean encoder"),
        ({"frozen": "encoder,decoder,embedding"}, "nothing is left"),
        ({"init": "RUN", "hidden": 7}, "does not fit"),
        ({"init": "RUN", "setup": "smt"}, "smt and rules have none"),
        ({"init": "absent"}, "not a run"),
        ({"callbacks": [3]}, "A callback is"),
    ],
)
@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
def test_a_mistake_is_told_before_anything_is_written(run, table, tmp_path, settings, message):
    settings = {key: run if value == "RUN" else value for key, value in settings.items()}
    with pytest.raises(JaxcogError, match=message):
        jaxcog.train(table, out=tmp_path / "run", **settings)
    assert not list(tmp_path.iterdir())


def test_a_new_phone_starts_from_the_nearest():
    known = ["p", "t", "k", "s", "n", "a", "i", "u"]
    assert [nearest_phone(new, known) for new in ("tʰ", "z", "aː", "b", "ɪ")] == list("tsapi")


def with_a_dialect():
    """The family's first 60 sets, with a dialect of L1 that aspirates its t. The order is new."""
    corpus = family(3, 300, coverage=0.9)
    forms = [form for form in corpus.forms if int(form.set) <= 60 and form.language != "la"]
    forms += [
        form._replace(language="New", phones=tuple("tʰ" if p == "t" else p for p in form.phones))
        for form in forms
        if form.language == "L1"
    ]
    return replace(corpus, languages=("New", "L2", "L1", "L0"), forms=tuple(forms), notation={})


def test_init_carries_known_languages_over_and_starts_a_new_one_from_the_nearest(run, tmp_path):
    settings = {"init": run, "seeds": 2, "epochs": 1, "buckets": 1, "beam": 4, "progress": False}
    tuned = jaxcog.train(with_a_dialect(), out=tmp_path / "run", learning_rate=0, **settings)
    assert tuned.config.hidden == SMALL["hidden"]
    before = run.predict(["p a t a", "k o t i"], "L0", "L1", seed=1)
    for target in ("L1", "New"):
        after = tuned.predict(["p a t a", "k o t i"], "L0", target, seed=1)
        assert [p.prediction.replace("ʰ", "") for p in after] == [p.prediction for p in before]
    assert tuned.logprob("p a", "t a", "L0", "L1") == pytest.approx(
        run.logprob("p a", "t a", "L0", "L1")
    )
    np.testing.assert_equal(tuned.embeddings("New")["tʰ"], run.embeddings("L1")["t"])


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
def test_frozen_parts_stay_as_they_were(run, table, tmp_path, cli):
    command = "train", table, "--out", tmp_path / "run", "--init", run.path, "--seeds", 2
    options = "--epochs", 1, "--set", "buckets=1", "--set", "beam=4"
    assert cli(*command, *options, "--freeze", "L0,decoder:l1")[0] == 0
    tuned = jaxcog.load(tmp_path / "run")

    def is_kept(source, target):
        old, new = run.module(source, target), tuned.module(source, target)
        parts = [
            (m.source_embedding, m.model.encoder, m.target_embedding, m.model.decoder)
            for m in (old, new)
        ]
        return [all(map(np.array_equal, *map(jax.tree.leaves, pair))) for pair in zip(*parts)]

    assert is_kept("L0", "L1") == [True, True, False, True]
    assert is_kept("L2", "L0") == [False, False, True, True]


@pytest.mark.slow
def test_accuracy_picks_the_epoch_and_a_stop_outlasts_an_interruption(table, tmp_path):
    def stop_one_and_interrupt_the_other(end):
        if end.epoch == 7:
            raise KeyboardInterrupt
        return end.run.name == "1" and end.epoch == 5

    given = QUIET | {"select": "accuracy", "beam": 1, "seeds": 1, "checkpoint_seconds": 0}
    given |= {"vary": {"clip": [1, 2]}, "out": tmp_path / "sweep"}
    with pytest.raises(KeyboardInterrupt):
        jaxcog.sweep(table, callbacks=stop_one_and_interrupt_the_other, **given)
    points = jaxcog.sweep(table, resume=True, **given)
    assert {p.settings["clip"]: jaxcog.load(p).stopped for p in points} == {1: {0: 5}, 2: {}}
    for point in points:
        history = jaxcog.load(point).history
        (kept,) = (row.dev_accuracy for row in history if row.is_best)
        assert (
            kept == max(row.dev_accuracy for row in history) == pytest.approx(point.dev, abs=0.01)
        )
