"""Read the cells of an xlsx workbook as text."""

import errno
import io
import os
import re
import unicodedata
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.data import limits
from jaxcog.data.names import one_of
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.cells import forms_in, style_of
from jaxcog.reading.formats.text import check_size

Rows = list[list[str]]
# The comment on a cell that `fill` predicted starts so, and goes on with the form.
PREDICTED = "Predicted by jaxcog: "
_ESCAPE = re.compile("_x(00[0-7][0-9A-F])_")  # as a workbook writes a control character
_MERGE = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+)(\d+):[A-Z]+(\d+)""")


class Page(NamedTuple):
    """These are the cells of one sheet of a workbook."""

    rows: Rows
    merged: dict[int, set[str]]  # for each line, the values merged into it from above
    predicted: dict[tuple[int, int], str]  # by line and column, the forms that nobody has confirmed


def read_workbook(path: Path, title: str) -> dict[str, Page]:
    """Return the sheet with a title, or else each visible one that holds a table."""
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive, warnings.catch_warnings(action="ignore"):
            check_size(path, sum(member.file_size for member in archive.infolist()))
            with path.open("rb") as file:
                book = openpyxl.load_workbook(file, read_only=True, data_only=True)
                sheets = {sheet.title: sheet for sheet in book.worksheets}
                # Its quick mode does not tell which letters are raised.
                whole = (
                    openpyxl.load_workbook(file, data_only=True, rich_text=True)
                    if _has_raised_text(archive)
                    else book
                )
                chosen = title and one_of(sheets, title, f"sheet in {path}:")
                tables = _tables({name: whole[name] for name in sheets}, chosen)
            pages = {}
            for name, rows in tables.items():
                # In its quick, read-only mode, openpyxl lists neither comments nor merged cells.
                part = sheets[name]._worksheet_path
                predicted = _predictions(rows, _comments(archive, part))
                merged = _fill_down(rows, _MERGE.findall(archive.read(part)), predicted)
                pages[name] = Page(rows, merged, predicted)
    except JaxcogError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise JaxcogError(f"{path}: not a readable .xlsx workbook ({error}).") from None
    return pages


def write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    import openpyxl
    from lxml.etree import SerialisationError
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                book.active.cell(line, column, ILLEGAL_CHARACTERS_RE.sub("", text)).data_type = "s"
    try:
        book.save(content := io.BytesIO())  # a zip file that fails on disk complains twice
    except SerialisationError as error:  # each sheet goes through a temporary file
        code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
        raise OSError(code, os.strerror(code)) from None
    path.write_bytes(content.getvalue())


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


def _predictions(rows: Rows, comments: dict[str, str]) -> dict[tuple[int, int], str]:
    """Return the cells that still hold the form that their comment names."""
    from openpyxl.utils import coordinate_to_tuple

    found = {}
    for address, comment in comments.items():
        line, column = coordinate_to_tuple(address)
        cells = rows[line - 1][column - 1 : column] if line <= len(rows) else []
        named = comment.partition(PREDICTED)[2].splitlines()[:1]
        if cells and named and _bare(cells[0]) == _bare(named[0]):
            found[line, column - 1] = cells[0]
    return found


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
    if hasattr(page, "reset_dimensions"):
        page.reset_dimensions()  # some programs store wrong ones
    values = islice(page.iter_rows(values_only=True), 2 * limits.FORMS + 1)
    return [[_text(value) for value in row] for row in values]


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):  # Excel takes the words true and false for values
        return str(value).lower()
    if isinstance(value, list):  # runs of text, each in a font of its own
        return "".join(map(_run_as_text, value))
    text = "" if value is None else str(value)
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text).replace("\r", "\n")


def _run_as_text(run: Any) -> str:
    """Write raised or lowered letters as such, as in tʰ and h₂."""
    shift = getattr(getattr(run, "font", None), "vertAlign", None)
    return _text(str(run)).translate(_shifted(f"<{(shift or '').removesuffix('script')}>"))


@cache
def _shifted(tag: str) -> dict[int, str]:
    """Map each letter to its first form that Unicode tags so. IPA's own come first."""
    codes = (*range(0x2B0, 0x2E5), 0xB2, 0xB3, 0xB9, *range(0x2070, 0x209D), *range(0x1D2C, 0x1DC0))
    parts = ((unicodedata.decomposition(chr(code)).split(), chr(code)) for code in reversed(codes))
    found = {int(own[1], 16): letter for own, letter in parts if own[:1] == [tag]}
    return found | ({ord("ʔ"): "ˀ"} if tag == "<super>" else {})


def _has_raised_text(archive: zipfile.ZipFile) -> bool:
    parts = (n for n in archive.namelist() if re.search(r"sharedStrings|worksheets/\w+\.xml$", n))
    return any(re.search(rb"""vertAlign val=["']su""", archive.read(name)) for name in parts)


def _fill_down(
    rows: Rows, merges: Sequence[tuple[bytes, ...]], predicted: dict[tuple[int, int], str]
) -> dict[int, set[str]]:
    """Copy each merged cell into its lower rows. One merged sideways is a heading, and stays."""
    from openpyxl.utils import column_index_from_string

    merged, with_cells = defaultdict(set), _filled(rows)
    for letters, top, bottom in merges:
        column = column_index_from_string(letters.decode()) - 1
        (first, *lower) = rows[int(top) - 1 : int(bottom)] or [[]]
        for line, row in enumerate(lower if any(first[column : column + 1]) else (), int(top) + 1):
            if with_cells[line - 1]:
                row += [""] * (column + 1 - len(row))
                row[column] = first[column]
                if (int(top), column) in predicted:
                    predicted[line, column] = first[column]
                merged[line].add(clean(first[column]))
    return dict(merged)
