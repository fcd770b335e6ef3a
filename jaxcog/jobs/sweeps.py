"""A sweep trains some points of settings. Each is a run of its own, under the sweep's folder."""

import contextlib
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jaxcog.config import (
    SPEED_SETTINGS,
    Config,
    Preset,
    Settings,
    differences,
    load_config,
    preset_settings,
)
from jaxcog.exceptions import JaxcogError
from jaxcog.jobs.choice import choose, names_a_model
from jaxcog.jobs.job import NO_CHOICE, Choice, Job, Variant, prepare_variants
from jaxcog.jobs.ranking import (
    POINTS,
    TRIALS,
    Point,
    by_dev_score,
    is_sweep,
    rank,
    runs_in,
    write_ranking,
)
from jaxcog.jobs.search import choose_points
from jaxcog.metrics.summary import checked_metric
from jaxcog.reading.read import Data
from jaxcog.results import Watcher
from jaxcog.runs.folder import RunFolder, is_empty, locked, read_json, write_json

TRIAL_BUDGET = 0.25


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
                order = by_dev_score(self.path, runs_in(self.path, TRIALS))
                for point in order[len(order) - int(drop * len(order) + 1e-9) :]:
                    if not (self.path / POINTS / point.path.name).exists():
                        del kept[point.path.name]
            jobs = list(kept.values())
            train(jobs, self.path, progress=progress, profile=profile, watchers=watchers)
            points = rank(self.path)
            if is_first_host():
                write_ranking(self.path, points)
            return points

    def _trial(self, number: str, job: Job) -> Job:
        folder = RunFolder(self.path / TRIALS / number)
        seeds = job.config.seeds + (folder.config().seeds if folder.exists() else ())
        config = job.config.replace(budget=TRIAL_BUDGET * job.config.budget, seeds=seeds)
        trial = Job(config, job.reading, folder, job.reason)
        trial.check_folder()
        return trial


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
    metric: str = "",
) -> Sweep:
    if not 0 <= drop < 1:
        raise JaxcogError(f"drop is the share of points to drop, from 0 to below 1, not {drop}.")
    stored = _stored(path, resume)
    listed = listed.to_dict("records") if hasattr(listed, "to_dict") else list(listed)
    varied = [key for point in (*listed, vary) for key in point]
    if not stored:
        reading, choice = choose(data, preset, settings, varied)
    else:  # a begun sweep keeps its model
        is_kept = "chosen" in stored and not names_a_model(preset, settings)
        reading, choice = data, Choice(*stored["chosen"]) if is_kept else NO_CHOICE
    base = load_config(choice.preset or preset, **{**choice.settings, **settings})
    values, points = choose_points(base, vary, listed, random, stored.get("points", []))
    record: dict[str, Any] = {"vary": values} | ({"chosen": choice} if choice.preset else {})
    record |= {"points": points} if random or list(vary) != list(values) else {}
    record |= {"drop": float(drop)} if drop else {}
    if metric := checked_metric(metric) or stored.get("metric", ""):
        record["metric"] = metric
    if stored:
        _check_same(path, stored, json.loads(json.dumps(record)), may_grow=random > 0)
    variants = []
    for number, point in enumerate(points, 1):
        trial = RunFolder(path / TRIALS / str(number))  # which is all that a dropped point has
        if trial.exists() and "budget" not in preset_settings(preset) | dict(settings):
            point = {"budget": trial.config().budget / TRIAL_BUDGET, **point}
        variants.append(Variant(path / POINTS / str(number), point, trial.path))
    is_begun = [any(RunFolder(run).exists() for run in (v.out, v.like) if run) for v in variants]
    # New points must get what the first would get, if it too were new.
    anew = [Variant(None, variants[0].changes)] if is_begun[0] and not all(is_begun) else []
    jobs = prepare_variants(reading, preset, settings, variants + anew, resume, choice)
    if anew:
        _check_alike(path, jobs[0].config, jobs.pop().config)
    return Sweep(path, record, jobs)


def _check_alike(path: Path, begun: Config, new: Config) -> None:
    if changes := differences(new, begun, ignore=("seeds", *SPEED_SETTINGS)):
        told = ", ".join(f"{key}={value!r}" for key, value in changes.items())
        raise JaxcogError(
            f"The points of {path} were trained with {told}, and new ones would not be. Set those "
            "too, or choose another --out."
        )


def _stored(path: Path, resume: bool) -> dict[str, Any]:
    """Return the record of the sweep that is resumed, if there is one."""
    if is_empty(path):
        return {}
    if not is_sweep(path):
        raise JaxcogError(f"{path} exists and is not a sweep. Choose another --out.")
    if not resume:
        raise JaxcogError(
            f"{path} already holds a sweep. Add --resume to go on with it, or choose another --out."
        )
    return read_json(path / "sweep.json", "vary")


def _check_same(path: Path, stored: dict[str, Any], record: dict[str, Any], may_grow: bool) -> None:
    """Raise unless each of a stored sweep's points keeps its number."""
    if may_grow and "points" in stored:
        record = record | {
            "vary": stored["vary"],
            "points": record["points"][: len(stored["points"])],
        }
    if any(
        json.dumps(stored.get(k)) != json.dumps(record.get(k)) for k in ("vary", "points", "drop")
    ):
        dropping = f", and drops {stored['drop']}" if "drop" in stored else ""
        raise JaxcogError(
            f"{path} varies {stored['vary']}{dropping}. Give the same points and the same --drop, "
            "or choose another --out. --random may grow."
        )
