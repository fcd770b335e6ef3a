"""Find which system beats which, where, and whether that could be chance."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from jaxcog.analysis.rows import Comparison, Difference
from jaxcog.exceptions import JaxcogError
from jaxcog.jobs.ranking import label_of
from jaxcog.metrics.significance import holm, p_over_seeds
from jaxcog.predicting.paired import Paired, pair_runs
from jaxcog.predicting.run import Run

COPY = "copy"  # the baseline that answers with the source word


def names_of(runs: Sequence[Run]) -> list[str]:
    """Name a sweep's points by their settings, and runs by their setups or else their folders."""
    labels = [label_of(run) or run.config.setup for run in runs]
    for names in (labels, [run.path.name for run in runs]):
        if len({*names, COPY, ""}) == len(runs) + 2:
            return names
    return [f"{number}: {run.path}" for number, run in enumerate(runs, 1)]


def compare(runs: Sequence[Run], metric: str) -> Comparison:
    """Compare runs on the seeds and directions that they all have."""
    paired, names = pair_runs(runs, "test", metric), names_of(runs)
    cautions = [f"{name}: {text}" for name, run in zip(names, runs) for text in run.cautions()]
    if paired is None:
        fault = "These runs have no scores in a shared direction between two languages."
        raise JaxcogError(" ".join([fault, *cautions]))
    found = compare_paired([*names, COPY], paired, metric)
    found.has_folds, found.cautions = bool(runs[0].config.folds), cautions
    return found


def compare_paired(systems: list[str], paired: Paired, metric: str) -> Comparison:
    differences = []
    for a, b in itertools.combinations(range(len(systems)), 2):
        gaps, p, halves = paired.test(a, b)
        with_seeds = np.maximum(p, p_over_seeds(paired.by_seed[a] - paired.by_seed[b], paired.sets))
        p[:-1] = holm(p[:-1])
        with_seeds[:-1] = holm(with_seeds[:-1])
        known = [None if math.isnan(own) else own for own in with_seeds.tolist()]
        figures = zip(*(x.tolist() for x in (gaps, gaps - halves, gaps + halves, p)), known)
        differences += [
            Difference(systems[a], systems[b], str(direction), *own)
            for direction, own in zip([*paired.directions, "mean"], figures)
        ]
    scores = paired.scores
    return Comparison(differences, metric, paired.seeds, systems, paired.directions, scores)
