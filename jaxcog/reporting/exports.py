"""Write a table of correspondences or laws for a spreadsheet or a paper."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write, check_output
from jaxcog.reading.formats.sheet import write_sheet
from jaxcog.reporting.tables import Table

TABLE_FILES = ".xlsx", ".tsv", ".csv", ".tex"


def check_export(
    path: Path, force: bool, inputs: Iterable[Path], kinds: Sequence[str] = TABLE_FILES
) -> None:
    if path.suffix.lower() not in kinds:
        raise JaxcogError(f"{path}: name a file that ends in {', '.join(kinds)}.")
    check_output(path, force, inputs=inputs)


def export(path: Path, table: Table) -> None:
    """A sheet has the table's caption below it."""
    with atomic_write(path) as partial:
        if path.suffix.lower() == ".tex":
            partial.write_text(table.latex(is_long=True), encoding="utf-8")
        else:
            write_sheet(partial, [*table.rows, [], [table.caption]], path.suffix)
