"""Declare what a benchmark reports, and read the machine's own figures without JAX."""

import platform
import re
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from jaxcog.results import LayerTime


class Speed(NamedTuple):
    """This says how fast some settings train and decode here, with all replicas together."""

    examples_per_s: float
    words_per_s: float
    share_of_peak: float | None  # from 0 to 1; it is not counted for joint or image models
    matmul_peak_gflops: float
    compile_s: float
    peak_memory_mb: float | None  # the process's; Windows does not tell
    device_memory_mb: float | None  # an accelerator's
    device: str
    replicas: int
    beam: int
    parameters: int  # of one replica, over all its directions
    layers: list[LayerTime]  # with `profile`


def processor() -> str:
    """Return the count of cores that this process may use, and their name."""
    import joblib

    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{joblib.cpu_count()} cores of {named[1] if named else platform.machine()}"


def peak_memory() -> float | None:
    """Return the most memory that this process has held, in MiB."""
    if sys.platform == "win32":
        return None
    import resource

    unit = 2**20 if sys.platform == "darwin" else 2**10
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start
