"""Which models take the whole-model kernels."""

from functools import partial, wraps

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxcog.engine.decode.search import search
from jaxcog.engine.train import batch
from jaxcog.engine.train.selection import dev_blocks
from jaxcog.kernels import library
from jaxcog.models import GRU, Dropout, Model, pointer, transformer
from jaxcog.models.recurrent import Decoder, Encoder, RecurrentModel
from tests.engine.test_trainer import BASE, assert_same, trainer_for

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="no kernels are built")

CONFIG = BASE.replace(seeds=1)
POINTER = {"architecture": "pointer", "setup": "shared_all", "joint": True}


def fused_parts(config, monkeypatch):
    """Trace a training step and a search, and name the whole-model kernels that they call."""
    called, call = set(), library.call
    monkeypatch.setattr(library, "call", lambda *a, **k: called.add(a[0]) or call(*a, **k))
    plan, (replica,), trainer = trainer_for(config)
    trainer.placement.workers = 1
    own = jax.tree.map(lambda x: x[0], (trainer.state, trainer._data, trainer._hyperparameters))
    jax.eval_shape(
        trainer._step.in_a_loop, *own, jax.tree.map(lambda x: x[0, 0], trainer.blocks(0))
    )
    (dev, *_), *_ = dev_blocks(
        config, plan.wiring, replica.split, replica.lexicon, plan.extras
    ).values()
    jax.eval_shape(partial(search, plan.network, width=2), trainer.state.weights, dev.query)
    return {kind for kind in ("blocks", "search") for name in called if name.endswith(kind)}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"blocks", "search"}),
        ({"setup": "shared_all"}, {"blocks", "search"}),
        ({"scheduled_sampling": 0.5}, {"search"}),
        ({"precision": "bfloat16"}, {"search"}),
        ({"attention": "general"}, set()),
        ({"tied": True}, set()),
        (POINTER, {"blocks", "search"}),
        (POINTER | {"tied": True}, set()),
        (POINTER | {"joint": False}, set()),
        ({"architecture": "transformer"}, {"search"}),
    ],
)
def test_only_the_plain_model_takes_the_whole_model_kernels(settings, expected, monkeypatch):
    assert fused_parts(CONFIG.replace(**settings), monkeypatch) == expected


def negated(old):
    return lambda *given, **named: jax.tree.map(jnp.negative, old(*given, **named))


def with_a_fixed_summary(old):
    def encode(*given):
        memory = old(*given)
        return memory._replace(summary=jax.lax.stop_gradient(memory.summary))

    return encode


@pytest.mark.parametrize(
    ("owner", "name", "edit", "expected"),
    [
        (Encoder, "__call__", with_a_fixed_summary, {"search"}),
        (GRU, "__call__", negated, set()),
        (Decoder, "attend", negated, set()),
        (Decoder, "init_state", negated, {"blocks"}),
        (RecurrentModel, "step", negated, {"blocks"}),
        (Dropout, "__call__", lambda old: lambda self, x, site: old(self, x, 0), {"search"}),
        (batch, "cross_entropy", negated, {"search"}),
    ],
)
def test_edited_code_runs_as_it_is_written(owner, name, edit, expected, monkeypatch):
    monkeypatch.setattr(owner, name, edit(getattr(owner, name)))
    assert fused_parts(CONFIG, monkeypatch) == expected


@pytest.mark.parametrize(
    ("settings", "owner", "name", "expected"),
    [
        (POINTER, pointer, "drop_phones", set()),
        (POINTER, pointer.Pointer, "step", {"blocks"}),
        (POINTER, pointer.Pointer, "sequence", {"search"}),
        ({"architecture": "transformer"}, transformer, "norm", set()),
        ({"architecture": "transformer"}, transformer.Stack, "begin", set()),
    ],
)
def test_an_edited_pointer_or_transformer_does_too(settings, owner, name, expected, monkeypatch):
    edited = negated(getattr(owner, name))
    monkeypatch.setattr(owner, name, wraps(getattr(owner, name))(edited))
    assert fused_parts(CONFIG.replace(**settings), monkeypatch) == expected


def test_a_step_that_reads_the_summary_for_its_state_is_decoded_as_it_is_written(monkeypatch):
    step = Decoder.step

    def forgetful(self, _, embedded, memory, *rest):
        return step(self, self.init_state(memory.summary), embedded, memory, *rest)

    monkeypatch.setattr(Decoder, "step", forgetful)
    assert fused_parts(CONFIG, monkeypatch) == {"blocks"}


def test_a_memory_of_another_width_is_decoded_as_it_is_written(monkeypatch):
    def widened(memory):
        return memory._replace(summary=jnp.tile(memory.summary, 2))

    encode, init_state = RecurrentModel.encode, Decoder.init_state
    monkeypatch.setattr(RecurrentModel, "encode", lambda *given: widened(encode(*given)))
    monkeypatch.setattr(Decoder, "init_state", lambda self, x: init_state(self, x[::2]))
    monkeypatch.setattr(RecurrentModel, "sequence", Model.sequence)
    assert fused_parts(CONFIG, monkeypatch) == set()


@pytest.mark.parametrize(
    "settings", [{"setup": "bi-nmt"}, POINTER | {"blocks": 6}], ids=["gru", "pointer"]
)
def test_the_whole_model_kernels_train_as_the_single_ones_do(settings, monkeypatch):
    def outcome():
        trainer = trainer_for(CONFIG.replace(**settings, epochs=2, dropout=0.3))[2]
        for _ in trainer.chunks():
            pass
        return trainer.outcomes()[0]

    fused = outcome()
    for part in ("train", "decode"):
        monkeypatch.setattr(f"jaxcog.engine.{part}.fused.trace_alike", lambda *_: False)
    single = outcome()
    assert_same(fused, single)
    assert not np.array_equal(fused.weights["encoder"], single.weights["encoder"])
