"""Choose a candidate by how the others agree with it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxcog.exceptions import JaxcogError
from jaxcog.sentences.combining.candidates import Pool

ORDER = 4


def overlaps(texts: Sequence[str], others: Sequence[str]) -> Float[np.ndarray, "text other"]:
    """Return the F-score of shared 1- to 4-grams. Unlike BLEU, it is symmetric and suits a line."""

    def ngrams(text: str) -> Counter:
        words = text.split()
        return Counter(g for n in range(ORDER) for g in zip(*(words[i:] for i in range(n + 1))))

    left, right = list(map(ngrams, texts)), list(map(ngrams, others))
    dice = [[2 * (a & b).total() / max(a.total() + b.total(), 1) for b in right] for a in left]
    return np.array(dice)


def expected_gain(pool: Pool) -> Float[np.ndarray, "candidate"]:
    """Return how well each candidate agrees with the pool.

    The candidate with the most has the minimum Bayes risk (Kumar and Byrne 2004).
    """
    return overlaps(pool.texts, pool.texts) @ pool.weights


def votes(pool: Pool) -> Float[np.ndarray, "candidate"]:
    return (pool.shares > 0).mean(0)


def by_classifier(pools: Sequence[Pool], dev: Sequence[Pool], golds: Sequence[str]) -> list[str]:
    """Logistic regression learns from dev sentences which of two candidates is the better."""
    from sklearn.linear_model import LogisticRegression

    differences = []
    for pool, gold in zip(dev, golds, strict=True):
        features, quality = _features(pool), overlaps(pool.texts, [gold])[:, 0]
        differences += list(features[quality.argmax()] - features[quality < quality.max()])
    if not differences:
        raise JaxcogError("No dev sentence has a candidate better than another, so none teaches.")
    x = np.array(differences)
    model = LogisticRegression(fit_intercept=False, max_iter=1000)
    model.fit(np.concatenate([x, -x]), np.repeat([1, 0], len(x)))
    return [pool.best(model.decision_function(_features(pool))) for pool in pools]


def _features(pool: Pool) -> Float[np.ndarray, "candidate feature"]:
    lengths = np.log([1 + len(text.split()) for text in pool.texts])
    excess = lengths - lengths @ pool.weights
    return np.column_stack(
        [10 * expected_gain(pool), votes(pool), excess, abs(excess), *pool.shares]
    )
