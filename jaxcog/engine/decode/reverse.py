"""Reverse reranking asks how well each candidate predicts the cognates that it came from."""

from collections.abc import Callable, Sequence

from jaxcog.config import Config
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.exceptions import warn
from jaxcog.metrics.n_best import moved

Lists = list[list[list[Hypothesis]]]  # for each seed and query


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
                (Query({query.target: hypothesis.phones}, language, query.extras), phones)
                for language, phones in query.cognates.items()
                if can_predict(seed, query.target, language)
            ]
            for query, hypotheses in zip(seed_queries, lists)
            for hypothesis in hypotheses
        ]
        for seed, (seed_queries, lists) in enumerate(zip(queries, found))
    ]
    if not any(map(any, asked)):
        if any(asked):
            warn("`reverse` does nothing here: the run has not learnt the opposite direction.")
        return found
    scored = logprobs([[item for items in seed_asked for item in items] for seed_asked in asked])
    reranked = []
    for seed_asked, values, lists in zip(asked, map(iter, scored), found):
        means = (sum(next(values) for _ in items) / max(len(items), 1) for items in seed_asked)
        reranked.append([_moved(hs, [next(means) for _ in hs], config) for hs in lists])
    return reranked


def _moved(hypotheses: list[Hypothesis], changes: list[float], config: Config) -> list[Hypothesis]:
    found = moved(hypotheses, [config.reverse * change for change in changes])
    scores = [
        (old.logprob + config.reverse * change) / (len(old.phones) + 1) ** config.length_penalty
        for old, change in zip(hypotheses, changes)
    ]
    return [found[index] for index in sorted(range(len(found)), key=lambda index: -scores[index])]
