"""A seed's folds answer together, since each has missed some of the words that the others saw."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import chain
from typing import Any

from jaxcog.data.corpus import Corpus, Direction, Phones
from jaxcog.data.predictions import (
    Candidates,
    Hypothesis,
    Predictor,
    Queries,
    Query,
    Sampling,
    averaged,
    drawn_from,
    log_mean,
)


class Together:
    """A predictor whose probabilities are the means of its folds'.

    `folds` has `count` models for each seed. Their vocabularies differ, so they share no beam.
    """

    def __init__(self, folds: Predictor, count: int, corpus: Corpus) -> None:
        self.folds, self.count, self.corpus, self.extras = folds, count, corpus, folds.extras
        self.directions: Sequence[Collection[Direction]] = [
            dict.fromkeys(chain(*folds.directions[first : first + count])).keys()
            for first in range(0, len(folds.directions), count)
        ]

    def inventory(self, language: str) -> set[str]:
        return self.folds.inventory(language) | set(self.corpus.inventory(language))

    def search(self, queries: Queries, width: int) -> Candidates:
        asked = self._by_fold(queries)
        found = self.folds.search([list(of_fold.values()) for of_fold in asked], width)
        return [
            [averaged(lists)[:width] for lists in of_seed]
            for of_seed in self._by_query(queries, asked, found)
        ]

    def sample(self, queries: Queries, sampling: Sampling) -> Candidates:
        """Each sample comes from a fold at random, and has that fold's log-probability."""
        asked = self._by_fold(queries)
        given = [list(of_fold.values()) for of_fold in asked]
        found = self.folds.sample(given, sampling)  # type: ignore[attr-defined]

        def chosen(query: Query, lists: list[list[Hypothesis]]) -> list[Hypothesis]:
            return drawn_from(lists, "fold", sampling.seed, query.target, *query.cognates.items())

        by_query = self._by_query(queries, asked, found)
        return [list(map(chosen, *of_seed)) for of_seed in zip(queries, by_query)]

    def logprobs(
        self, pairs: Sequence[Sequence[tuple[Query, Phones]]], **options: float
    ) -> list[list[float]]:
        queries = [[query for query, _ in of_seed] for of_seed in pairs]
        asked = self._by_fold(queries)
        given = [
            [(query, pairs[model // self.count][index][1]) for index, query in of_fold.items()]
            for model, of_fold in enumerate(asked)
        ]
        found = self.folds.logprobs(given, **options)  # type: ignore[attr-defined]
        return [list(map(log_mean, of_seed)) for of_seed in self._by_query(queries, asked, found)]

    def _by_fold(self, queries: Queries) -> list[dict[int, Query]]:
        """Return the queries that each fold can answer, by their places among their seed's."""
        return [
            {
                index: own
                for index, query in enumerate(queries[model // self.count])
                if (own := query.within(learnt)).cognates
            }
            for model, learnt in enumerate(self.folds.directions)
        ]

    def _by_query(
        self, queries: Queries, asked: list[dict[int, Query]], found: Sequence[Sequence[Any]]
    ) -> list[list[list[Any]]]:
        answers = defaultdict(list)
        for model, of_fold in enumerate(asked):
            for index, answer in zip(of_fold, found[model]):
                answers[model // self.count, index].append(answer)
        return [[answers[seed, i] for i in range(len(own))] for seed, own in enumerate(queries)]
