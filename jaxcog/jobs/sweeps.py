"""A sweep trains some points of settings. Each is a run of its own, under the sweep's folder."""

import contextlib
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import Preset, Settings, load_config, preset_settings
from jaxcog.data.selection import selecting_metric
from jaxcog.exceptions import JaxcogError
from jaxcog.files import write_text
from jaxcog.jobs.job import Job, Variant, prepare_variants
from jaxcog.jobs.search import choose_points
from jaxcog.metrics.summary import interval, seed_means
from jaxcog.predicting.run import Run
from jaxcog.reading.read import Data
from jaxcog.results import Watcher
from jaxcog.runs.folder import RunFolder, is_empty, locked, read_json, write_json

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
    diverged: tuple[int, ...] = ()  # the seeds that did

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
    jobs: list[Job]

    def train(self, progress: bool, profile: bool, watchers: Sequence[Watcher]) -> list[Point]:
        """Train what is missing, and return the points, best first."""
        from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
        from jaxcog.jobs.training import train

        wait_for_hosts()
        with locked(self.path) if is_first_host() else contextlib.nullcontext():
            if is_first_host():
                write_json(self.path / "sweep.json", self.record)
            kept = {str(number): job for number, job in enumerate(self.jobs, 1)}
            if drop := self.record.get("drop"):
                trials = list(map(self._trial, kept, kept.values()))
                train(trials, self.path / TRIALS, progress=progress, watchers=watchers)
                order = _ranked(runs_in(self.path, TRIALS), [])
                for point in order[len(order) - int(drop * len(order) + 1e-9) :]:
                    if not (self.path / POINTS / point.path.name).exists():
                        del kept[point.path.name]
            jobs = list(kept.values())
            train(jobs, self.path, progress=progress, profile=profile, watchers=watchers)
            return rank(self.path, is_written=is_first_host())

    def _trial(self, number: str, job: Job) -> Job:
        folder = RunFolder(self.path / TRIALS / number)
        seeds = job.config.seeds + (folder.config().seeds if folder.exists() else ())
        config = job.config.replace(budget=TRIAL_BUDGET * job.config.budget, seeds=seeds)
        trial = Job(config, job.reading, folder)
        trial.check_folder()
        return trial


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
        lines = ("\t".join(row) + "\n" for row in table(points, path))
        write_text(path / "sweep.tsv", "".join(lines))
    return points


def _ranked(paths: Sequence[Path], keys: Sequence[str]) -> list[Point]:
    runs, points = list(map(Run, paths)), []
    is_short = runs and selecting_metric(runs[0].corpus, runs[0].config) == "edit_distance"
    metric, sign = ("edit_distance", 1) if is_short else ("bleu", -1)
    for run in runs:
        means = list(seed_means(run.scores, "dev", metric).values())
        settings = {key: run.config.value_of(key) for key in keys}
        point = Point(settings, run.path, metric, *interval(means), len(means), (*run.diverged,))
        points.append(point)
    # A point that lost seeds to divergence is not to be trusted on those that are left.
    return sorted(
        points, key=lambda point: (not point.seeds, len(point.diverged), sign * point.dev)
    )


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
    if any(point.diverged for point in points):
        header.append("diverged_seeds")
        for row, point in zip(rows, points):
            row.append(", ".join(map(str, point.diverged)))
    return [header, *rows]


def plan_sweep(
    data: Data,
    path: Path,
    preset: Preset,
    resume: bool,
    settings: Settings,
    vary: Mapping[str, Any],
    listed: Iterable[Mapping[str, Any]],
    random: int,
    drop: float,
) -> Sweep:
    if not 0 <= drop < 1:
        raise JaxcogError(f"drop is the share of points to drop, from 0 to below 1, not {drop}.")
    values, points = choose_points(load_config(preset, **settings), vary, listed, random)
    record: dict[str, Any] = {"vary": values}
    record |= {"points": points} if random or list(vary) != list(values) else {}
    record |= {"drop": float(drop)} if drop else {}
    _check_folder(path, record, resume)
    variants = []
    for number, point in enumerate(points, 1):
        trial = RunFolder(path / TRIALS / str(number))  # which is all that a dropped point has
        if trial.exists() and "budget" not in preset_settings(preset) | dict(settings):
            point = {"budget": trial.config().budget / TRIAL_BUDGET, **point}
        variants.append(Variant(path / POINTS / str(number), point, trial.path))
    return Sweep(path, record, prepare_variants(data, preset, settings, variants, resume))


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
