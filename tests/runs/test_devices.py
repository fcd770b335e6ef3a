"""What a job says about its device, and what it does when the device's memory runs out."""

import contextlib
import json
import warnings
from types import SimpleNamespace

import jax
import pytest

import jaxcog
from jaxcog import Config, JaxcogError
from jaxcog.engine.decode.decoder import Decoder
from jaxcog.engine.hardware import cluster, cores, memory, platform
from jaxcog.engine.train.trainer import Trainer
from jaxcog.exceptions import JaxcogWarning
from jaxcog.jobs import progress
from tests.support import SMALL, flags, rows

EXHAUSTED = jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory while trying to allocate")


def train(table, out, **settings):
    return jaxcog.train(table, out=out, resume=True, progress=False, **SMALL | settings)


def assert_same_results(found, run):
    for name in ("history.tsv", "predictions.tsv"):
        assert rows(found.path / name) == rows(run.path / name)


def watch_steps(monkeypatch, fails=lambda trainer: False):
    """Return a list that gets the count of replicas and the epoch of each chunk that is run."""
    chunks, real = [], Trainer.run

    def run(trainer, *given):
        if fails(trainer):
            raise EXHAUSTED
        chunks.append((trainer.placement.count, trainer.epoch))
        return real(trainer, *given)

    monkeypatch.setattr(Trainer, "run", run)
    return chunks


def test_a_begun_cohort_is_halved_and_repeats_no_step(run, table, tmp_path, monkeypatch):
    chunks = watch_steps(monkeypatch, lambda own: (own.placement.count, own.epoch) == (2, 5))
    with pytest.warns(JaxcogWarning, match="Going on with 1"):
        found = train(table, tmp_path, checkpoint_seconds=0)
    assert chunks == [(2, epoch) for epoch in range(5)] + 2 * [(1, epoch) for epoch in range(5, 12)]
    assert_same_results(found, run)


def test_one_seed_too_many_ends_in_a_message_and_loses_nothing(
    run, table, tmp_path, monkeypatch, cli
):
    with monkeypatch.context() as patch:
        watch_steps(patch, lambda own: own.epoch == (3 if own.placement.count == 2 else 7))
        code, _, err = cli("train", table, "--out", tmp_path, *flags(**SMALL, checkpoint_seconds=0))
    assert (code, err.count("Lower replicas_at_once"), "Traceback" in err) == (2, 1, False)
    chunks = watch_steps(monkeypatch)
    assert_same_results(train(table, tmp_path), run)
    assert chunks == [(1, epoch) for epoch in [*range(7, 12), *range(3, 12)]]


def test_training_is_kept_when_decoding_has_no_room(run, table, tmp_path, monkeypatch):
    def fail(*_):
        raise EXHAUSTED

    with monkeypatch.context() as patch, pytest.warns(JaxcogWarning, match="Going on"):
        patch.setattr(Decoder, "_program", fail)
        with pytest.raises(JaxcogError, match="too little memory"):
            train(table, tmp_path)
    chunks = watch_steps(monkeypatch)
    assert_same_results(train(table, tmp_path), run)
    assert not chunks


@pytest.mark.slow
def test_the_compiled_figures_decide_how_many_train_and_decode_at_once(
    table, tmp_path, monkeypatch
):
    needs, require_room = [], memory.require_room

    def recorded(compiled):
        needs.append(memory.estimate(compiled))
        require_room(compiled)

    settings = {"batching": "vmap", "seeds": 4, "epochs": 1, "select": "last", "beam": 10}
    monkeypatch.setattr(memory, "require_room", recorded)
    whole = train(table, tmp_path / "whole", **settings)
    room = int(0.7 * needs[1])  # of training, which is compiled after dev scoring
    monkeypatch.setattr(memory, "limit", lambda: room)
    monkeypatch.setattr("jaxcog.engine.plan.Plan.seeds_at_once", lambda _: 4)
    chunks = watch_steps(monkeypatch)
    with pytest.warns(JaxcogWarning, match="4 seeds at once need too much memory"):
        found = train(table, tmp_path / "cut", **settings)
    assert chunks[-1][0] < 4
    room = needs[-1] // 3  # of decoding
    assert [own.bleu for own in jaxcog.load(found.path).evaluate()] == pytest.approx(
        [own.bleu for own in found.scores], abs=0.5
    )
    assert needs[-1] <= room
    assert [own.bleu for own in found.scores] == pytest.approx(
        [own.bleu for own in whole.scores], abs=0.5
    )


def test_a_run_records_its_guarantees(run):
    manifest = json.loads((run.path / "run.json").read_text())
    keys = "deterministic", "matmul_precision"
    assert [manifest[key] for key in keys] == [True, "float32"]


@pytest.mark.parametrize(
    ("backend", "asked", "expected"),
    [
        ("gpu 9.0", False, (False, "tensorfloat32", False)),
        ("gpu 7.5", False, (False, "float32", False)),
        ("gpu 9.0", True, (True, "float32", True)),
        ("tpu", False, (True, "bfloat16", False)),
        ("tpu", True, (True, "float32", False)),
    ],
)
def test_the_deterministic_mode_on_accelerators(backend, asked, expected, monkeypatch):
    backend, _, generation = backend.partition(" ")
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    card = SimpleNamespace(compute_capability=generation)
    monkeypatch.setattr(jax, "local_devices", lambda: [card])
    config = Config(deterministic=asked)
    has_option = "xla_gpu_exclude_nondeterministic_ops" in platform.compiler_options(config, 1)
    assert (
        platform.is_deterministic(config),
        platform.matmul_precision(config),
        has_option,
    ) == expected


def test_a_card_that_jax_cannot_use_gets_a_warning_unless_the_cpu_was_chosen(tmp_path, monkeypatch):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(cluster, "NVIDIA_DEVICES", tmp_path)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    with warnings.catch_warnings(action="error"):
        platform.warn_of_unused_hardware()
    unset = SimpleNamespace(
        config=SimpleNamespace(values={"jax_platforms": None}), default_backend=lambda: "cpu"
    )
    monkeypatch.setattr(platform, "jax", unset)
    with pytest.warns(JaxcogWarning, match="NVIDIA card that JAX cannot use"):
        platform.warn_of_unused_hardware()


def test_the_title_names_the_devices_and_those_left_idle(monkeypatch):
    monkeypatch.setattr(progress, "cores", lambda: 2)
    assert progress.where(Config(), 1) == "on 2 CPU cores"
    monkeypatch.setattr(progress, "cores", lambda: 1)
    assert progress.where(Config(), 1) == "on 1 CPU core"
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert progress.where(Config(), 3) == "on 2 × cpu"
    assert (
        progress.where(Config(), 1) == f"on 1 × cpu; idle for want of replicas: {jax.devices()[1]}"
    )


def test_several_hosts_do_not_share_out_their_autotuning(monkeypatch):
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    assert "xla_gpu_shard_autotuning" not in platform.compiler_options(Config(), 1)
    monkeypatch.setattr(jax, "process_count", lambda: 2)
    assert platform.compiler_options(Config(), 2)["xla_gpu_shard_autotuning"] is False


@pytest.mark.parametrize(
    ("visible", "tasks", "node", "place", "expected"),
    [
        ("0,1,2,3", "1", 0, 0, [0, 1, 2, 3]),
        ("0,1,2,3", "4(x2)", 1, 2, [2]),
        ("0,1,2,3", "4(x2),2", 2, 1, [1]),
        ("0,1,2,3", "2(x3)", 2, 1, [2, 3]),
        ("0,1,2,3", "8", 0, 1, JaxcogError),
        ("3", "4", 0, 3, [0]),
        ("2,3", "2", 0, 1, [0, 1]),
        ("", "2", 0, 1, None),
    ],
)
def test_slurm_tasks_share_all_four_cards(
    visible, tasks, node, place, expected, monkeypatch, tmp_path
):
    (tmp_path / "nvidia0").touch()
    monkeypatch.setattr(cluster, "NVIDIA_DEVICES", tmp_path)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    of_slurm = {"GPUS_ON_NODE": 4, "STEP_TASKS_PER_NODE": tasks, "NODEID": node, "LOCALID": place}
    for name, value in of_slurm.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with pytest.raises(expected) if expected is JaxcogError else contextlib.nullcontext():
        assert cluster.own_cards() == expected


@pytest.mark.parametrize(
    ("replicas", "expected", "clients"), [(3, 3, 3), (8, 8, 2), (9, 3, 3), (10, 2, 2), (11, 2, 2)]
)
def test_replicas_are_shared_evenly_among_cpu_threads_where_they_can_be(
    replicas, expected, clients, monkeypatch
):
    fake = SimpleNamespace(
        process_count=lambda: 1,
        device_count=lambda: 1,
        default_backend=lambda: "cpu",
        config=SimpleNamespace(values={"jax_num_cpu_devices": -1}),
    )
    monkeypatch.setattr(cores, "jax", fake)
    monkeypatch.setattr(cores, "cores", lambda: 2)
    grids = cores.arrange(replicas, 1)
    assert [grid.shape for grid in grids] == [(1, 1)] * expected
    assert len({grid.item(0).client for grid in grids}) == clients
