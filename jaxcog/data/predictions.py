"""This module defines what every kind of system is asked, and what it answers."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import NO_EXTRAS, Extra, WordExtras


class Query(NamedTuple):
    """`Query` is a word to predict in `target`, from its cognates in one or more languages."""

    cognates: dict[str, Phones]
    target: str
    extras: WordExtras = NO_EXTRAS


class Hypothesis(NamedTuple):
    phones: Phones
    logprob: float


class Predictor(Protocol):
    """`Predictor` holds the trained systems of some seeds."""

    # For each seed, the directions that it learnt.
    directions: Sequence[Collection[Direction]]
    # The extra inputs that a query must carry.
    extras: Mapping[str, type[Extra]]

    def inventory(self, language: str) -> set[str]:
        """Return the phones that the first seed can read."""
        ...

    def predict(
        self, queries: Sequence[Sequence[Query]], n_best: int
    ) -> list[list[list[Hypothesis]]]:
        """Return distinct hypotheses, best first, for each seed and each of its queries."""
        ...
