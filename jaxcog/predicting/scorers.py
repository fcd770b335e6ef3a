"""Score the candidates of a beam, to rerank them. A new reranker goes in `SCORERS`."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from statistics import fmean

import numpy as np
from jaxtyping import Float

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.predictions import Candidates, Predictor, Queries, Query
from jaxcog.data.splits import Split
from jaxcog.smt.fit import untuned_systems

CandidateScores = list[list[list[float]]]  # for each model, query and candidate; higher is better
Scorer = Callable[[Queries, Candidates], CandidateScores]
SplitOf = Callable[[int], Split]

SMT_FLOOR = -4.0  # SMT's least log-probability: it is often sure and wrong, and must have no veto
SMT_N_BEST = 10
SMT_WITNESSES = 8  # of a word's cognates: those of the languages that share most sets with its own


def reverse_scorer(config: Config, predictor: Predictor, split_of: SplitOf) -> Scorer:
    """Score how likely a candidate makes the cognates that it came from (Lu et al. 2024)."""

    def score(queries: Queries, candidates: Candidates) -> CandidateScores:
        places, asked = [], []
        for model, learnt in enumerate(predictor.directions):
            pairs = [
                (
                    (model, index, rank),
                    (Query({query.target: word}, language, query.extras), phones),
                )
                for index, query in enumerate(queries[model])
                for rank, (word, _) in enumerate(candidates[model][index])
                for language, phones in query.cognates.items()
                if (query.target, language) in learnt
            ]
            places += [place for place, _ in pairs]
            asked.append([pair for _, pair in pairs])
        found = predictor.logprobs(asked) if places else []  # type: ignore[attr-defined]
        return _means(zip(places, chain.from_iterable(found)), candidates)

    return score


def smt_scorer(config: Config, predictor: Predictor, split_of: SplitOf) -> Scorer:
    """Score a candidate by an SMT system, which errs elsewhere than a neural model does."""
    smt = untuned_systems(list(map(split_of, range(len(predictor.directions)))), config)

    def witnesses(model: int, query: Query) -> list[tuple[str, Phones]]:
        pairs = {name: Direction(name, query.target) for name in query.cognates}
        known = [name for name in pairs if pairs[name] in smt.directions[model]]
        known.sort(key=lambda name: -len(split_of(model).parts[pairs[name]]))
        return [(name, query.cognates[name]) for name in known[:SMT_WITNESSES]]

    def score(queries: Queries, candidates: Candidates) -> CandidateScores:
        asked = [
            [
                (index, Query({language: phones}, query.target))
                for index, query in enumerate(queries[model])
                if len(query.cognates) == 1 or config.sources == "all"
                for language, phones in witnesses(model, query)
            ]
            for model in range(len(smt.directions))
        ]
        answers = smt.search([[query for _, query in pairs] for pairs in asked], SMT_N_BEST)
        found = (
            ((model, index, rank), max(logprobs.get(word, SMT_FLOOR), SMT_FLOOR))
            for model, pairs in enumerate(asked)
            for (index, _), hypotheses in zip(pairs, answers[model])
            for logprobs in [dict(hypotheses[:SMT_N_BEST])]
            for rank, (word, _) in enumerate(candidates[model][index])
        )
        return _means(found, candidates)

    return score


# The setting that holds each reranker's weight, and the function that makes it for a system.
SCORERS = {"reverse": reverse_scorer, "smt_weight": smt_scorer}


def scorers_for(
    config: Config, predictor: Predictor, split_of: SplitOf
) -> list[tuple[float, Scorer]]:
    """Return each reranker whose weight is set and is read by this kind of system."""
    return [
        (getattr(config, name), make(config, predictor, split_of))
        for name, make in SCORERS.items()
        if getattr(config, name) and not config.unmet_condition(name)
    ]


def reweighed(
    scores: Float[np.ndarray, "*word candidate score"], weights: Sequence[float]
) -> Float[np.ndarray, "*word candidate"]:
    """Add weighted scores to the first, a log-probability. The list's total probability is kept."""
    after = scores @ np.array([1, *weights])
    total = partial(np.logaddexp.reduce, axis=-1, keepdims=True)
    return after + total(scores[..., 0]) - total(after)


def _means(found: Iterable[tuple[tuple, float]], candidates: Candidates) -> CandidateScores:
    """Return each candidate's mean, from scores by model, query and rank. With none, it is 0."""
    scores = defaultdict(list)
    for place, score in found:
        scores[place].append(score)
    return [
        [
            [fmean(scores[model, index, rank] or [0]) for rank in range(len(hypotheses))]
            for index, hypotheses in enumerate(lists)
        ]
        for model, lists in enumerate(candidates)
    ]
