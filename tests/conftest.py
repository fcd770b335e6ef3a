import contextlib
import gc
import os
import tempfile
import warnings
from importlib.metadata import version
from pathlib import Path

gc.set_threshold(500_000)  # tracing is much slower without
# Before JAX starts. Commands that the tests launch inherit these, and share what is compiled.
os.environ["JAX_PLATFORMS"] = "cpu"
os.environ["JAX_NUM_CPU_DEVICES"] = "2"
# The tests compile far longer than they run, so XLA does the least that it can.
os.environ["XLA_FLAGS"] = (
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_cpu_parallel_codegen_split_count=1"
)
if version("jaxlib").startswith("0.10."):  # a flag that XLA does not know aborts the process
    os.environ["XLA_FLAGS"] += " --xla_cpu_use_fusion_emitters=false"
os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
os.environ["JAX_NUMPY_RANK_PROMOTION"] = "raise"
if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory()
    os.environ["JAX_COMPILATION_CACHE_DIR"] = _cache.name

import pytest

import jaxcog
from benchmarks.family import family, write_family
from jaxcog.cli import main
from tests.support import SMALL

with contextlib.suppress(ImportError):  # tests/card runs without it
    from hypothesis import settings

    settings.register_profile(
        "seeded", derandomize=True, deadline=None, database=None, max_examples=60
    )
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    """Three daughters of one ancestor."""
    daughters = family(3, 300, coverage=0.9).keep(["L0", "L1", "L2"])
    return write_family(tmp_path_factory.mktemp("data") / "family.tsv", daughters)


@pytest.fixture(scope="session")
def run(table, tmp_path_factory):
    """A finished run, which no test may change."""
    return jaxcog.train(table, out=tmp_path_factory.mktemp("runs") / "run", progress=False, **SMALL)


@pytest.fixture(scope="session")
def smt(table, tmp_path_factory):
    return jaxcog.train(
        table, out=tmp_path_factory.mktemp("runs") / "smt", setup="smt", seeds=2, progress=False
    )


@pytest.fixture
def shared():
    path = Path(__file__).parents[2] / "shared" / "data"
    if not path.is_dir():
        pytest.skip("the real data sets in ../shared/data are absent")
    return path


@pytest.fixture
def cli(capsys):
    """Run a command in this process. Gives its exit code, stdout and stderr."""

    def call(*arguments):
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return call
