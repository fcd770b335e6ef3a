"""Score several runs on the same held-out words, under the same resamples of cognate sets."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Direction
from jaxcog.exceptions import JaxcogError
from jaxcog.metrics.bleu import bleu
from jaxcog.metrics.scores import edits_to_nearest, word_statistics
from jaxcog.metrics.significance import half_interval, leads_by_set, permutation_p, resampled_scores
from jaxcog.predicting.answers import Answer, read_answers
from jaxcog.predicting.run import Run


class Paired(NamedTuple):
    """This holds each system's scores: first as observed, and then under each resample."""

    by_seed: Float[np.ndarray, "system 1+resample seed direction"]
    sets: Int[np.ndarray, "direction+1"]  # how many are tested in each direction, and in all
    seeds: list[int]
    directions: list[Direction]
    leads: Callable[[int, int], Float[np.ndarray, "direction set"]]  # of one system over another

    @property
    def scores(self) -> Float[np.ndarray, "system direction"]:
        return np.nanmean(self.by_seed[:, 0], 1)

    def test(self, a: int, b: int) -> tuple[Float[np.ndarray, "direction+1"], ...]:
        """Return one system's lead over another, its p-value, and half its 95% interval.

        Each has a figure for each direction, and a last one for their mean.
        """
        gaps = np.nanmean(self.by_seed[a] - self.by_seed[b], 1)
        gaps = np.column_stack([gaps, gaps.mean(-1)])
        leads, half = self.leads(a, b), half_interval(gaps, self.sets)
        p = np.array([permutation_p(own) for own in (*leads, leads.sum(0))])
        # Where few words differ, the bootstrap is too sure.
        return gaps[0], p, np.where(p > 0.05, np.maximum(half, np.abs(gaps[0])), half)


def pair_runs(runs: Sequence[Run], part: str, metric: str) -> Paired | None:
    """Score runs on the seeds and directions that all have, or return None if there are none.

    After the runs comes one more system, which answers with the source word.
    """
    seeds = sorted(set.intersection(*(set(run.config.seeds) for run in runs)))
    if not seeds:
        raise JaxcogError("These runs share no seed, so they were tested on different words.")
    keys, statistics = [], []
    for seed in seeds:
        if (answers := _word_for_word(runs, seed, part))[0]:
            keys += [(answer.set, seed, answer.direction) for answer in answers[0]]
            copied = [answer._replace(prediction=answer.input) for answer in answers[0]]
            statistics.append(np.stack([_statistics(own, metric) for own in (*answers, copied)]))
    return pair_statistics(keys, np.concatenate(statistics, 1), metric) if keys else None


def pair_statistics(
    keys: Sequence[tuple[str, int, Direction]],
    statistics: Float[np.ndarray, "system word statistics"],
    metric: str,
) -> Paired:
    """Score systems by their words' statistics. `keys` has each word's set, seed and direction."""
    numbers = [{value: i for i, value in enumerate(dict.fromkeys(column))} for column in zip(*keys)]
    sets, seeds, directions = (
        np.array([number[v] for v in column]) for number, column in zip(numbers, zip(*keys))
    )
    score = bleu if metric == "bleu" else lambda sums: sums[..., 0] / sums[..., 1]
    scores = resampled_scores(statistics, sets, seeds, directions, score)
    sizes = [len(set(sets[directions == index])) for index in range(len(numbers[2]))]
    return Paired(
        *(scores, np.array([*sizes, len(numbers[0])]), list(numbers[1]), list(numbers[2])),
        lambda a, b: leads_by_set(statistics[[a, b]], sets, seeds, directions, score),
    )


def _word(answer: Answer) -> tuple:
    """Return what a word is known by. A set's name depends on which languages were read."""
    return answer.direction, answer.input, answer.golds


def _word_for_word(runs: Sequence[Run], seed: int, part: str) -> list[list[Answer]]:
    answers = [sorted(read_answers(run, seed, part), key=_word) for run in runs]
    shared = set.intersection(*({answer.direction for answer in own} for own in answers))
    answers = [[answer for answer in own if answer.direction in shared] for own in answers]
    if any(seed in run.diverged and run.config.folds for run in runs):  # a fold may have no answers

        def in_fold(answer: Answer) -> tuple:
            return answer.set, _word(answer), answer.fold if part == "dev" else 0

        words = set.intersection(*(set(map(in_fold, own)) for own in answers))
        answers = [[answer for answer in own if in_fold(answer) in words] for own in answers]
    for run, own in zip(runs, answers):
        if list(map(_word, own)) != list(map(_word, answers[0])):
            raise JaxcogError(
                f"{run.path} and {runs[0].path} have different {part} words for seed {seed}. "
                "Compare runs with the same data, languages, split, folds and --init."
            )
    return answers


def _statistics(answers: Sequence[Answer], metric: str) -> Float[np.ndarray, "word statistics"]:
    if metric == "bleu":
        return word_statistics([a.prediction for a in answers], [a.golds for a in answers])
    edits = np.array([edits_to_nearest(a.prediction, a.golds) for a in answers])
    scores = 100 * (edits == 0) if metric == "accuracy" else edits
    return np.column_stack([scores, np.ones_like(edits)])
