"""A system is anything that predicts: a predictor's candidates, reranked by weighted scorers."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist

from jaxcog.config import Config
from jaxcog.data.predictions import Candidates, Hypothesis, Predictor, Queries, mixed, per_length
from jaxcog.data.splits import Split
from jaxcog.predicting.scorers import Scorer, reweighed, scorers_for
from jaxcog.smt.fit import untuned_systems

ScoreRows = list[tuple[float, ...]]  # for each of a word's candidates, and each scorer


class Scored(NamedTuple):
    queries: Queries
    found: Candidates
    scores: list[list[ScoreRows]]  # for each model and query; empty if there is no scorer


@dataclass(frozen=True)
class System:
    """This holds one model or several, each the trained system of one seed and fold."""

    config: Config
    predictor: Predictor
    split_of: Callable[[int], Split]  # of each model, by its place

    @cached_property
    def scorers(self) -> list[tuple[float, Scorer]]:
        """Return the rerankers that the config asks for, each with its weight."""
        return scorers_for(self.config, self.predictor, self.split_of)

    def predict(self, queries: Queries, n_best: int) -> Candidates:
        """Return distinct hypotheses, best first, for each model and each of its queries."""
        scored = self.scored(queries, self.scorers, n_best)
        return self.ranked(scored, [weight for weight, _ in self.scorers], n_best)

    def scored(
        self, queries: Queries, scorers: Sequence[tuple[float, Scorer]], n_best: int = 1
    ) -> Scored:
        """Search, and score the candidates. This is the first half of `predict`."""
        config = self.config
        found = self.predictor.search(queries, max(n_best, config.beam))
        # Under a length penalty, a candidate far down may yet be near the first.
        margin = (0 if config.length_penalty else config.rerank_margin) or math.inf
        scores = scores_of(scorers, queries, found, margin) if scorers else []
        return Scored(queries, found, scores)

    def ranked(self, scored: Scored, weights: Sequence[float], n_best: int) -> Candidates:
        """Rerank, pool and order scored candidates. `fill` brings weights that it has fitted."""
        config, (queries, found, scores) = self.config, scored
        if scores:
            rerank = partial(reranked, weights=weights, length_penalty=config.length_penalty)
            found = [list(map(rerank, *of_model)) for of_model in zip(found, scores)]
        if config.smt_share and config.is_neural:
            pool = partial(pooled, share=config.smt_share)
            found = [list(map(pool, *of_model)) for of_model in zip(found, self._by_smt(queries))]
        order = by_consensus if config.consensus else list
        return [[order(hypotheses)[:n_best] for hypotheses in lists] for lists in found]

    @cached_property
    def _smt(self) -> Predictor:
        models = range(len(self.predictor.directions))
        return untuned_systems(list(map(self.split_of, models)), self.config)

    def _by_smt(self, queries: Queries) -> Candidates:
        usable = [
            [query.within(learnt) for query in asked]
            for asked, learnt in zip(queries, self._smt.directions)
        ]
        return self._smt.search(usable, self.config.beam)


def pooled(ours: list[Hypothesis], theirs: list[Hypothesis], share: float) -> list[Hypothesis]:
    """Mix two lists' probabilities, with a `share` for the second. The first's total is kept."""
    if not ours or not theirs:
        return ours
    totals = [_log_total([logprob for _, logprob in one]) for one in (ours, theirs)]
    return mixed(
        (hypotheses, math.log(weight) + totals[0] - total)
        for hypotheses, weight, total in zip((ours, theirs), (1 - share, share), totals)
        if weight
    )


def scores_of(
    scorers: Sequence[tuple[float, Scorer]], queries: Queries, found: Candidates, margin: float
) -> list[list[ScoreRows]]:
    """Score the candidates that reranking could put first, for each model and query.

    Those are within `margin` nats of the best, times the greatest weight.
    The others get the worst finite score. A candidate with no rival needs none, and gets 0.
    """
    margin *= max((weight for weight, _ in scorers), default=1)
    rivals = [[_rivals(hypotheses, margin) for hypotheses in lists] for lists in found]
    by_scorer = [
        chain.from_iterable(
            scorer(
                [list(compress(*of_model)) for of_model in zip(queries, rivals)],
                [list(filter(None, lists)) for lists in rivals],
            )
        )
        for _, scorer in scorers
    ]

    def rows(hypotheses: list[Hypothesis], scored: list[Hypothesis]) -> ScoreRows:
        columns = [next(scores) if scored else [0.0] for scores in by_scorer]
        own = dict(zip(scored, zip(*columns)))
        worst = tuple(min(filter(math.isfinite, column), default=-math.inf) for column in columns)
        return [own.get(hypothesis, worst) for hypothesis in hypotheses]

    return [list(map(rows, *of_model)) for of_model in zip(found, rivals)]


def _rivals(hypotheses: list[Hypothesis], margin: float) -> list[Hypothesis]:
    near = [other for other in hypotheses if other.logprob >= hypotheses[0].logprob - margin]
    return near if near[1:] else []


def by_consensus(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Put the least expected edit distance first: minimum Bayes risk (Kumar and Byrne 2004)."""
    if not hypotheses:
        return []
    words, logprobs = zip(*hypotheses)
    distances = cdist(words, words, scorer=Levenshtein.distance)
    risks = distances @ np.exp(np.subtract(logprobs, max(logprobs)))
    return [hypotheses[index] for index in np.argsort(risks, kind="stable").tolist()]


def reranked(
    hypotheses: list[Hypothesis], scores: ScoreRows, weights: Sequence[float], length_penalty: float
) -> list[Hypothesis]:
    """Sort by the log-probabilities, with the weighted scores added."""
    if len(set(scores)) <= 1:
        return hypotheses
    words, before = zip(*hypotheses)
    after = reweighed(np.column_stack([before, scores]), weights).tolist()
    ranked = sorted(zip(words, after), key=lambda x: -per_length(x[1], len(x[0]), length_penalty))
    return [Hypothesis(word, logprob) for word, logprob in ranked]


def _log_total(logprobs: Sequence[float]) -> float:
    most = max(logprobs)
    return most + math.log(sum([math.exp(logprob - most) for logprob in logprobs]))
