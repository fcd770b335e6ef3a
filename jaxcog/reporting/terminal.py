"""Print tables in a terminal, and scores as a grid of sources by targets."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from itertools import starmap, zip_longest
from typing import Literal

from rich.cells import cell_len

from jaxcog.data.corpus import Direction
from jaxcog.data.selection import usual_metric
from jaxcog.exceptions import some
from jaxcog.metrics.summary import FEW_WORDS, METRICS, mean_and_sd, mean_score
from jaxcog.predicting.run import Run
from jaxcog.reporting.tables import Table
from jaxcog.results import Evaluation, LayerTime, Score

WIDEST = 12  # targets side by side


def aligned(rows: Sequence[Sequence[str]], justify: Literal["left", "right"] = "right") -> str:
    """Line up a table's columns. The first is on the left, and a diacritic takes no room."""
    widths = [max(map(cell_len, column)) for column in zip_longest(*rows, fillvalue="")]

    def padded(index: int, cell: str) -> str:
        space = " " * (widths[index] - cell_len(cell))
        return space + cell if index and justify == "right" else cell + space

    return "\n".join("  ".join(starmap(padded, enumerate(row))).rstrip() for row in rows)


def layer_table(layers: Sequence[LayerTime]) -> str:
    rows = [(row.layer, f"{row.share:.1%}") for row in layers]
    return aligned([("Layer", "Share of a step"), *rows])


def as_text(*tables: Table) -> str:
    return "\n\n".join(f"{table.caption}\n{aligned(table.rows)}" for table in tables)


def score_grid(
    run: Run, scores: Sequence[Score], copying: Sequence[Score], is_other_data: bool = False
) -> str:
    """Return the test scores by source and target. Below are any cautions, and the means."""
    given = [Direction(row.source, row.target) for row in scores] if is_other_data else []
    directions = given or (scores.directions if isinstance(scores, Evaluation) else run.directions)
    cautions = run.of_weights() if is_other_data else run.cautions()
    cells = defaultdict(list)
    for row in scores:
        if row.split == "test":
            cells[Direction(row.source, row.target)].append(row)
    if not cells:
        cause = "the run that it starts from has trained on them" if run.config.init else "too few"
        return (
            "\n".join(cautions)
            if run.diverged
            else f"No test scores. No pair is held out: {cause}."
        )
    name, _, digits = METRICS[metric := usual_metric(run.corpus)]

    def cell(direction: Direction) -> str:
        if not (rows := cells.get(direction)):
            return "n/a " if direction in directions else ""
        is_few = statistics.fmean(row.n for row in rows) < FEW_WORDS
        figure = mean_and_sd([getattr(row, metric) for row in rows], digits).replace(" ", "")
        return figure + ("*" if is_few else " ")

    sources, targets = (
        [n for n in run.corpus.languages if n in ends] for ends in map(set, zip(*directions))
    )
    seeds = len({row.seed for row in scores})
    title = f"Test {name} of {run.config.setup}, "
    title += f"mean ± sd over {seeds} seeds" if seeds > 1 else "one seed"
    if run.config.folds and not given:
        title += f", on the words of all {run.config.folds} folds"
    lines = [title]
    for first in range(0, len(targets), WIDEST):
        shown = targets[first : first + WIDEST]
        body = [
            [source, *(cell(Direction(source, target)) for target in shown)] for source in sources
        ]
        lines.append(aligned([["from\\to", *(f"{target} " for target in shown)], *body]) + "\n")
    if any(cell(direction).endswith("*") for direction in cells):
        lines.append(f"* fewer than {FEW_WORDS} test words")
    if missing := [direction for direction in directions if direction not in cells]:
        cause = "diverged, or too few pairs" if run.diverged else "too few pairs"
        lines.append(f"n/a: {cause} for a test set, so not scored: {some(missing)}")
    if metric == "edit_distance":
        lines.append("Most words have under four phones, which is too short for BLEU.")
    means = f"Mean off the diagonal: {_means(scores)}", f"Copying the source:    {_means(copying)}"
    return "\n".join([*lines, *cautions, *means])


def _means(scores: Sequence[Score]) -> str:
    return ", ".join(f"{m.label} {mean_score(scores, 'test', key)}" for key, m in METRICS.items())
