"""Test paired differences where the same cognate set is tested in many directions and seeds."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse, special

from jaxcog.data.splits import rng_for

RESAMPLES = 500


def resampled_scores(
    statistics: Float[np.ndarray, "system word statistics"],
    sets: Int[np.ndarray, "word"],
    seeds: Int[np.ndarray, "word"],
    directions: Int[np.ndarray, "word"],
    metric: Callable[[np.ndarray], np.ndarray],
) -> Float[np.ndarray, "system 1+resample direction"]:
    """Return each direction's mean score over seeds: as observed, and then under each resample.

    A resample weighs whole cognate sets, alike in every seed, direction and system. The weights
    are the Bayesian bootstrap's, which never leave a small test set empty.
    """
    weights = rng_for("bootstrap").exponential(size=(sets.max() + 1, 1 + RESAMPLES))
    weights[:, 0] = 1
    systems, _, size = statistics.shape
    scores = np.zeros((systems, 1 + RESAMPLES, directions.max() + 1))
    for direction in range(scores.shape[-1]):
        (words,) = np.nonzero(directions == direction)
        own_seeds = np.unique(seeds[words], return_inverse=True)[1]
        rows = own_seeds[None, :, None] * systems * size + np.arange(systems * size).reshape(
            systems, 1, size
        )
        columns = np.broadcast_to(sets[words][None, :, None], rows.shape)
        shape = (own_seeds.max() + 1) * systems * size, len(weights)
        places = rows.ravel(), columns.ravel()
        by_set = sparse.csr_array((statistics[:, words].ravel(), places), shape)
        sums = (by_set @ weights).reshape(-1, systems, size, 1 + RESAMPLES)
        scores[..., direction] = metric(sums.swapaxes(-1, -2)).mean(0)
    return scores


def paired_test(
    differences: Float[np.ndarray, "1+resample *test"], sets: Int[np.ndarray, "*test"]
) -> tuple[Float[np.ndarray, "*test"], Float[np.ndarray, "*test"]]:
    """Return two-sided p-values and half 95% intervals, by a t test on the bootstrap's error.

    Counting resamples could not reach the small p-values that many directions call for.
    """
    freedom = np.maximum(sets - 1, 1)
    error = differences[1:].std(0) * np.sqrt((sets + 1) / freedom)  # these weights shrink it
    t = np.abs(differences[0]) / np.maximum(error, 1e-9)
    p = np.where(sets >= 5, 2 * special.stdtr(freedom, -t), 1)
    return p, special.stdtrit(freedom, 0.975) * error


def holm(p: Float[np.ndarray, "test"]) -> Float[np.ndarray, "test"]:
    """Return p-values corrected so that the chance of any false positive stays below them."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
