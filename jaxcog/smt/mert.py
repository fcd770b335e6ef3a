"""Minimum error rate training (Och 2003) finds the weights that maximise dev BLEU."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.compiled import compiled
from jaxcog.metrics.bleu import ORDER, STATISTICS, bleu
from jaxcog.metrics.scores import word_statistics
from jaxcog.smt.decoder import Candidate

ROUNDS, PASSES = 4, 2
N_BEST = 20
# Of one line search: n-best lists say little about weights far from those that made them.
REACH = 0.5


class Pool(NamedTuple):
    """`Pool` has the candidates of one dev word after another."""

    features: Float[np.ndarray, "candidate feature"]
    counts: Int[np.ndarray, "candidate statistics"]  # of BLEU
    ends: Int[np.ndarray, "word"]


def smooth_bleu(sums: Float[np.ndarray, "*corpus statistics"]) -> Float[np.ndarray, "*corpus"]:
    """Return BLEU with 1 added to each count, so that words too short for 4-grams still tune."""
    return bleu(sums + (np.arange(STATISTICS) < 2 * ORDER))


@compiled
def envelopes(
    heights: Float[np.ndarray, "line"],
    slopes: Float[np.ndarray, "line"],
    ends: Int[np.ndarray, "_"],
) -> tuple[Float[np.ndarray, "line"], Int[np.ndarray, "line"]]:
    """Return from where on each line is the highest of its word's, and which was before it.

    A word's first line starts at -inf after line -1, and one that is never highest starts at NaN.
    """
    starts, before, first = np.full(len(heights), np.nan), np.full(len(heights), -1), 0
    for end in ends:
        top = first
        for line in range(first, end):  # far to the left, the least slope is the highest
            if (slopes[line], -heights[line]) < (slopes[top], -heights[top]):
                top = line
        starts[top] = -np.inf
        while True:
            chosen, at = top, np.inf
            for line in range(first, end):
                if slopes[line] > slopes[top]:
                    meets = (heights[top] - heights[line]) / (slopes[line] - slopes[top])
                    if (meets, -slopes[line]) < (at, -slopes[chosen]):
                        chosen, at = line, meets
            if chosen == top:
                break
            starts[chosen], before[chosen], top = max(at, starts[top]), top, chosen
        first = end
    return starts, before


def line_search(
    pool: Pool, weights: Float[np.ndarray, "feature"], axis: int
) -> tuple[float, float]:
    """Return the best step along one feature, and the BLEU there.

    It is exact: BLEU is a step function.
    """
    starts, before = envelopes(pool.features @ weights, pool.features[:, axis].copy(), pool.ends)
    (lines,) = np.nonzero(~np.isnan(starts))
    changes = pool.counts[lines] - pool.counts[before[lines]] * (before[lines, None] >= 0)
    order = np.argsort(starts[lines], kind="stable")
    edges = np.append(starts[lines][order], np.inf).clip(-REACH, REACH)
    is_open = np.diff(edges) > 1e-6
    low, high = edges[:-1][is_open], edges[1:][is_open]
    bleus = smooth_bleu(changes[order].cumsum(0)[is_open])
    steps = np.where((low < 0) & (high > 0), 0, (low + high) / 2)
    best = np.argmax(bleus - 1e-6 * np.abs(steps))
    return float(steps[best]), float(bleus[best])


def tune(
    decode: Callable[[list[float]], list[list[Candidate]]],
    golds: Sequence[Sequence[str]],
    first: Sequence[float],
) -> list[float]:
    """Return the feature weights that score best on dev words.

    `decode` gives each dev word's n-best list under some weights.
    """
    seen: list[dict[tuple, list[int]]] = [{} for _ in golds]
    weights, tried = np.array(first, float), []
    for round in range(ROUNDS + 1):
        lists: list[list[tuple]] = [
            [(c.word, *c.features) for c in found] for found in decode(weights.tolist())
        ]
        new = [(i, key) for i, keys in enumerate(lists) for key in keys if key not in seen[i]]
        counts = word_statistics([key[0] for _, key in new], [golds[i] for i, _ in new])
        for (word, key), row in zip(new, counts.tolist()):
            seen[word][key] = row
        tops = [own[keys[0]] for own, keys in zip(seen, lists)]
        tried.append((float(smooth_bleu(np.sum(tops, 0))), -round, weights.tolist()))
        pool = Pool(
            np.array([key[1:] for own in seen for key in own], float),
            np.array([row for own in seen for row in own.values()]),
            np.cumsum(list(map(len, seen))),
        )
        for axis in list(range(len(weights))) * PASSES if round < ROUNDS else ():
            weights[axis] += line_search(pool, weights, axis)[0]
        if weights.tolist() == tried[-1][2]:
            break
    return max(tried)[2]
