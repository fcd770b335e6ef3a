"""These are the rows of the result tables."""

from typing import NamedTuple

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
    bleu_nbest: float
    accuracy: float
    accuracy_nbest: float
    edit_distance: float


class Predicted(NamedTuple):
    """`Predicted` is a row of `predictions.tsv`."""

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
    """`Epoch` is a row of `history.tsv`. Dev scores are by greedy decoding."""

    seed: int
    member: int
    model: str
    epoch: int
    loss: float
    dev_bleu: float
    dev_edit_distance: float
    is_best: int
