"""These functions order, thin out and pool the n-best lists of any kind of system."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from rapidfuzz.distance import Levenshtein

from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Hypothesis


def shares(hypotheses: Sequence[Hypothesis]) -> Float[np.ndarray, "hypothesis"]:
    logprobs = np.array([hypothesis.logprob for hypothesis in hypotheses])
    return np.exp(logprobs - np.logaddexp.reduce(logprobs))


def by_consensus(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Put the least expected edit distance first: minimum Bayes risk (Kumar and Byrne 2004)."""
    if not hypotheses:
        return []
    order = consensus_order([hypothesis.phones for hypothesis in hypotheses], shares(hypotheses))
    return [hypotheses[index] for index in order]


def consensus_order(words: Sequence[Phones], chances: Float[np.ndarray, "word"]) -> list[int]:
    distances = np.array([[Levenshtein.normalized_distance(a, b) for b in words] for a in words])
    return np.argsort(distances @ chances, kind="stable").tolist()


def moved(hypotheses: Sequence[Hypothesis], changes: Sequence[float]) -> list[Hypothesis]:
    """Add to each log-probability, and normalise so that the list keeps its total probability."""
    before = np.array([hypothesis.logprob for hypothesis in hypotheses])
    after = before + np.array(changes)
    after += np.logaddexp.reduce(before) - np.logaddexp.reduce(after) if hypotheses else 0
    return [Hypothesis(old.phones, new) for old, new in zip(hypotheses, after.tolist())]


def distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    first: dict[Phones, Hypothesis] = {}
    for hypothesis in hypotheses:
        first.setdefault(hypothesis.phones, hypothesis)
    return list(first.values())


def pooled(lists: Sequence[list[Hypothesis]], weights: Sequence[float] = ()) -> list[Hypothesis]:
    """Return several lists as one, by each word's mean probability. `weights` sum to 1."""
    totals: dict = {}
    for hypotheses, weight in zip(lists, weights or [1 / max(len(lists), 1)] * len(lists)):
        for phones, logprob in hypotheses if weight else ():
            totals[phones] = np.logaddexp(totals.get(phones, -np.inf), logprob + np.log(weight))
    return [Hypothesis(p, float(totals[p])) for p in sorted(totals, key=lambda p: -totals[p])]
