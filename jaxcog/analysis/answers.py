"""Read a run's best predictions for its test words from its result files."""

from collections.abc import Sequence
from typing import NamedTuple

from jaxcog.data.corpus import Direction, Phones
from jaxcog.predicting.run import Run
from jaxcog.results import GOLD_DIVIDER, Predicted
from jaxcog.runs.tables import read_table, widest


class Answer(NamedTuple):
    seed: int
    direction: Direction
    set: str
    input: Phones
    golds: tuple[Phones, ...]
    prediction: Phones
    fold: int = 0


def read_answers(run: Run, seed: int) -> list[Answer]:
    """Return a seed's answers for the test words between two languages."""
    run.require_finished()
    path = run.folder.seed(seed) / "predictions.tsv"
    rows = read_table(path, widest(Predicted, [path]), containing="\ttest\t")
    divider = "\t" if run.corpus.is_sentences else GOLD_DIVIDER  # a sentence may hold a slash
    return [
        Answer(
            seed,
            Direction(row.source, row.target),
            row.set,
            tuple(row.input.split()),
            tuple(tuple(gold.split()) for gold in row.gold.split(divider)),
            tuple(row.prediction.split()),
            getattr(row, "fold", 0),
        )
        for row in rows
        if row.rank == 1 and row.split == "test" and row.source != row.target
    ]


def names_of(runs: Sequence[Run]) -> list[str]:
    """Name runs by their setups, or by their folders where that does not tell them apart."""
    for names in ([run.config.setup for run in runs], [run.path.name for run in runs]):
        if len({*names, "copy", ""}) == len(runs) + 2:
            return names
    return [f"{number}: {run.path}" for number, run in enumerate(runs, 1)]
