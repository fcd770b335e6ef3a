"""These are the kinds of argument that several public functions take."""

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from jaxcog.config import DECODING, Config
from jaxcog.exceptions import JaxcogError
from jaxcog.metrics.rows import EpochEnd
from jaxcog.runs.run import Run

Place = str | os.PathLike
Preset = Config | str | Path | None  # a preset's name, a TOML file, or the settings themselves
RunLike = Run | Place
Callbacks = Callable[[EpochEnd], object] | Iterable[Callable[[EpochEnd], object]]


def opened(run: RunLike, trust: bool = False, **decoding: Any) -> Run:
    """Return a run, which is opened again only if it is to be trusted or to decode otherwise."""
    if not isinstance(run, Run):
        return Run(run, trust=trust, **decoding)
    if not decoding and (run.may_run_code or not trust):
        return run
    before = {name: getattr(run.config, name) for name in DECODING}
    architecture = {"architecture": run.config.architecture} if run.may_run_code else {}
    return Run(run.path, trust=trust, **before | architecture | decoding)


def each_of(given: Sequence[Any]) -> list[Any]:
    """Return the runs that were given one by one, or in lists."""
    runs = [run for item in given for run in ([item] if isinstance(item, Place) else item)]
    if not runs:
        raise JaxcogError("Give at least one run.")
    return runs


def listed(callbacks: Callbacks) -> list[Callable[[EpochEnd], object]]:
    found = [callbacks] if callable(callbacks) else list(callbacks)
    if wrong := [callback for callback in found if not callable(callback)]:
        raise JaxcogError(f"A callback is a function of an EpochEnd, and {wrong[0]!r} is none.")
    return found


def path_or_none(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
