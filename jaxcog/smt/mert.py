"""Minimum error rate training (Och 2003) finds the weights that maximise dev BLEU."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float

from jaxcog.metrics.bleu import ORDER, STATISTICS, bleu
from jaxcog.metrics.scores import word_statistics
from jaxcog.smt.decoder import Candidate

ROUNDS, PASSES = 4, 2
N_BEST = 20
# Of one line search: n-best lists say little about weights far from those that made them.
REACH = 0.5
# One dev word's candidates: their features, and their BLEU statistics.
Pool = tuple[Float[np.ndarray, "candidate feature"], Float[np.ndarray, "candidate statistics"]]


def smooth_bleu(sums: Float[np.ndarray, "*corpus statistics"]) -> Float[np.ndarray, "*corpus"]:
    """Return BLEU with 1 added to each count, so that words too short for 4-grams still tune."""
    return bleu(sums + (np.arange(STATISTICS) < 2 * ORDER))


def envelope(heights: Sequence[float], slopes: Sequence[float]) -> list[tuple[float, int]]:
    """Return which line is highest from where on, from left to right."""
    hull: list[tuple[float, int]] = []
    for line in sorted(range(len(slopes)), key=lambda k: (slopes[k], heights[k])):
        start = -np.inf
        while hull:
            since, other = hull[-1]
            if slopes[line] > slopes[other]:
                start = (heights[other] - heights[line]) / (slopes[line] - slopes[other])
                if start > since:
                    break
            hull.pop()
            start = -np.inf
        hull.append((start, line))
    return hull


def line_search(
    pools: Sequence[Pool], weights: Float[np.ndarray, "feature"], axis: int
) -> tuple[float, float]:
    """Return the best step along one feature, and the BLEU there.

    It is exact: BLEU is a step function.
    """
    places: list[float] = []
    changes = []
    for features, counts in pools:
        starts, lines = zip(*envelope((features @ weights).tolist(), features[:, axis].tolist()))
        places += starts
        changes.append(np.diff(counts[list(lines)], axis=0, prepend=0))
    order = np.argsort(places, kind="stable")
    edges = np.append(np.array(places)[order], np.inf).clip(-REACH, REACH)
    is_open = np.diff(edges) > 1e-6
    low, high = edges[:-1][is_open], edges[1:][is_open]
    bleus = smooth_bleu(np.concatenate(changes)[order].cumsum(0)[is_open])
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
        tops = [pool[keys[0]] for pool, keys in zip(seen, lists)]
        tried.append((float(smooth_bleu(np.sum(tops, 0))), -round, weights.tolist()))
        pools = [
            (np.array([key[1:] for key in pool]), np.array(list(pool.values()))) for pool in seen
        ]
        for axis in list(range(len(weights))) * PASSES if round < ROUNDS else ():
            weights[axis] += line_search(pools, weights, axis)[0]
        if weights.tolist() == tried[-1][2]:
            break
    return max(tried)[2]
