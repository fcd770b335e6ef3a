"""Each measurement runs in a process of its own, so that it has its own start-up and memory."""

import importlib
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[1]


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def timed(work: Callable[[], Any]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def mebibytes(maxrss: int) -> float:
    return maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def peak_memory() -> float:
    """This process's, in MiB."""
    return mebibytes(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def apart(function: str, cache: Path, /, **arguments: Any) -> Any:
    """The result of `module.function(**arguments)`, with compilers' caches in `cache`."""
    print(f"{function} {arguments}", file=sys.stderr)
    caches = {
        "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "TORCHINDUCTOR_CACHE_DIR": str(cache / "torch"),
    }
    command = [
        sys.executable,
        "-m",
        "benchmarks.measure",
        function,
        json.dumps(arguments, default=str),
    ]
    done = subprocess.run(
        command, cwd=ROOT, env=os.environ | caches, stdout=subprocess.PIPE, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


if __name__ == "__main__":
    module, name = sys.argv[1].split(".")
    print(
        json.dumps(
            getattr(importlib.import_module(f"benchmarks.{module}"), name)(
                **json.loads(sys.argv[2])
            )
        )
    )
