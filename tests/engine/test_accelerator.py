"""The accelerator path, run on a CPU or only lowered."""

import re

import jax
import numpy as np
import pytest
from jax.extend.core import jaxpr_as_fun

from benchmarks.dry import dry_run
from benchmarks.family import family
from benchmarks.scenes import write_scenes
from jaxcog.data.selection import completed
from jaxcog.engine.hardware import devices
from jaxcog.engine.hardware.program import Program
from jaxcog.engine.train import exposure
from jaxcog.engine.train.schedule import shape_of
from jaxcog.loading import read_corpus
from jaxcog.models.registry import architecture
from jaxcog.models.settings import ARCHITECTURES
from tests.engine.test_trainer import BASE, assert_same, trained, trainer_for

pytestmark = pytest.mark.slow

CRITICAL = BASE.replace(batching="vmap", self_critical=0.5, epochs=2, select="last")


def test_self_criticism_depends_on_neither_other_seeds_nor_padding(monkeypatch):
    (alone,) = trained(CRITICAL.replace(seeds=[0]))[1]
    monkeypatch.setattr(
        "jaxcog.engine.train.trainer.shape_of", lambda *a: shape_of(*a)._replace(lengths=(12,))
    )
    assert_same(trained(CRITICAL.replace(seeds=3))[1][0], alone, 1e-3)


def test_roll_outs_run_only_at_the_steps_that_use_them(monkeypatch):
    calls, reward = [], exposure.reward
    monkeypatch.setattr(
        exposure,
        "reward",
        lambda *a, **k: jax.debug.callback(lambda: calls.append(1)) or reward(*a, **k),
    )
    trainer = trainer_for(CRITICAL.replace(seeds=4, self_critical=0.3))[2]
    counts = [(trainer.epoch, len(calls)) for _ in trainer.chunks()]
    assert dict(counts)[1] == 0 < dict(counts)[2]


def test_dev_words_get_the_same_scores_in_several_batches(monkeypatch):
    config = BASE.replace(seeds=3)
    monkeypatch.setattr(devices, "BLOCKS_AT_ONCE", 4)
    assert_same(trained.__wrapped__(config.replace(batching="vmap"))[1], trained(config)[1], 1e-3)


def test_an_epoch_is_one_call_and_its_dev_scores_another_with_no_wait_between(monkeypatch):
    events, get = [], devices.Placement.get
    monkeypatch.setattr(
        devices.Placement, "get", lambda *given: events.append("wait") or get(*given)
    )
    traced = Program.traced
    monkeypatch.setattr(
        Program,
        "traced",
        lambda self, *given: events.append(self.function.__name__) or traced(self, *given),
    )
    trainer = dry_run(family(3, 600), BASE, "gpu").bench.trainer
    assert events[:3] == ["train_chunk", "judge", "wait"]
    assert trainer.chunk >= trainer.steps[0] > 8


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    return write_scenes(tmp_path_factory.mktemp("scenes") / "data", train=32, val=8, test=8)


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_every_architecture_lowers_for_a_tpu_with_no_custom_call(name, pictures):
    config = BASE.replace(architecture=name, seeds=1, beam=2, select="last")
    corpus = family(2, 40)
    if architecture(name).needs_image != "never":
        config = config.replace(images=str(pictures / "images"), setup="bi-nmt", directions="en>de")
        corpus = read_corpus(pictures, config)
        config = completed(corpus, config)
    programs = dry_run(corpus, config, "tpu").programs
    assert {program.name for program in programs} == {"train_chunk", "judge", "decode"}
    for program in programs:
        jaxpr = program.traced.jaxpr
        shapes = [jax.ShapeDtypeStruct(x.shape, x.dtype) for x in jaxpr.in_avals]
        exported = jax.export.export(jax.jit(jaxpr_as_fun(jaxpr)), platforms=["tpu"])(*shapes)
        targets = set(re.findall(r"custom_call @([\w.]+)", exported.mlir_module()))
        assert {own for own in targets if not re.search("sdy|mhlo|Sharding", own)} == set()
        assert not program.options


def test_replicas_at_a_step_and_the_blocks_of_an_update_are_of_like_length():
    plan, _, trainer = trainer_for(BASE.replace(seeds=6, block_size=2))
    blocks = jax.tree.map(lambda x: x[:, : trainer.steps[0]], trainer.blocks(1))
    forms = np.concatenate([blocks.source, blocks.target], -1)
    longest = np.where(forms < 0, 0, plan.corpus.lengths[forms]).max(-1)
    shuffled = np.random.default_rng(0).permutation(longest.ravel()).reshape(longest.shape)
    ours, by_chance = (x.max((0, 2)).mean() / x[x > 0].mean() for x in (longest, shuffled))
    assert ours < 1.07 and by_chance > 1.15
