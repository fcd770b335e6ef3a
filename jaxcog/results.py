"""Declare what training gives: the rows of the result tables, and the fitted models."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from jaxcog.data.corpus import Direction
from jaxcog.data.extras import Extras
from jaxcog.data.predictions import Predictor
from jaxcog.data.splits import Split
from jaxcog.exceptions import JaxcogError

GOLD_DIVIDER = " / "  # never a phone


class Score(NamedTuple):
    """`Score` is a row of `scores.tsv`. BLEU and the accuracies run from 0 to 100."""

    setup: str
    seed: int
    source: str
    target: str
    split: str
    n: int
    bleu: float
    swapped_bleu_nbest: float
    accuracy: float
    accuracy_nbest: float
    edit_distance: float


class Evaluation(list[Score]):
    """`Evaluation` has a run's scores. `copying` has those of giving each test word back.

    One that was saved can be given wherever a run's path is taken.
    """

    def __init__(self, directions: Sequence[Direction]) -> None:
        self.copying: list[Score] = []
        self.directions, self.path = directions, ""

    def __fspath__(self) -> str:
        if not self.path:
            raise JaxcogError("These scores have no folder. Give evaluate one, with out=.")
        return self.path


class Predicted(NamedTuple):
    """`Predicted` is a row of `predictions.tsv`. With folds, it also has a `fold`."""

    seed: int
    source: str
    target: str
    split: str
    set: str
    input: str
    gold: str
    rank: int
    prediction: str
    logprob: float


class Epoch(NamedTuple):
    """`Epoch` is a row of `history.tsv`. Dev scores are by greedy decoding.

    With folds, it also has a `fold`. Each named term of the loss adds a column `NAME_loss`.
    Where word accuracy picks the epoch, there is a `dev_accuracy`.
    """

    seed: int
    member: int
    model: str
    epoch: int
    loss: float
    dev_bleu: float
    dev_edit_distance: float
    is_best: int


class SplitPair(NamedTuple):
    """`SplitPair` is a pair of words, with the part that a seed's fold put it in."""

    seed: int
    fold: int
    source: str
    target: str
    split: str  # train, dev or test
    set: str
    input: str
    gold: str


class LayerTime(NamedTuple):
    """This says how much of a training step one layer takes, forward and backward together."""

    layer: str  # its path in the model, a method for the code between layers, or the engine's part
    share: float  # of the step's time, from 0 to 1


class EpochEnd(NamedTuple):
    """A callback of `train` or `sweep` gets this after each epoch, once for each run.

    If the callback returns True, the seeds in `rows` stop, and keep their best epoch so far.
    The run lists them in `stopped`.
    """

    run: Path
    epoch: int  # from 1
    epochs: int  # the most that there will be
    rows: list[Epoch]  # for each seed, fold, member and model that trained


Watcher = Callable[[EpochEnd], object]  # a user's callback


@cache
def with_columns(kind: Any, *names: str) -> Any:
    """Return a kind of row with more columns at its end. `fold` is whole, and any other a float."""
    if not names:
        return kind
    added = {name: int if name == "fold" else float for name in names}
    return NamedTuple(kind.__name__, (kind.__annotations__ | added).items())  # type: ignore[misc]


AnyPredictor = TypeVar("AnyPredictor", bound=Predictor, covariant=True)


@dataclass(frozen=True)
class Fitted(Generic[AnyPredictor]):
    """This holds some seeds after training. Each list has an item for each seed and fold."""

    predictor: AnyPredictor
    splits: list[Split]
    histories: list[list[Epoch]]
    diverged: list[list[str]]  # the names of the models that did
    stopped: list[int]  # the epoch after which a callback ended training, or 0
    examples: list[int]
    seconds: float
    extras: Extras | None = None
