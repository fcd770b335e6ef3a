"""How the commands set JAX up. Importing jaxcog changes none of this, nor does its Python API."""

import atexit
import contextlib
import gc
import os
import sys

import platformdirs

from jaxcog.errors import JaxcogError


def start(replicas: int = 1, distributed: bool = False) -> None:
    """Call before JAX computes anything. What the user's environment sets is left as it is."""
    if "jax" in sys.modules:  # called from a program, which has set JAX up in its own way
        return
    # Importing and tracing JAX make millions of objects and little garbage: collect it rarely.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    import jax

    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        with contextlib.suppress(OSError):  # a read-only home only means compiling each time
            cache = platformdirs.user_cache_dir("jaxcog", ensure_exists=True)
            jax.config.update("jax_compilation_cache_dir", cache)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)

    if distributed:
        _join_hosts()


def _join_hosts() -> None:
    import jax

    try:
        names = ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID")
        count, index = (int(os.environ[name]) if name in os.environ else None for name in names)
        jax.distributed.initialize(num_processes=count, process_id=index)
    except ValueError as error:
        raise JaxcogError(
            f"--distributed found no cluster ({error}). Outside Slurm, Open MPI or a TPU pod, set "
            "JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES and JAX_PROCESS_ID."
        ) from None
