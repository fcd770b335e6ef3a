"""A sweep is a grid of settings. Each point is a run of its own, under the sweep's folder."""

import contextlib
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import Config, load_config
from jaxcog.data.read import read_data
from jaxcog.data.selection import (
    completed,
    scored_directions,
    selecting_metric,
    trained_corpus,
)
from jaxcog.data.settings import OF_THE_DATA
from jaxcog.exceptions import JaxcogError
from jaxcog.files import write_text
from jaxcog.jobs.request import Request, data_name, default_folder
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.metrics.summary import interval, seed_means
from jaxcog.runs.folder import RunFolder, is_empty, locked, read_json, write_json
from jaxcog.runs.run import Run

MAX_POINTS = 1000
# These decide which words are held out, so the points' dev scores could not be compared.
_FIXED = (*OF_THE_DATA, "seeds")


class Point(NamedTuple):
    """`Point` is a sweep point. `dev` is its mean dev score over seeds, inside a 95% interval."""

    settings: dict[str, Any]
    path: Path
    metric: str
    dev: float
    low: float
    high: float
    seeds: int  # those that have scores


@dataclass(frozen=True)
class Sweep:
    path: Path
    vary: dict[str, list[Any]]
    requests: list[Request]

    def train(self, is_shown: bool, profile: bool = False) -> list[Point]:
        """Train what is missing, and return the points, best first."""
        from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
        from jaxcog.jobs.training import train_runs

        wait_for_hosts()
        with locked(self.path) if is_first_host() else contextlib.nullcontext():
            if is_first_host():
                write_json(self.path / "sweep.json", {"vary": self.vary})
            train_runs(self.requests, self.path, is_shown, profile)
            points = self._ranked()
            if is_first_host():
                write_text(
                    self.path / "sweep.tsv",
                    "".join("\t".join(row) + "\n" for row in table(points, self.path)),
                )
        return points

    def _ranked(self) -> list[Point]:
        first = self.requests[0]
        is_short = (
            selecting_metric(trained_corpus(first.corpus, first.config), first.config)
            == "edit_distance"
        )
        metric, sign = ("edit_distance", 1) if is_short else ("bleu", -1)
        points = []
        for request in self.requests:
            means = list(seed_means(Run(request.folder.path).scores, "dev", metric).values())
            settings = {key: getattr(request.config, key) for key in self.vary}
            points.append(
                Point(settings, request.folder.path, metric, *interval(means), len(means))
            )
        # A point that lost seeds to divergence is not to be trusted on those that are left.
        return sorted(points, key=lambda point: (-point.seeds, sign * point.dev))


def table(points: Sequence[Point], root: Path = Path()) -> list[list[str]]:
    header = ["rank", *points[0].settings, f"dev_{points[0].metric}", "low", "high", "seeds", "run"]
    rows = [
        [
            str(rank),
            *map(str, point.settings.values()),
            *("" if math.isnan(x) else f"{x:.2f}" for x in (point.dev, point.low, point.high)),
            str(point.seeds),
            str(point.path.relative_to(root) if root != Path() else point.path),
        ]
        for rank, point in enumerate(points, 1)
    ]
    return [header, *rows]


def plan_sweep(
    data: str | Path | None,
    vary: Mapping[str, Sequence[Any]],
    out: str | Path | None,
    preset: Config | str | Path | None,
    resume: bool,
    settings: dict[str, Any],
) -> Sweep:
    base = load_config(preset, **settings)
    path = Path(out) if out else default_folder(f"{data_name(data)}-sweep", resume)
    grid = _checked_grid(base, vary)
    if not is_empty(path):
        if not (path / "sweep.json").is_file():
            raise JaxcogError(f"{path} exists and is not a sweep. Choose another --out.")
        if not resume:
            raise JaxcogError(
                f"{path} already holds a sweep. Add --resume to go on with it, or choose another "
                "--out."
            )
        if list(read_json(path / "sweep.json")["vary"].items()) != list(grid.items()):
            raise JaxcogError(
                f"{path} varies {read_json(path / 'sweep.json')['vary']}. Give the same, or "
                "choose another --out."
            )
    corpus, decisions, _ = read_data(data, base)
    base = completed(corpus, base)
    scored_directions(trained_corpus(corpus, base), base)
    whole = Request(
        RunFolder(path),
        base,
        corpus,
        data_name(data),
        resume,
        bool(decisions.changes),
    )
    requests = [
        whole.sibling(path / "points" / str(number), **dict(zip(grid, values)))
        for number, values in enumerate(itertools.product(*grid.values()), 1)
    ]
    if is_empty(path):
        warn_of_unread([request.config for request in requests], preset)
    return Sweep(path, grid, requests)


def _checked_grid(base: Config, vary: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
    if not vary or not all(vary.values()):
        raise JaxcogError("Say what to vary, such as --vary learning_rate=0.003,0.01.")
    if fixed := [key for key in vary if key in _FIXED]:
        raise JaxcogError(f"{fixed[0]} cannot vary in a sweep: the points' dev words would differ.")
    if (size := math.prod(map(len, vary.values()))) > MAX_POINTS:
        raise JaxcogError(f"This grid has {size:,} points, and the limit is {MAX_POINTS:,}.")
    return {
        key: list(dict.fromkeys(getattr(base.replace(**{key: value}), key) for value in values))
        for key, values in vary.items()
    }
