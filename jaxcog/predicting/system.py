"""A system is anything that predicts: a predictor's candidates, reranked by weighted scorers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from jaxtyping import Float
from rapidfuzz.distance import Levenshtein

from jaxcog.config import Config
from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Candidates, Hypothesis, Predictor, Queries
from jaxcog.data.splits import Split
from jaxcog.predicting.scorers import Scorer, scorers_for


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
        config = self.config
        found = self.predictor.search(queries, max(n_best, config.beam))
        scores = [(weight, scorer(queries, found)) for weight, scorer in self.scorers]
        for model, lists in enumerate(found if scores else ()):
            for index, hypotheses in enumerate(lists):
                weighted = [weight * np.array(values[model][index]) for weight, values in scores]
                lists[index] = reranked(hypotheses, np.sum(weighted, 0), config.length_penalty)
        order = by_consensus if config.consensus else list
        return [[order(hypotheses)[:n_best] for hypotheses in lists] for lists in found]


def by_consensus(hypotheses: list[Hypothesis]) -> list[Hypothesis]:
    """Put the least expected edit distance first: minimum Bayes risk (Kumar and Byrne 2004)."""
    if not hypotheses:
        return []
    words, logprobs = zip(*hypotheses)
    chances = np.exp(logprobs - np.logaddexp.reduce(logprobs))
    return [hypotheses[index] for index in consensus_order(words, chances)]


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
