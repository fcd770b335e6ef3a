"""Store named NumPy arrays with Orbax. No device layout is kept, so any machine opens them."""

import contextlib
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxcog.files import sync
from jaxcog.runs import migrate
from jaxcog.runs.folder import reading, system_error_in

CHECKSUM = "checksum"
STEP = "step"  # a series has a folder for each, such as step_120


def save_arrays(path: Path, arrays: dict[str, np.ndarray]) -> None:
    with _writing(path):
        _checkpointer().save(path.resolve(), arrays)


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    with reading(path):
        return migrate.part_of_checkpoint(path) or _checkpointer().restore(path.resolve())


def save_step(series: Path, step: int, arrays: dict[str, np.ndarray]) -> None:
    """Add a later step to a series. The one before it stays, in case the power fails now."""
    with _writing(series), _manager(series) as manager:
        manager.save(step, args=_orbax().args.PyTreeSave(arrays | {CHECKSUM: _checksum(arrays)}))
    for written in (*series.glob(f"{STEP}_{step}/**/*"), series / f"{STEP}_{step}", series):
        sync(written)


def saved_steps(series: Path) -> list[Path]:
    """Return the folders of the steps that were saved to the end, in order."""
    found = (path for path in series.iterdir() if re.fullmatch(rf"{STEP}_\d+", path.name))
    return sorted(found, key=_number)


def load_last_step(series: Path) -> dict[str, np.ndarray]:
    last = saved_steps(series)[-1]
    with reading(last), _manager(series, read_only=True, create=False) as manager:
        arrays = manager.restore(_number(last), args=_orbax().args.PyTreeRestore())
        if CHECKSUM in arrays and arrays.pop(CHECKSUM) != _checksum(arrays):
            raise ValueError("its checksum is wrong")
    return arrays


def _checksum(arrays: dict[str, np.ndarray]) -> np.ndarray:
    """Orbax has none for the arrays' own bytes."""
    return np.array([sum(zlib.crc32(np.asarray(x).tobytes()) for x in arrays.values())], np.int64)


def _number(step: Path) -> int:
    return int(step.name.partition("_")[2])


def _orbax() -> Any:
    import orbax.checkpoint  # it is slow to import, and a job in memory stores nothing

    return orbax.checkpoint


def _alone() -> dict[str, Any]:
    """Return the option with which Orbax waits for no other host."""
    host = jax.process_index()
    alone = _orbax().options.MultiprocessingOptions(primary_host=host, active_processes={host})
    return {"multiprocessing_options": alone}


def _checkpointer() -> Any:
    return _orbax().Checkpointer(_orbax().PyTreeCheckpointHandler(**_alone()), **_alone())


def _manager(series: Path, **given: Any) -> Any:
    given = given or {"max_to_keep": 2, "create": False, "cleanup_tmp_directories": True}
    options = _orbax().CheckpointManagerOptions(
        step_prefix=STEP, enable_async_checkpointing=False, **given, **_alone()
    )
    handler = _orbax().PyTreeCheckpointHandler(**_alone())
    return _orbax().CheckpointManager(series.resolve(), options=options, item_handlers=handler)


@contextlib.contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:  # how TensorStore reports a failed write
        if refusal := system_error_in(error):
            raise OSError(refusal.errno, refusal.strerror, str(path)) from None
        raise
