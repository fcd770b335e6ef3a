"""Store named NumPy arrays with Orbax. No device layout is kept, so any machine opens them.

Orbax writes NumPy arrays on the first host alone, so a host's own part is an `.npz` file.
"""

import errno
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxcog.runs.folder import reading


def _checkpointer() -> Any:
    import orbax.checkpoint as ocp  # it is slow to import, and a job in memory stores nothing

    host = jax.process_index()  # each host acts alone
    alone = ocp.options.MultiprocessingOptions(primary_host=host, active_processes={host})
    handler = ocp.PyTreeCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    if path.suffix == ".npz":
        np.savez(path, **arrays)  # type: ignore[arg-type]
        return
    try:
        _checkpointer().save(path.resolve(), arrays)
    except ValueError as error:  # how TensorStore reports a failed write
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if os.strerror(code) in str(error):
                raise OSError(code, os.strerror(code), str(path)) from None
        raise


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        if path.suffix == ".npz":
            with np.load(path) as arrays:
                return dict(arrays)
        return _checkpointer().restore(path.resolve())
