"""Whole jobs on any number of cores."""

import gc
import os
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxcog
from jaxcog.engine.hardware import cores, devices
from jaxcog.engine.hardware.program import Program
from tests.support import SMALL, finish, flags, launch, rows

SHORT = SMALL | {"epochs": 1, "seeds": 1}


def test_a_seed_gives_the_same_bytes_with_any_number_of_workers(table, tmp_path):
    def predictions(workers):
        out = tmp_path / workers
        command = "train", table, "--out", out, *flags(**SHORT)
        finish(launch(*command, env={"JAX_NUM_CPU_DEVICES": workers}))
        return (out / "predictions.tsv").read_bytes()

    assert predictions("1") == predictions("3")


PROGRAM = """
import sys, jax, jaxcog
jax.config.update("jax_enable_x64", True)
jax.numpy.ones(1)  # JAX has started, with one device
run = jaxcog.train(sys.argv[1], out=sys.argv[2], progress=False, **{settings})
assert jax.numpy.ones(1).dtype == "float64" and run.predict("a", "L0", "L1")
assert jax.config.jax_compilation_cache_dir is None
placement = run.system((0,)).predictor.decoders[0].placement
print(placement.devices)
"""


@pytest.mark.parametrize("seeds", [1, 2], ids=["workers", "a client for each seed"])
def test_a_program_with_x64_trains_the_same_on_every_core(seeds, table, tmp_path):
    settings = SHORT | {"seeds": seeds}
    ours = ("JAX_NUM_CPU_DEVICES", "JAX_COMPILATION_CACHE_DIR")
    env = {key: value for key, value in os.environ.items() if key not in ours}
    command = sys.executable, "-c", PROGRAM.format(settings=settings), table, tmp_path / "x64"
    env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "LOKY_MAX_CPU_COUNT": "2"}
    for _ in ("from a cold cache", "from a warm one"):
        shutil.rmtree(tmp_path / "x64", ignore_errors=True)
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert int(done.stdout) == min(2, len(os.sched_getaffinity(0)))
    assert any((tmp_path / "cache" / "jaxcog").iterdir())

    before = gc.get_threshold(), jax.config.jax_compilation_cache_dir
    plain = jaxcog.train(table, out=tmp_path / "plain", progress=False, **settings)
    assert (gc.get_threshold(), jax.config.jax_compilation_cache_dir) == before
    assert rows(plain.path / "predictions.tsv") == rows(tmp_path / "x64" / "predictions.tsv")


def test_a_program_that_calls_python_runs_on_each_client_with_no_cache(monkeypatch, request):
    grids = [np.array([cores._client(row, 1, 1).devices()]) for row in range(2)]
    monkeypatch.setattr(devices, "arrange", lambda *_: grids)
    jax.config.update("jax_enable_compilation_cache", False)
    request.addfinalizer(lambda: jax.config.update("jax_enable_compilation_cache", True))
    placement, seen = devices.Placement(2, jaxcog.Config()), []
    numbers = placement.put([np.int32(3), np.int32(4)])

    def telling(_, x):
        jax.debug.callback(lambda x: seen.append(int(x[0])), x)
        return 2 * x

    assert placement.get(Program(placement, telling)((), numbers)).tolist() == [6, 8]
    assert sorted(seen) == [3, 4]


def test_a_loaded_program_is_shared_with_an_equal_one_alone():
    placement, seen = devices.Placement(1, jaxcog.Config()), []
    zeros = placement.put([np.zeros(5000, np.float32)])

    def adding(last, told=None):
        def function(_, x):
            if told:
                jax.debug.callback(lambda: seen.append(told))
            return x + np.append(np.arange(4999, dtype=np.float32), np.float32(last))[None]

        return Program(placement, function)

    programs = [adding(1), adding(1), adding(2), adding(1, "a"), adding(1, "b")]
    assert [placement.get(one((), zeros))[0, -1] for one in programs] == [1, 1, 2, 1, 1]
    assert programs[0].compiled((), zeros) is programs[1].compiled((), zeros)
    assert seen == ["a", "b"]


def test_programs_that_use_other_arguments_are_not_shared():
    placement = devices.Placement(1, jaxcog.Config())
    one, ten, wide = (placement.put([np.float32(x)]) for x in (1, 10, [0, 0]))
    first, second = (Program(placement, lambda _, *x, at=at: x[at] + 1) for at in (0, 1))
    found = first((), one, ten), second((), one, ten), first((), one, wide)
    assert [placement.get(x).item() for x in found] == [2, 11, 2]
