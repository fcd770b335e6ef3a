"""This module holds tables for the terminal, and scores as a grid of sources by targets."""

import statistics
from collections import defaultdict
from collections.abc import Sequence

from jaxcog.config import Config, differences, names_in
from jaxcog.data.corpus import Direction
from jaxcog.data.scaling import linked_sets
from jaxcog.data.selection import scored_directions, selecting_metric
from jaxcog.data.settings import ReadingSettings, SplitSettings
from jaxcog.engine.hardware.settings import SpeedSettings
from jaxcog.exceptions import some, warn
from jaxcog.metrics.rows import Score
from jaxcog.metrics.summary import FEW_WORDS, mean_and_sd, seed_means
from jaxcog.reporting.tables import Table
from jaxcog.runs.run import Run

WIDEST = 12  # targets side by side
FEW_SETS = 1000


def aligned(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def as_text(*tables: Table) -> str:
    return "\n\n".join(f"{table.caption}\n{aligned(table.rows)}" for table in tables)


def score_grid(run: Run, scores: Sequence[Score], is_other_data: bool = False) -> str:
    """Return the test scores by source and target, and warn of the seeds that diverged."""
    given = [Direction(row.source, row.target) for row in scores] if is_other_data else []
    directions = given or scored_directions(run.corpus, run.config)
    for seed, models in run.manifest.get("diverged", {}).items():
        warn(
            f"Seed {seed} diverged ({some(models, 3)}). It keeps its best epoch before that, and "
            "has no scores if there was none. Try a lower learning_rate."
        )
    cells = defaultdict(list)
    for row in scores:
        if row.split == "test":
            cells[Direction(row.source, row.target)].append(row)
    if not cells:
        return "No test scores: too few pairs to hold any out, or no model learnt."
    is_short = selecting_metric(run.corpus, run.config.replace(select="auto")) != "bleu"
    metric, name, digits = (
        ("edit_distance", "edit distance", 2) if is_short else ("bleu", "BLEU", 1)
    )

    def cell(direction: Direction) -> str:
        if not (rows := cells.get(direction)):
            return "n/a " if direction in directions else ""
        is_few = statistics.fmean(row.n for row in rows) < FEW_WORDS
        return (
            mean_and_sd([getattr(row, metric) for row in rows], digits).replace(" ", "")
            + " *"[is_few]
        )

    sources, targets = (
        [n for n in run.corpus.languages if n in ends] for ends in map(set, zip(*directions))
    )
    seeds = len({row.seed for row in scores})
    lines = [
        f"Test {name} of {run.config.setup}, "
        + (f"mean ± sd over {seeds} seeds" if seeds > 1 else "one seed")
        + f", on the words of all {run.config.folds} folds" * bool(run.config.folds and not given)
    ]
    for first in range(0, len(targets), WIDEST):
        shown = targets[first : first + WIDEST]
        body = [
            [source, *(cell(Direction(source, target)) for target in shown)] for source in sources
        ]
        lines.append(aligned([["from\\to", *(f"{target} " for target in shown)], *body]) + "\n")
    if any(cell(direction).endswith("*") for direction in cells):
        lines.append(f"* fewer than {FEW_WORDS} test words")
    if missing := [direction for direction in directions if direction not in cells]:
        lines.append(f"n/a: too few pairs for a test set, so not scored: {some(missing)}")
    if is_short:
        lines.append("Most words have under four phones, which is too short for BLEU.")
    means = [
        f"{label} {mean_and_sd(list(seed_means(scores, 'test', key).values()), places)}"
        for label, key, places in (
            ("BLEU", "bleu", 1),
            ("accuracy", "accuracy", 1),
            ("edit distance", "edit_distance", 2),
        )
    ]
    return "\n".join([*lines, f"Mean off the diagonal: {', '.join(means)}"])


def advice(run: Run) -> str:
    """Say so if the default model was given a list that is too small for it."""
    chosen = differences(
        Config(), run.config, names_in(ReadingSettings, SplitSettings, SpeedSettings)
    )
    if chosen or (sets := linked_sets(run.corpus)) >= FEW_SETS:
        return ""
    return (
        f"This list has {sets:,} cognate sets, which is few for the default model. On "
        "such lists `--setup smt` scores higher, and `--config best` highest.\n"
    )
