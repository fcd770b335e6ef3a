"""Test paired differences where the same cognate set is tested in many directions and seeds."""

from collections.abc import Callable

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse, special

from jaxcog.data.splits import rng_for

RESAMPLES = 500
GRID = 16  # steps in the mean lead of a cognate set
LEAST_P = 1e-12  # below this, the Fourier transform's rounding would show


def resampled_scores(
    statistics: Float[np.ndarray, "system word statistics"],
    sets: Int[np.ndarray, "word"],
    seeds: Int[np.ndarray, "word"],
    directions: Int[np.ndarray, "word"],
    metric: Callable[[np.ndarray], np.ndarray],
) -> Float[np.ndarray, "system 1+resample seed direction"]:
    """Return the scores as observed, and then under each resample. One that a seed lacks is NaN.

    A resample weighs whole cognate sets, alike in every seed, direction and system. The weights
    are the Bayesian bootstrap's, which never leave a small test set empty.
    """
    weights = rng_for("bootstrap").exponential(size=(sets.max() + 1, 1 + RESAMPLES))
    weights[:, 0] = 1
    systems, _, size = statistics.shape
    shape = systems, 1 + RESAMPLES, seeds.max() + 1, directions.max() + 1
    scores = np.full(shape, np.nan)
    for direction in range(scores.shape[-1]):
        (words,) = np.nonzero(directions == direction)
        tested, own_seeds = np.unique(seeds[words], return_inverse=True)
        rows = own_seeds[None, :, None] * systems * size + np.arange(systems * size).reshape(
            systems, 1, size
        )
        columns = np.broadcast_to(sets[words][None, :, None], rows.shape)
        table = len(tested) * systems * size, len(weights)
        places = rows.ravel(), columns.ravel()
        by_set = sparse.csr_array((statistics[:, words].ravel(), places), table)
        sums = (by_set @ weights).reshape(-1, systems, size, 1 + RESAMPLES)
        scores[..., tested, direction] = np.moveaxis(metric(sums.swapaxes(-1, -2)), 0, -1)
    return scores


def half_interval(
    differences: Float[np.ndarray, "1+resample *test"], sets: Int[np.ndarray, "*test"]
) -> Float[np.ndarray, "*test"]:
    """Return half of each 95% interval, by Student's t on the bootstrap's error."""
    freedom = np.maximum(sets - 1, 1)
    error = differences[1:].std(0) * np.sqrt((sets + 1) / freedom)  # these weights shrink it
    return special.stdtrit(freedom, 0.975) * error


def p_over_seeds(
    gaps: Float[np.ndarray, "1+resample seed direction"], sets: Int[np.ndarray, "direction+1"]
) -> Float[np.ndarray, "direction+1"]:
    """Test each direction's lead, and their mean, as if both words and seeds were drawn anew.

    Seeds differ partly through their words, which the bootstrap counts already. The rest of their
    variance is added to it, and Satterthwaite's rule gives the degrees of freedom for Student's t.
    """
    has_score, means = ~np.isnan(gaps[0]), np.nanmean(gaps, 1)
    seeds = np.append(has_score.sum(0), has_score.any(1).sum())
    apart = np.nan_to_num(gaps - means[:, None])
    apart = np.dstack([apart, apart.sum(2) / has_score.sum(1).clip(1)])
    means, pairs = np.column_stack([means, means.mean(1)]), (seeds * (seeds - 1)).clip(1)
    of_words, of_seeds = means[1:].var(0), (apart[0] ** 2).sum(0) / pairs
    counted_twice = apart[1:].var(0).sum(0) / pairs
    variance = of_words + np.maximum(of_seeds - counted_twice, 0) + 1e-18
    spread = of_words**2 / (sets - 1).clip(1) + of_seeds**2 / (seeds - 1).clip(1)
    freedom = np.minimum(variance**2 / (spread + 1e-36), sets).clip(1)
    p = 2 * special.stdtr(freedom, -np.abs(means[0]) / np.sqrt(variance))
    return np.where(seeds > 1, p, np.nan)


def leads_by_set(
    statistics: Float[np.ndarray, "2 word statistics"],
    sets: Int[np.ndarray, "word"],
    seeds: Int[np.ndarray, "word"],
    directions: Int[np.ndarray, "word"],
    metric: Callable[[np.ndarray], np.ndarray],
) -> Float[np.ndarray, "direction set"]:
    """Return what each cognate set adds to one system's lead over another, as a mean over seeds.

    That is taken midway between the two, so swapping their answers for a set changes only its sign.
    """
    leads = np.zeros((directions.max() + 1, sets.max() + 1))
    tests, test = np.unique(np.stack([directions, seeds]), axis=1, return_inverse=True)
    cells, cell = np.unique(np.stack([test, sets]), axis=1, return_inverse=True)
    middle, half = (np.zeros((x.shape[1], statistics.shape[-1])) for x in (tests, cells))
    np.add.at(middle, test, statistics.mean(0))
    np.add.at(half, cell, (statistics[0] - statistics[1]) / 2)
    lead = metric(middle[cells[0]] + half) - metric(middle[cells[0]] - half)
    np.add.at(leads, (tests[0, cells[0]], cells[1]), lead)
    return leads / np.bincount(tests[0])[:, None]


def permutation_p(leads: Float[np.ndarray, "set"]) -> float:
    """Return the share of all choices of the leads' signs that give a sum as far from 0.

    The leads are rounded to a grid, on which every choice is counted by one Fourier transform.
    Sampling them could not reach the small p-values that many directions call for.
    """
    if not len(leads := leads[np.abs(leads) > 1e-12]):
        return 1.0
    steps = np.round(GRID * leads / np.abs(leads).mean()).astype(int)
    total = np.abs(steps).sum()
    turns = 2 * np.pi * np.fft.rfftfreq(total + 1)
    spectrum = np.ones(len(turns), complex)
    for size, count in zip(*np.unique(np.abs(steps), return_counts=True)):
        spectrum *= np.cos(size * turns / 2) ** count
    chances = np.fft.irfft(spectrum * np.exp(-0.5j * total * turns), total + 1)
    is_as_far = np.abs(2 * np.arange(total + 1) - total) >= abs(steps.sum())
    return float(np.clip(chances[is_as_far].sum(), LEAST_P, 1))


def holm(p: Float[np.ndarray, "test"]) -> Float[np.ndarray, "test"]:
    """Return p-values corrected so that the chance of any false positive stays below them."""
    order = np.argsort(p)
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1))
    return np.minimum(corrected, 1)[np.argsort(order)]
