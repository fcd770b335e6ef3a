"""A sweep trains some points of settings. Each is a run of its own, under the sweep's folder."""

import contextlib
import json
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import Config, load_config
from jaxcog.data.read import Data, data_name, read_data
from jaxcog.data.selection import completed, scored_directions, selecting_metric, trained_corpus
from jaxcog.data.splits import check_folds
from jaxcog.exceptions import JaxcogError
from jaxcog.files import write_text
from jaxcog.jobs.request import Request, default_folder, preset_as_begun
from jaxcog.jobs.search import choose_points
from jaxcog.jobs.starting import with_inherited, with_known_names
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.metrics.rows import EpochEnd
from jaxcog.metrics.summary import interval, seed_means
from jaxcog.runs.folder import RunFolder, is_empty, locked, read_json, write_json
from jaxcog.runs.run import Run

POINTS, TRIALS = "points", "trials"  # the folders of the whole runs, and of the short ones
TRIAL_BUDGET = 0.25


class Point(NamedTuple):
    """`Point` is a sweep point. `dev` is its mean dev score over seeds, inside a 95% interval.

    It can be given wherever a run's path is taken.
    """

    settings: dict[str, Any]
    path: Path
    metric: str
    dev: float
    low: float
    high: float
    seeds: int  # those that have scores

    @property
    def is_dropped(self) -> bool:
        """Tell whether the point was dropped, so that its run and its score are a short trial's."""
        return self.path.parent.name == TRIALS

    def __fspath__(self) -> str:
        return str(self.path)


@dataclass(frozen=True)
class Sweep:
    path: Path
    record: dict[str, Any]  # what `sweep.json` holds
    requests: list[Request]

    def train(
        self,
        is_shown: bool,
        profile: bool = False,
        callbacks: Sequence[Callable[[EpochEnd], object]] = (),
    ) -> list[Point]:
        """Train what is missing, and return the points, best first."""
        from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
        from jaxcog.jobs.training import train_runs

        wait_for_hosts()
        with locked(self.path) if is_first_host() else contextlib.nullcontext():
            if is_first_host():
                write_json(self.path / "sweep.json", self.record)
            kept = self.requests
            if drop := self.record.get("drop"):
                trials = list(map(self._trial, kept))
                train_runs(trials, self.path / TRIALS, is_shown, callbacks=callbacks)
                order = _ranked([trial.folder.path for trial in trials], [])
                best = {p.path.name for p in order[: len(order) - int(drop * len(order) + 1e-9)]}
                kept = [r for r in kept if r.folder.path.name in best or r.folder.exists()]
            train_runs(kept, self.path, is_shown, profile, callbacks)
            return rank(self.path, is_written=is_first_host())

    def _trial(self, request: Request) -> Request:
        path = self.path / TRIALS / request.folder.path.name
        return request.sibling(path, budget=TRIAL_BUDGET * request.config.budget)


def runs_in(path: Path, kind: str) -> list[Path]:
    """Return a sweep's POINTS or TRIALS in the order of their numbers."""
    found = (run.parent for run in path.glob(f"{kind}/*/run.json") if run.parent.name.isdecimal())
    return sorted(found, key=lambda run: int(run.name))


def rank(path: Path, is_written: bool = True) -> list[Point]:
    """Return a sweep's points, best first and the dropped ones last, and write its table."""
    keys, whole = list(read_json(path / "sweep.json")["vary"]), runs_in(path, POINTS)
    dropped = [run for run in runs_in(path, TRIALS) if path / POINTS / run.name not in whole]
    points = _ranked(whole, keys) + _ranked(dropped, keys)
    if is_written:
        write_text(
            path / "sweep.tsv", "".join("\t".join(row) + "\n" for row in table(points, path))
        )
    return points


def _ranked(paths: Sequence[Path], keys: Sequence[str]) -> list[Point]:
    runs, points = list(map(Run, paths)), []
    is_short = runs and selecting_metric(runs[0].corpus, runs[0].config) == "edit_distance"
    metric, sign = ("edit_distance", 1) if is_short else ("bleu", -1)
    for run in runs:
        means = list(seed_means(run.scores, "dev", metric).values())
        settings = {key: run.config.value_of(key) for key in keys}
        points.append(Point(settings, run.path, metric, *interval(means), len(means)))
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
    data: Data,
    out: str | Path | None,
    preset: Config | str | Path | None,
    resume: bool,
    settings: dict[str, Any],
    *,
    vary: Mapping[str, Any],
    listed: Iterable[Mapping[str, Any]],
    random: int,
    drop: float,
) -> Sweep:
    if not 0 <= drop < 1:
        raise JaxcogError(f"drop is the share of points to drop, from 0 to below 1, not {drop}.")
    path = Path(out) if out else default_folder(f"{data_name(data)}-sweep", resume)
    begun = preset_as_begun(preset, RunFolder(path / POINTS / "1"))
    base = load_config(begun, **with_inherited(begun, settings))
    values, points = choose_points(base, vary, listed, random)
    record: dict[str, Any] = {"vary": values}
    record |= {"points": points} if random or list(vary) != list(values) else {}
    record |= {"drop": float(drop)} if drop else {}
    _check_folder(path, record, resume)
    corpus, decisions, _ = read_data(data, base)
    corpus = with_known_names(corpus, base)
    base = completed(corpus, base)
    scored_directions(trained_corpus(corpus, base), base)
    check_folds(corpus, base)
    whole = Request(RunFolder(path), base, corpus, data_name(data), resume, bool(decisions.changes))
    requests = [
        whole.sibling(path / POINTS / str(number), **point)
        for number, point in enumerate(points, 1)
    ]
    if is_empty(path):
        warn_of_unread([request.config for request in requests], preset)
    return Sweep(path, record, requests)


def _check_folder(path: Path, record: dict[str, Any], resume: bool) -> None:
    if is_empty(path):
        return
    if not (path / "sweep.json").is_file():
        raise JaxcogError(f"{path} exists and is not a sweep. Choose another --out.")
    if not resume:
        raise JaxcogError(
            f"{path} already holds a sweep. Add --resume to go on with it, or choose another --out."
        )
    if json.dumps(stored := read_json(path / "sweep.json", "vary")) != json.dumps(record):
        dropping = f", and drops {stored['drop']}" if "drop" in stored else ""
        raise JaxcogError(
            f"{path} varies {stored['vary']}{dropping}. Give the same points and the same --drop, "
            "or choose another --out."
        )
