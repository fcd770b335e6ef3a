"""Whole jobs on the native kernels, on the reference, and on any number of cores."""

import gc
import json
import os
import subprocess
import sys

import jax
import pytest

import jaxcog
from jaxcog.kernels.library import instruction_sets
from tests.support import SMALL, finish, flags, launch, rows

SHORT = SMALL | {"epochs": 1, "seeds": 1}


def kernels_of(path):
    return json.loads((path / "run.json").read_text())["kernels"]


def first_loss(path):
    return float(rows(path / "history.tsv")[0]["loss"])


def test_a_setting_forces_the_reference_and_the_run_says_which_ran(run, table, tmp_path):
    settings = SMALL | {"kernels": "reference"}
    plain = jaxcog.train(table, out=tmp_path, progress=False, **settings)
    assert kernels_of(plain.path) == "reference"
    assert kernels_of(run.path) == (*instruction_sets(), "reference")[0]
    assert first_loss(plain.path) == pytest.approx(first_loss(run.path), abs=2e-3)
    word = rows(run.path / "predictions.tsv")[0]["input"]
    native, reference = (
        jaxcog.load(run.path, kernels=own).predict(word, "L0", "L1")[0]
        for own in ("auto", "reference")
    )
    assert native.prediction == reference.prediction
    assert native.logprob == pytest.approx(reference.logprob, abs=1e-4)


def test_with_no_build_a_job_runs_on_the_reference_and_says_so_once(table, tmp_path):
    command = "train", table, "--out", tmp_path / "run", *flags(**SHORT)
    process = launch(*command, env={"JAXCOG_KERNELS_DIR": str(tmp_path)})
    _, err = process.communicate(timeout=600)
    assert (process.returncode, err.count("without its native kernels")) == (0, 1)
    assert kernels_of(tmp_path / "run") == "reference"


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
placement = run.system((0,)).predictor.decoder.placement
print(placement.mesh.size)
"""


def test_a_program_with_x64_trains_the_same_on_every_core(table, tmp_path):
    ours = ("JAX_NUM_CPU_DEVICES", "JAX_COMPILATION_CACHE_DIR")
    env = {key: value for key, value in os.environ.items() if key not in ours}
    command = sys.executable, "-c", PROGRAM.format(settings=SHORT), table, tmp_path / "x64"
    env |= {"XDG_CACHE_HOME": str(tmp_path / "cache"), "LOKY_MAX_CPU_COUNT": "2"}
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert int(done.stdout) == min(2, len(os.sched_getaffinity(0)))
    assert any((tmp_path / "cache" / "jaxcog").iterdir())

    before = gc.get_threshold(), jax.config.jax_compilation_cache_dir
    plain = jaxcog.train(table, out=tmp_path / "plain", progress=False, **SHORT)
    assert (gc.get_threshold(), jax.config.jax_compilation_cache_dir) == before
    assert rows(plain.path / "predictions.tsv") == rows(tmp_path / "x64" / "predictions.tsv")
