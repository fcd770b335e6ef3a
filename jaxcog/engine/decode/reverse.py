"""Reverse reranking asks how well each candidate predicts the cognates that it came from."""

from collections.abc import Callable, Sequence

from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.exceptions import warn

Lists = list[list[list[Hypothesis]]]  # for each seed and query


def reverse_logprobs(
    queries: Sequence[Sequence[Query]],
    found: Lists,
    can_predict: Callable[[int, str, str], bool],
    logprobs: Callable,
) -> list[list[list[float]]]:
    """Return how likely each candidate makes its cognates, on average (Lu et al. 2024)."""
    asked = [
        [
            [
                (Query({query.target: hypothesis.phones}, language, query.extras), phones)
                for language, phones in query.cognates.items()
                if can_predict(seed, query.target, language)
            ]
            for query, hypotheses in zip(seed_queries, lists)
            for hypothesis in hypotheses
        ]
        for seed, (seed_queries, lists) in enumerate(zip(queries, found))
    ]
    flat = [[item for items in seed_asked for item in items] for seed_asked in asked]
    if any(asked) and not any(flat):
        warn("`reverse` does nothing here: the run has not learnt the opposite direction.")
    scores, scored = [], logprobs(flat) if any(flat) else [[] for _ in flat]
    for seed_asked, values, lists in zip(asked, map(iter, scored), found):
        means = (sum(next(values) for _ in items) / max(len(items), 1) for items in seed_asked)
        scores.append([[next(means) for _ in hypotheses] for hypotheses in lists])
    return scores
