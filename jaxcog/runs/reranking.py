"""Second thoughts on an n-best list."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Float
from rapidfuzz.distance import Levenshtein

from jaxcog.config import Config
from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.errors import warn

Lists = list[list[list[Hypothesis]]]  # for each seed and query


def shares(hypotheses: Sequence[Hypothesis]) -> Float[np.ndarray, "hypothesis"]:
    logprobs = np.array([hypothesis.logprob for hypothesis in hypotheses])
    return np.exp(logprobs - np.logaddexp.reduce(logprobs))


def by_consensus(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Least expected edit distance first: minimum Bayes risk (Kumar and Byrne 2004)."""
    if not hypotheses:
        return []
    words = [hypothesis.phones for hypothesis in hypotheses]
    distances = np.array([[Levenshtein.normalized_distance(a, b) for b in words] for a in words])
    return [hypotheses[i] for i in np.argsort(distances @ shares(hypotheses), kind="stable")]


def by_reverse(
    queries: Sequence[Sequence[Query]],
    found: Lists,
    config: Config,
    can_predict: Callable[[int, str, str], bool],
    logprobs: Callable,
) -> Lists:
    """Add how well each candidate predicts the cognates that it came from (Lu et al. 2024).

    The scores are then normalised, so that a list keeps its total probability.
    """
    asked = [
        [
            [
                (Query({query.target: hypothesis.phones}, language, query.image), phones)
                for language, phones in query.cognates.items()
                if can_predict(seed, query.target, language)
            ]
            for query, hypotheses in zip(own, lists)
            for hypothesis in hypotheses
        ]
        for seed, (own, lists) in enumerate(zip(queries, found))
    ]
    if not any(map(any, asked)):
        if any(asked):
            warn("`reverse` does nothing here: the run has not learnt the opposite direction.")
        return found
    scored = logprobs([[item for items in own for item in items] for own in asked])
    reranked = []
    for own, values, lists in zip(asked, map(iter, scored), found):
        means = (sum(next(values) for _ in items) / max(len(items), 1) for items in own)
        reranked.append([_moved(hs, [next(means) for _ in hs], config) for hs in lists])
    return reranked


def _moved(hypotheses: list[Hypothesis], changes: list[float], config: Config) -> list[Hypothesis]:
    if not hypotheses:
        return []
    before = np.array([hypothesis.logprob for hypothesis in hypotheses])
    after = before + config.reverse * np.array(changes)
    lengths = np.array([len(hypothesis.phones) + 1 for hypothesis in hypotheses])
    order = np.argsort(-after / lengths**config.length_penalty, kind="stable")
    after += np.logaddexp.reduce(before) - np.logaddexp.reduce(after)
    return [Hypothesis(hypotheses[i].phones, float(after[i])) for i in order]


def distinct(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    first: dict[Phones, Hypothesis] = {}
    for hypothesis in hypotheses:
        first.setdefault(hypothesis.phones, hypothesis)
    return list(first.values())


def pooled(lists: Sequence[list[Hypothesis]]) -> list[Hypothesis]:
    """Several lists as one, by each word's mean probability."""
    totals: dict = {}
    for phones, logprob in (hypothesis for hypotheses in lists for hypothesis in hypotheses):
        totals[phones] = np.logaddexp(totals.get(phones, -np.inf), logprob - np.log(len(lists)))
    return [Hypothesis(p, float(totals[p])) for p in sorted(totals, key=lambda p: -totals[p])]
