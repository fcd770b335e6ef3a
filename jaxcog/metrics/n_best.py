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


def reranked(
    hypotheses: list[Hypothesis], changes: Float[np.ndarray, "hypothesis"], length_penalty: float
) -> list[Hypothesis]:
    """Add to each log-probability, and sort again. The list keeps its total probability."""
    before = np.array([hypothesis.logprob for hypothesis in hypotheses])
    lengths = np.array([len(hypothesis.phones) + 1 for hypothesis in hypotheses])
    after = before + changes
    order = np.argsort(-after / lengths**length_penalty, kind="stable")
    after += np.logaddexp.reduce(before) - np.logaddexp.reduce(after) if hypotheses else 0
    return [Hypothesis(hypotheses[index].phones, float(after[index])) for index in order]


def distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    first: dict[Phones, Hypothesis] = {}
    for hypothesis in hypotheses:
        first.setdefault(hypothesis.phones, hypothesis)
    return list(first.values())


def pooled(lists: Sequence[list[Hypothesis]]) -> list[Hypothesis]:
    """Return several lists as one, by each word's mean probability."""
    totals: dict = {}
    for phones, logprob in (hypothesis for hypotheses in lists for hypothesis in hypotheses):
        totals[phones] = np.logaddexp(totals.get(phones, -np.inf), logprob - np.log(len(lists)))
    return [Hypothesis(p, float(totals[p])) for p in sorted(totals, key=lambda p: -totals[p])]
