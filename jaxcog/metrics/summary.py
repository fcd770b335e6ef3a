"""Average scores over directions and seeds."""

import math
import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from jaxcog.exceptions import unknown
from jaxcog.results import Score

FEW_WORDS = 20  # a test set smaller than this gives a very noisy score
LEVEL = 0.05  # a difference is clear at this p-value or less


class Metric(NamedTuple):
    label: str
    sign: int  # 1 where more is better, and else -1
    digits: int


METRICS = {
    "bleu": Metric("BLEU", 1, 1),
    "accuracy": Metric("accuracy", 1, 1),
    "edit_distance": Metric("edit distance", -1, 2),
}


def checked_metric(name: str) -> str:
    """Return a key of METRICS for a name as it was typed, or nothing for none."""
    key = name.strip().lower().replace(" ", "_").replace("-", "_")
    if key and key not in METRICS:
        raise unknown("metric", name, METRICS)
    return key


def seed_means(scores: Iterable[Score], part: str, metric: str) -> dict[int, float]:
    """Return each seed's mean off the diagonal, or on it if there is nothing else."""
    rows = [row for row in scores if row.split == part]
    by_seed = defaultdict(list)
    for row in [row for row in rows if row.source != row.target] or rows:
        by_seed[row.seed].append(getattr(row, metric))
    return {seed: statistics.fmean(values) for seed, values in by_seed.items()}


def mean_and_sd(values: Sequence[float], digits: int = 1) -> str:
    spread = f" ± {statistics.stdev(values):.{digits}f}" if len(values) > 1 else ""
    return f"{statistics.fmean(values):.{digits}f}{spread}"


def mean_score(scores: Sequence[Score], part: str, metric: str) -> str:
    """Return the mean off the diagonal ± its sd over seeds, or n/a if there is none."""
    means = list(seed_means(scores, part, metric).values())
    return mean_and_sd(means, 2 if metric == "edit_distance" else 1) if means else "n/a"


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """Return the mean, and Student's 95% interval for it.

    NaN for what too few values cannot give.
    """
    from scipy.special import stdtrit

    mean = statistics.fmean(values) if values else math.nan
    if len(values) < 2:
        return mean, math.nan, math.nan
    student = float(stdtrit(len(values) - 1, 0.975))
    half = student * statistics.stdev(values) / math.sqrt(len(values))
    return mean, mean - half, mean + half
