"""Declare what every kind of system is asked, and what it answers."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import NO_EXTRAS, Extra, WordExtras
from jaxcog.data.splits import rng_for


class Query(NamedTuple):
    """`Query` is a word to predict in `target`, from its cognates in one or more languages."""

    cognates: dict[str, Phones]
    target: str
    extras: WordExtras = NO_EXTRAS

    def within(self, learnt: Collection[tuple[str, str]]) -> "Query":
        """Return the query with only the cognates that a model of some directions can read."""
        cognates = {n: word for n, word in self.cognates.items() if (n, self.target) in learnt}
        return self._replace(cognates=cognates)


class Hypothesis(NamedTuple):
    phones: Phones
    logprob: float


class Sampling(NamedTuple):
    draws: int  # for each word
    temperature: float
    seed: int


Queries = Sequence[Sequence[Query]]  # for each model, which is one seed and fold
Candidates = list[list[list[Hypothesis]]]  # for each model, and each of its queries


class Predictor(Protocol):
    """`Predictor` holds the trained systems of some seeds."""

    # For each seed, the directions that it learnt.
    directions: Sequence[Collection[Direction]]
    # The extra inputs that a query must carry.
    extras: Mapping[str, type[Extra]]

    def inventory(self, language: str) -> set[str]:
        """Return the phones that the first seed can read."""
        ...

    def search(self, queries: Queries, width: int) -> Candidates:
        """Return the distinct hypotheses that a beam finds, best first, before any reranking."""
        ...


def per_length(logprob: Any, phones: Any, length_penalty: float) -> Any:
    """Return the score that ranks a candidate of so many phones, or arrays of them."""
    return logprob / (phones + 1.0) ** length_penalty


def drawn_from(lists: Sequence[list[Hypothesis]], *identity: object) -> list[Hypothesis]:
    """Take each sample from one of several models' lists, at random."""
    rng = rng_for(*identity)
    return [draws[rng.integers(len(draws))] for draws in zip(*filter(None, lists))]


def mixed(lists: Iterable[tuple[Sequence[Hypothesis], float]]) -> list[Hypothesis]:
    """Sum each word's probabilities over some lists, each given with the log of its weight."""
    totals: dict[Phones, float] = {}
    for hypotheses, weight in lists:
        for word, logprob in hypotheses:
            logprob += weight
            totals[word] = float(np.logaddexp(totals[word], logprob)) if word in totals else logprob
    return sorted(map(Hypothesis._make, totals.items()), key=lambda one: -one.logprob)


def averaged(lists: Sequence[Sequence[Hypothesis]]) -> list[Hypothesis]:
    """Return several models' lists as one, by each word's mean probability."""
    return mixed((hypotheses, -math.log(len(lists))) for hypotheses in lists)


def log_mean(logprobs: Sequence[float]) -> float:
    """Return the log of several models' mean probability of one word."""
    return float(np.logaddexp.reduce(logprobs)) - math.log(len(logprobs) or 1)
