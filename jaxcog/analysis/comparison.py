"""Find which system beats which, where, and whether that could be chance."""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from rapidfuzz.distance import Levenshtein

from jaxcog.analysis.answers import Answer, names_of, read_answers
from jaxcog.analysis.rows import Comparison, Difference
from jaxcog.data.corpus import Direction
from jaxcog.data.selection import selecting_metric
from jaxcog.exceptions import JaxcogError
from jaxcog.metrics.scores import corpus_bleu, word_statistics
from jaxcog.metrics.significance import holm, paired_test, resampled_scores
from jaxcog.predicting.run import Run

COPY = "copy"  # the baseline that answers with the source word


def compare(runs: Sequence[Run]) -> Comparison:
    """Compare runs on the seeds and directions that they all have."""
    seeds = sorted(set.intersection(*(set(run.config.seeds) for run in runs)))
    if not seeds:
        raise JaxcogError("These runs share no seed, so they were tested on different words.")
    metric = selecting_metric(runs[0].corpus, runs[0].config.replace(select="auto"))
    keys, statistics = [], []
    for seed in seeds:
        if (answers := _paired(runs, seed))[0]:
            keys += [(answer.set, seed, answer.direction) for answer in answers[0]]
            copied = [answer._replace(prediction=answer.input) for answer in answers[0]]
            of_seed = [_statistics(system, metric) for system in (*answers, copied)]
            statistics.append(np.stack(of_seed))
    cautions = [f"{n}: {text}" for n, run in zip(names_of(runs), runs) for text in run.cautions()]
    if not keys:
        fault = "These runs have no scores in a shared direction between two languages."
        raise JaxcogError(" ".join([fault, *cautions]))
    found = compare_statistics([*names_of(runs), COPY], keys, np.concatenate(statistics, 1), metric)
    found.has_folds, found.cautions = bool(runs[0].config.folds), cautions
    return found


def compare_statistics(
    systems: list[str],
    keys: Sequence[tuple[str, int, Direction]],
    statistics: Float[np.ndarray, "system word statistics"],
    metric: str,
) -> Comparison:
    """Compare systems by their words' statistics.

    `keys` holds each word's cognate set, seed and direction.
    """
    numbers = [{value: i for i, value in enumerate(dict.fromkeys(column))} for column in zip(*keys)]
    sets, seeds, directions = (
        np.array([number[v] for v in column]) for number, column in zip(numbers, zip(*keys))
    )
    score = corpus_bleu if metric == "bleu" else lambda sums: sums[..., 0] / sums[..., 1]
    scores = resampled_scores(statistics, sets, seeds, directions, score)
    sizes = np.array(
        [len(set(sets[directions == index])) for index in range(len(numbers[2]))]
        + [len(numbers[0])]
    )
    differences = []
    for a, b in itertools.combinations(range(len(systems)), 2):
        gaps = np.column_stack([scores[a] - scores[b], (scores[a] - scores[b]).mean(-1)])
        p, half = paired_test(gaps, sizes)
        p[:-1] = holm(p[:-1])
        for name, gap, own_half, own_p in zip(
            [*numbers[2], "mean"], gaps[0].tolist(), half.tolist(), p.tolist()
        ):
            differences.append(
                Difference(
                    systems[a], systems[b], str(name), gap, gap - own_half, gap + own_half, own_p
                )
            )
    return Comparison(
        differences, metric, list(numbers[1]), systems, list(numbers[2]), scores[:, 0]
    )


def _paired(runs: Sequence[Run], seed: int) -> list[list[Answer]]:
    """Return each run's answers, word for word."""
    answers = [read_answers(run, seed) for run in runs]
    shared = set.intersection(*({answer.direction for answer in of_run} for of_run in answers))
    answers = [
        sorted(answer for answer in of_run if answer.direction in shared) for of_run in answers
    ]
    if any(seed in run.diverged and run.config.folds for run in runs):  # a fold may have no answers
        words = set.intersection(*({answer[:5] for answer in of_run} for of_run in answers))
        answers = [[answer for answer in of_run if answer[:5] in words] for of_run in answers]
    for run, of_run in zip(runs, answers):
        if [answer[:5] for answer in of_run] != [answer[:5] for answer in answers[0]]:
            raise JaxcogError(
                f"{run.path} and {runs[0].path} have different test words for seed {seed}. "
                "Compare runs with the same data, languages, split, folds and --init."
            )
    return answers


def _statistics(answers: Sequence[Answer], metric: str) -> Float[np.ndarray, "word statistics"]:
    if metric == "bleu":
        return word_statistics(
            [answer.prediction for answer in answers], [answer.golds for answer in answers]
        )
    return np.array(
        [(min(Levenshtein.distance(a.prediction, gold) for gold in a.golds), 1) for a in answers]
    )
