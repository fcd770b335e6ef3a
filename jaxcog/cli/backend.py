"""How the commands set JAX up for the life of their process."""

import atexit
import contextlib
import gc
import os
import sys

from jaxcog.errors import JaxcogError


def start(distributed: bool = False) -> None:
    """Call before JAX computes anything."""
    if "jax" in sys.modules:  # called from a program, which has set JAX up in its own way
        return
    from jaxcog.engine.startup import tuned

    until_exit = contextlib.ExitStack()
    until_exit.enter_context(tuned())
    atexit.register(until_exit.close)
    atexit.register(gc.freeze)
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
