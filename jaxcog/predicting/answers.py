"""Read a run's best predictions for its held-out words from its result files."""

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


def read_answers(run: Run, seed: int, part: str = "test") -> list[Answer]:
    """Return a seed's answers for the dev or test words between two languages."""
    run.require_finished()
    path = run.folder.seed(seed) / "predictions.tsv"
    rows = read_table(path, widest(Predicted, [path]), containing=f"\t{part}\t")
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
        if row.rank == 1 and row.split == part and row.source != row.target
    ]
