"""Accept the kinds of argument that several public functions take."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from jaxcog.config import DECODING
from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.run import Run
from jaxcog.results import Watcher

Place = str | os.PathLike
RunLike = Run | Place
Callbacks = Watcher | Iterable[Watcher]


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


def listed(callbacks: Callbacks) -> list[Watcher]:
    found = [callbacks] if callable(callbacks) else list(callbacks)
    if wrong := [callback for callback in found if not callable(callback)]:
        raise JaxcogError(f"A callback is a function of an EpochEnd, and {wrong[0]!r} is none.")
    return found


def path_or_none(place: Place | None) -> Path | None:
    return None if place is None else Path(place)
