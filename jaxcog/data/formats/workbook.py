"""Read the cells of an xlsx workbook as text."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from jaxcog.data import limits
from jaxcog.data.cells import forms_in, style_of
from jaxcog.data.formats.text import check_size
from jaxcog.data.names import one_of
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError, some, warn

Rows = list[list[str]]
# The comment on a cell that `fill` predicted starts so, and goes on with the form.
PREDICTED = "Predicted by jaxcog: "
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")


def read_workbook(
    path: Path, title: str, with_predictions: bool = False
) -> tuple[str, Rows, dict[int, set[str]]]:
    """Return a sheet's title, its rows, and for each line the values merged into it from above.

    Without a `title`, the sheet is the visible one with the largest table. A form that `fill`
    predicted, and nobody has confirmed, is read as `?` unless `with_predictions` is set.
    """
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            check_size(path, sum(member.file_size for member in archive.infolist()))
            with path.open("rb") as file:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                pages = {page.title: page for page in book.worksheets}
                tables = _tables(pages, title and one_of(pages, title, f"sheet in {path}:"))
            title = max(tables, key=lambda name: sum(_filled(tables[name])), default="")
            if not title:
                return title, [], {}
            # In its quick, read-only mode, openpyxl lists neither comments nor merged cells.
            part = pages[title]._worksheet_path
            comments = {} if with_predictions else _comments(archive, part)
            unconfirmed = _hide_predictions(tables[title], comments)
            merged = _fill_down(tables[title], _MERGE.findall(archive.read(part)))
    except JaxcogError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise JaxcogError(f"{path}: not a readable .xlsx workbook ({error}).") from None
    if len(tables) > 1:
        warn(
            f"{path} has several sheets with tables: {', '.join(tables)}. Only the largest, "
            f"{title!r}, is read. Choose another with --sheet."
        )
    if unconfirmed:
        warn(
            f"{path}: {len(unconfirmed)} cells hold predictions, and are read as ?: "
            f"{some(unconfirmed, 3)}. To confirm one, delete its comment."
        )
    return title, tables[title], merged


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                book.active.cell(line, column, ILLEGAL_CHARACTERS_RE.sub("", text)).data_type = "s"
    book.save(path)


def _comments(archive: zipfile.ZipFile, part: str) -> dict[str, str]:
    """Return the comments of the sheet in some part of the file, by their cells' addresses."""
    from openpyxl.comments.comment_sheet import CommentSheet
    from openpyxl.packaging.relationship import get_dependents, get_rels_path
    from openpyxl.xml.constants import COMMENTS_NS
    from openpyxl.xml.functions import fromstring

    if get_rels_path(part) not in archive.namelist():
        return {}
    return {
        address: comment.text
        for link in get_dependents(archive, get_rels_path(part)).find(COMMENTS_NS)
        for address, comment in CommentSheet.from_tree(
            fromstring(archive.read(link.target))
        ).comments
    }


def _hide_predictions(rows: Rows, comments: dict[str, str]) -> list[str]:
    """Put `?` in each cell that still holds the form that its comment names, and list those."""
    from openpyxl.utils import coordinate_to_tuple

    hidden = []
    for address, comment in comments.items():
        line, column = coordinate_to_tuple(address)
        cells = rows[line - 1][column - 1 : column] if line <= len(rows) else []
        named = comment.partition(PREDICTED)[2].splitlines()[:1]
        if cells and named and _bare(cells[0]) == _bare(named[0]):
            rows[line - 1][column - 1] = "?"
            hidden.append(address)
    return hidden


def _bare(cell: str) -> list[str]:
    """Return a cell's forms without marks and notes, since to add one confirms nothing."""
    return forms_in(clean(cell), style_of([clean(cell)]))[0]


def _tables(pages: dict[str, Any], title: str) -> dict[str, Rows]:
    if title:
        return {title: _rows(pages[title])}
    visible = {name: _rows(page) for name, page in pages.items() if page.sheet_state == "visible"}
    return {name: rows for name, rows in visible.items() if sum(n > 1 for n in _filled(rows)) > 1}


def _filled(rows: Rows) -> list[int]:
    return [sum(map(bool, row)) for row in rows]


def _rows(page: Any) -> Rows:
    page.reset_dimensions()  # some programs store wrong ones
    values = islice(page.iter_rows(values_only=True), 2 * limits.FORMS + 1)
    return [[_text(value) for value in row] for row in values]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):  # Excel takes the words true and false for values
        return str(value).lower()
    return "" if value is None else str(value)


def _fill_down(rows: Rows, merges: Sequence[tuple[bytes, ...]]) -> dict[int, set[str]]:
    """Copy each merged cell into its lower rows. One merged sideways is a heading, and stays."""
    from openpyxl.utils import column_index_from_string

    merged, with_cells = defaultdict(set), _filled(rows)
    for letters, top, bottom in merges:
        column, (first, *lower) = (
            column_index_from_string(letters.decode()) - 1,
            rows[int(top) - 1 : int(bottom)] or [[]],
        )
        for line, row in enumerate(lower if any(first[column : column + 1]) else (), int(top) + 1):
            if with_cells[line - 1]:
                row += [""] * (column + 1 - len(row))
                row[column] = first[column]
                merged[line].add(clean(first[column]))
    return dict(merged)
