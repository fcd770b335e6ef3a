"""Gather what `compare` and `report` were given: runs, a sweep's points, or whole sweeps."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.data.selection import usual_metric
from jaxcog.jobs.ranking import Point, is_sweep, rank, require_finished
from jaxcog.metrics.summary import checked_metric
from jaxcog.predicting.run import Run

MOST_POINTS = 6  # of a sweep, so that the tables stay readable


class Systems(NamedTuple):
    runs: list[Run]
    metric: str
    sweeps: dict[Path, list[Point]]  # all the points of each whole sweep
    notes: list[str]


def gather(
    given: Sequence[str | os.PathLike], open_run: Callable[..., Run], metric: str
) -> Systems:
    """Open runs, and in place of a sweep its points that are best on the dev words."""
    metric, runs, sweeps, notes = checked_metric(metric), [], {}, []
    for item in given:
        if not is_sweep(path := Path(item)):
            runs.append(open_run(item))
            continue
        require_finished(path)
        points = sweeps[path] = rank(path, metric)
        shown = [point for point in points if not point.is_dropped][:MOST_POINTS]
        runs += map(open_run, shown)
        metric = points[0].metric
        if len(shown) < len(points):
            notes.append(
                f"Of the {len(points)} points of {path}, the {len(shown)} best on dev words are "
                "compared. For others, name their folders."
            )
    if sweeps:
        notes.append(
            "Choose a point by its dev score. One chosen on test words scores too well there."
        )
    metric = metric or next((item.metric for item in given if isinstance(item, Point)), "")
    return Systems(runs, metric or usual_metric(runs[0].corpus), sweeps, notes)
