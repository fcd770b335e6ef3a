"""This module defines what comes of fitting any kind of system."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from jaxcog.data.extras import Extras
from jaxcog.data.predictions import Predictor
from jaxcog.data.splits import Split
from jaxcog.metrics.rows import Epoch

System = TypeVar("System", bound=Predictor, covariant=True)


@dataclass(frozen=True)
class Fitted(Generic[System]):
    """`Fitted` holds some seeds after training. Each list has an item for each seed and fold."""

    predictor: System
    splits: list[Split]
    histories: list[list[Epoch]]
    diverged: list[list[str]]  # the names of the models that did
    examples: list[int]
    seconds: float
    extras: Extras | None = None
