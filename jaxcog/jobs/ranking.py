"""Rank a sweep's points by their dev scores, and test each against the best."""

import math
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from jaxcog.data.selection import selecting_metric, usual_metric
from jaxcog.exceptions import JaxcogError
from jaxcog.files import write_text
from jaxcog.metrics.summary import LEVEL, METRICS, seed_means
from jaxcog.predicting.run import Run
from jaxcog.runs.folder import RunFolder, read_json

POINTS, TRIALS = "points", "trials"  # the folders of the whole runs, and of the short ones
LEGEND = (
    "p, low and high are from a paired test against the best point. A point's 95% interval holds "
    "the best score if chance could explain the gap. p is corrected for the number of points, and "
    f"like_best marks p > {LEVEL}."
)


class Point(NamedTuple):
    """`Point` is a sweep point. `dev` is its mean dev score over seeds.

    `low` and `high` lie as far from `dev` as the 95% interval of its paired difference from the
    best point reaches, within the metric's range. They and `p` are NaN for a point that was
    dropped, or has no scores. A point can be given wherever a run's path is taken.
    """

    settings: dict[str, Any]
    path: Path
    metric: str
    dev: float
    low: float
    high: float
    seeds: int  # those that have scores
    diverged: tuple[int, ...] = ()  # the seeds that did
    stopped: tuple[int, ...] = ()  # the seeds that a callback ended early
    p: float = math.nan  # against the best, corrected for the number of points by Holm's method

    @property
    def is_dropped(self) -> bool:
        """Tell whether the point was dropped, so that its run and its score are a short trial's."""
        return self.path.parent.name == TRIALS

    @property
    def is_like_best(self) -> bool:
        """Tell whether the point is the best, or cannot be told from it on the dev words."""
        return self.p > LEVEL

    def __fspath__(self) -> str:
        return str(self.path)


def is_sweep(path: Path) -> bool:
    return (path / "sweep.json").is_file()


def label_of(run: Run) -> str:
    """Return the settings that tell a sweep's point from the others, or nothing for another run."""
    kind = run.path.absolute().parent
    if kind.name not in (POINTS, TRIALS) or not is_sweep(kind.parent):
        return ""
    keys = read_json(kind.parent / "sweep.json", "vary")["vary"]
    label = " ".join(f"{key}={run.config.value_of(key)}" for key in keys)
    return f"{label} (trial)" if kind.name == TRIALS else label


def runs_in(path: Path, kind: str) -> list[Path]:
    """Return a sweep's POINTS or TRIALS in the order of their numbers."""
    found = (run.parent for run in path.glob(f"{kind}/*/run.json") if run.parent.name.isdecimal())
    return sorted(found, key=lambda run: int(run.name))


def require_finished(path: Path) -> None:
    folders = [RunFolder(run) for kind in (POINTS, TRIALS) for run in runs_in(path, kind)]
    if not (path / "sweep.tsv").exists() or not all(r.manifest()["finished"] for r in folders):
        raise JaxcogError(
            f"{path} is no finished sweep. To finish one, run its command again with --resume."
        )


def rank(path: Path, metric: str = "") -> list[Point]:
    """Return a sweep's points, best first and the dropped ones last."""
    whole = runs_in(path, POINTS)
    dropped = [run for run in runs_in(path, TRIALS) if path / POINTS / run.name not in whole]
    points = _tested(by_dev_score(path, whole, metric))
    return points + by_dev_score(path, dropped, points[0].metric if points else metric)


def by_dev_score(sweep: Path, paths: Sequence[Path], metric: str = "") -> list[Point]:
    """Order some runs of a sweep by a metric, or else by the sweep's own."""
    record, runs, points = read_json(sweep / "sweep.json", "vary"), list(map(Run, paths)), []
    for run in runs:
        metric = metric or record.get("metric") or selecting_metric(run.corpus, run.config)
        metric = metric if metric in METRICS else usual_metric(run.corpus)
        means = list(seed_means(run.scores, "dev", metric).values())
        settings = {key: run.config.value_of(key) for key in record["vary"]}
        figures = fmean(means or [math.nan]), math.nan, math.nan, len(means)
        points.append(
            Point(settings, run.path, metric, *figures, (*run.diverged,), (*run.stopped,))
        )
    # A point that lost seeds to divergence is not to be trusted on those that are left.
    return sorted(
        points, key=lambda p: (not p.seeds, len(p.diverged), -METRICS[metric].sign * p.dev)
    )


def _tested(points: list[Point]) -> list[Point]:
    """Test the points one at a time, so that one which lost a seed costs the others none."""
    from jaxcog.metrics.significance import holm
    from jaxcog.predicting.paired import pair_runs

    if not points or not points[0].seeds:
        return points
    best, tests = Run(points[0].path), {}
    for index, point in enumerate(points[1:], 1):
        if paired := pair_runs([Run(point.path), best], "dev", point.metric):
            tests[index] = [float(figure[-1]) for figure in paired.test(0, 1)[1:]]
    corrected = holm(np.array([p for p, _ in tests.values()])).tolist()
    found = {0: (1.0, 0.0)} | {i: (p, half) for (i, (_, half)), p in zip(tests.items(), corrected)}
    most = 100.0 if METRICS[points[0].metric].sign > 0 else math.inf
    return [
        point._replace(low=max(point.dev - half, 0.0), high=min(point.dev + half, most), p=p)
        for index, point in enumerate(points)
        for p, half in [found.get(index, (math.nan, math.nan))]
    ]


def verdict(points: Sequence[Point]) -> str:
    """Say which of the ranked points won, and which others the dev words cannot tell from it."""
    best, *others = (" ".join(f"{k}={v}" for k, v in p.settings.items()) for p in points)
    if math.isnan(points[0].dev):
        return "No point has a dev score."
    text = f"{best} won, with a dev {points[0].metric} of {points[0].dev:.2f}."
    if ties := [name for name, point in zip(others, points[1:]) if point.is_like_best]:
        return f"{text} These tie with it, within chance: {'; '.join(ties)}."
    is_tested = any(not math.isnan(point.p) for point in points[1:])
    return text + " Every other finished point is behind by more than chance." * is_tested


def table(points: Sequence[Point], root: Path = Path()) -> list[list[str]]:
    header = ["rank", *points[0].settings, f"dev_{points[0].metric}", "low", "high", "seeds", "run"]
    rows = [[*header, "p", "like_best"]] + [
        [
            str(rank),
            *map(str, point.settings.values()),
            *("" if math.isnan(x) else f"{x:.2f}" for x in (point.dev, point.low, point.high)),
            str(point.seeds),
            str(point.path.relative_to(root) if root != Path() else point.path),
            "" if rank == 1 or math.isnan(point.p) else f"{point.p:.2g}",
            "yes" if point.is_like_best else "" if math.isnan(point.p) else "no",
        ]
        for rank, point in enumerate(points, 1)
    ]
    for name in ("diverged", "stopped"):
        cells = [", ".join(map(str, getattr(point, name))) for point in points]
        for row, cell in zip(rows, [f"{name}_seeds", *cells]) if any(cells) else ():
            row.append(cell)
    return rows


def write_ranking(path: Path, points: Sequence[Point]) -> None:
    write_text(path / "sweep.tsv", "".join("\t".join(row) + "\n" for row in table(points, path)))
