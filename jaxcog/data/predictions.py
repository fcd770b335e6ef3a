"""What every kind of system is asked, and what it answers."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from jaxcog.data.corpus import Direction, Phones


class Query(NamedTuple):
    """A word to predict in `target`, from its cognates in one or more languages."""

    cognates: dict[str, Phones]
    target: str


class Hypothesis(NamedTuple):
    phones: Phones
    logprob: float


class Predictor(Protocol):
    """The trained systems of some seeds."""

    def can_predict(self, direction: Direction) -> bool: ...

    def unseen(self, language: str, phones: Phones) -> list[str]:
        """The phones that the first seed did not meet in training."""
        ...

    def predict(self, queries: Sequence[Sequence[Query]], n_best: int) -> list[list[list[Hypothesis]]]:
        """For each seed and each of its queries, distinct hypotheses, best first."""
        ...
