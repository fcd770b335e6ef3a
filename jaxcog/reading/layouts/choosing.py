"""Choose a grid's layout. Where two fit, the user must."""

import re
from collections import Counter
from itertools import islice
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.reading.decisions import Place
from jaxcog.reading.formats.columns import Columns, columns_of
from jaxcog.reading.formats.memory import InMemory
from jaxcog.reading.formats.sheet import Grid, Row, Sheet, is_a_label, table_in
from jaxcog.reading.layouts import lexicons, rearranged
from jaxcog.reading.layouts.orientation import orientations
from jaxcog.reading.layouts.rearranged import Cell, Cells

REARRANGED = {
    "ids-beside": rearranged.ids_beside,
    "ids-below": rearranged.ids_below,
    "two-row-header": rearranged.two_row_header,
}
HEADERS_TRIED = 3
TWO_LANGUAGES = Columns({0: "language", 1: "language"}, {})


class Layout(NamedTuple):
    """`Layout` is a grid as a table or a wordlist. It gives language, concept, form and set."""

    name: str
    sheet: Sheet
    columns: Columns
    grid: Grid

    @property
    def is_headerless(self) -> bool:
        return self.name in ("pairs", "inflection")


def layout_of(grid: Grid, config: Config) -> Layout:
    _refuse_other_programs(grid)
    name, sheet = _chosen(grid, config)
    if name in ("pairs", "inflection"):
        return Layout(name, sheet, TWO_LANGUAGES, grid)
    columns = columns_of(sheet, config, None if name == "auto" else name == "wordlist")
    if name == "auto":
        name = "wordlist" if columns.is_wordlist else "table"
    return Layout(name, sheet, columns, grid)


def pairs_in(grid: Grid) -> Layout:
    """Return a grid that is known to be of pairs, under their languages' names."""
    return Layout("pairs", table_in(grid), TWO_LANGUAGES, grid)


def _chosen(grid: Grid, config: Config) -> tuple[str, Sheet]:
    """Return a layout's name and sheet. `auto` is a table or a wordlist, as its columns show."""
    asked = config.layout
    if asked in ("table", "wordlist"):
        return asked, table_in(grid)
    if asked not in ("pairs", "inflection") and (found := _rearranged(grid, config)):
        return found
    sheet = table_in(grid)
    has_forms = asked == "pairs" or lexicons.begins_with_forms(sheet, config.languages)
    found = lexicons.as_pairs(sheet, config.languages, has_header=not has_forms)
    if asked != "auto" and (not found or found[0] != asked):
        raise JaxcogError(
            f"{grid.path} is not laid out as {asked}. docs/data.md shows each layout."
        )
    place = Place(sheet.path, sheet.header.line)
    if has_forms and not found:
        raise JaxcogError(
            f"{place}: this row holds forms. Put a header above it that names each column's "
            "language."
        )
    if has_forms is None and not found and not isinstance(grid.path, InMemory):
        if len(sheet.header.cells) == 2:
            raise _ambiguous(grid, "table", "pairs")
        warn(f"{place}: took this row for the header, though it looks like the rest.")
    return found or ("auto", sheet)


def _rearranged(grid: Grid, config: Config) -> tuple[str, Sheet] | None:
    """Try the first rows that could be a header, on a sample before the whole grid."""
    width = max((len(row.cells) for row in grid.rows), default=0)
    is_wide = (2 * len(row.cells) > width and not is_a_label(row) for row in grid.rows[:100])
    starts = (start for start, could_be in enumerate(is_wide) if could_be)
    for number, start in enumerate(islice(starts, HEADERS_TRIED)):
        sample = _cells(grid.rows[start : start + 2 * rearranged.SAMPLE], width)
        names = {name for name, turn in REARRANGED.items() if turn(sample)}
        if not number and not config.columns and "language-rows" in (ways := orientations(sample)):
            names = ways
        if config.layout != "auto":
            names = {config.layout} & {*names, "language-rows"}
        if len(names) > 1:
            raise _ambiguous(grid, *sorted(names)[:2])
        for name in names:
            turn = REARRANGED.get(name, rearranged.language_rows)
            if cells := turn(_cells(grid.rows[start:], width)):
                return name, _as_sheet(grid, cells)
        if 5 * sum(bool(cell.text) for cell in sample[0]) > 4 * width:
            break  # this row is too full to be a title, or labels over groups of columns
    return None


def _cells(rows: list[Row], width: int) -> Cells:
    return [
        [Cell(text, line, column) for column, text in enumerate(own + [""] * (width - len(own)))]
        for line, own in rows
        if own != rows[0].cells or line == rows[0].line
    ]


def _as_sheet(grid: Grid, cells: Cells) -> Sheet:
    kept = [i for i, column in enumerate(zip(*cells)) if any(cell.text for cell in column)]
    header, *body = ([row[index] for index in kept] for row in cells)
    names, *rows = (Row(row[0].line, [cell.text for cell in row]) for row in (header, *body))
    return Sheet(
        *(grid.path, names._replace(cells=[" ".join(n.split()) for n in names.cells]), rows),
        *(grid.title, grid.merged),
        predicted=grid.predicted,
        addresses=[[cell[1:] for cell in row] for row in body],
        places=sorted({cell.column for row in (header, *body) for cell in row}),
    )


def _ambiguous(grid: Grid, one: str, other: str) -> JaxcogError:
    return JaxcogError(
        f"{grid.path} could be laid out in two ways. Add --layout {one} or --layout {other}: "
        "docs/data.md shows each."
    )


def _refuse_other_programs(grid: Grid) -> None:
    rows = [row.cells for row in grid.rows[:2000]]
    if 2 * sum(bool(re.match(r"\\\w+( |$)", row[0])) for row in rows) > len(rows):
        raise JaxcogError(
            f"{grid.path} is a Toolbox (standard format) file, which jaxcog does not read. Export "
            "a table with a column for each language."
        )
    # WordSurv 7 has a line for each variety's name, and under each the same glosses.
    blocks: list[set[str]] = []
    for row in rows:
        if len(row) == 1:
            blocks.append(set())
        elif blocks and len(row) <= 4:
            blocks[-1].add(row[0])
    glosses = Counter(gloss for block in blocks if len(block) > 1 for gloss in block)
    repeated = sum(count for gloss, count in glosses.items() if count > 1 and not gloss.isdigit())
    if 2 * repeated > sum(len(row) > 1 for row in rows) and _lacks_a_header(rows):
        raise JaxcogError(
            f"{grid.path} has a block of glosses and words for each variety, as WordSurv exports "
            "them, which jaxcog does not read. Give it a column for each variety."
        )


def _lacks_a_header(rows: list[list[str]]) -> bool:
    return not any(cell.casefold() in ("doculect", "language") for row in rows[:9] for cell in row)
