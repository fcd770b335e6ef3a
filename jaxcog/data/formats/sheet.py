"""TSV, CSV and xlsx files as a header and rows of text, however they were saved."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from jaxcog.data import limits
from jaxcog.data.formats.text import check_size, read_text
from jaxcog.data.phones import clean
from jaxcog.errors import JaxcogError, warn

WORKBOOKS = (".xlsx", ".xlsm")
# A spreadsheet takes a cell that starts so for a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*[=+@-].")
_QUOTED = re.compile(r'"(?! )((?:[^"]|"")*)"')
# A quoted cell between tabs, which may hold a line break.
_BROKEN = re.compile(r'(?<![^\t\n])"(?! )(?:[^"\t]|"")*+"(?![^\t\n])')
_SURE_HEADERS = {"cogid", "doculect", "tokens", "gloss", "concept"}


class Row(NamedTuple):
    line: int
    cells: list[str]  # cleaned, without the empty ones at the end


class Sheet(NamedTuple):
    path: Path
    header: Row
    rows: list[Row]  # each as wide as the header

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def find(self, *names: str) -> int | None:
        """The column with the first of these names that the header has."""
        header = [key(name) for name in self.header.cells]
        return next((header.index(name) for name in names if name in header), None)


def key(name: str) -> str:
    """A column's name without case or punctuation."""
    return re.sub(r"[\W_]", "", name.casefold())


def read_sheet(path: Path) -> Sheet:
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise JaxcogError(
            f"{path}: {path.suffix} files cannot be read. Save it as .xlsx or as CSV UTF-8."
        )
    raw = _workbook_rows(path) if path.suffix.lower() in WORKBOOKS else _text_rows(path)
    rows = list(_content(path, raw))
    for start, header in enumerate(rows[:100]):
        if _is_header(header, rows[start + 1 : start + 200]):
            break
    else:
        raise JaxcogError(
            f"{path}: found no table. It needs a header and two or more columns, divided by tabs, "
            "commas or semicolons."
        )
    width = len(header.cells)
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    for row in body:
        if len(row.cells) > width and not row.cells[0].startswith("#"):
            raise JaxcogError(
                f"{path}, line {row.line}: {len(row.cells)} cells, but the header has {width}. "
                "Name "
                "every column, and put quotes around a form that holds a comma."
            )
        row.cells[:] = (row.cells + [""] * width)[:width]
    if not all(header.cells):  # without the columns that are only a margin
        kept = [
            i for i, name in enumerate(header.cells) if name or any(row.cells[i] for row in body)
        ]
        header, *body = (Row(line, [cells[i] for i in kept]) for line, cells in (header, *body))
    return Sheet(path, header, body)


def write_sheet(path: Path, rows: Iterable[Sequence[str]], suffix: str = "") -> None:
    """Every cell stays text when a spreadsheet opens the file."""
    suffix = (suffix or path.suffix).lower()
    if suffix in WORKBOOKS:
        return _write_workbook(path, rows)
    guarded = ([f"'{cell}" if _FORMULA.match(cell) else cell for cell in row] for row in rows)
    if suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
            csv.writer(file).writerows(guarded)
    else:
        path.write_text("".join("\t".join(row) + "\n" for row in guarded), encoding="utf-8")


def _content(path: Path, raw: Iterable[tuple[int, Sequence[str]]]) -> Iterator[Row]:
    """Without empty rows, comments, and LingPy's `@key: value` lines and `<msa>` blocks."""
    block = None
    for line, texts in raw:
        cells = [clean(cell) if cell else "" for cell in texts]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > limits.COLUMNS or line > 2 * limits.FORMS:
            raise JaxcogError(
                f"{path}, line {line}: past the limits of {limits.LANGUAGES} languages and "
                f"{limits.FORMS:,} forms."
            )
        if not cells:
            continue
        if block:
            block = None if cells[0].lower().startswith(f"</{block[0]}") else block
        elif len(cells) == 1 and (tag := re.fullmatch(r"<(\w+)[^<]*>", cells[0])):
            block = tag[1].lower(), line
        elif not re.match(r"# |@[\w ]+:", cells[0]) and cells != ["#"]:
            yield Row(line, [c[1:] if c[:1] == "'" and _FORMULA.match(c) else c for c in cells])
    if block:
        raise JaxcogError(
            f"{path}, line {block[1]}: <{block[0]}> is never closed by </{block[0]}>."
        )


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """A title has one cell, ends a label with a colon, or is narrower than most of what follows."""
    filled = [cell for cell in row.cells if cell]
    if len(filled) < 2 or (len(filled) == 2 and filled[0].endswith(":") and len(filled[0]) > 4):
        return False
    names = [_SURE_HEADERS.intersection(map(key, own.cells)) for own in (row, *below[:1])]
    if names[-1] and not names[0] and len(filled) < len(below[0].cells):
        return False  # labels over groups of columns
    wider = sum(len(other.cells) > len(row.cells) for other in below)
    return wider < 2 or wider <= len(below) / 2


def _text_rows(path: Path) -> Iterator[tuple[int, Sequence[str]]]:
    text = read_text(path)
    delimiter = _delimiter(text)
    if delimiter == "\t" and not re.search(r'^"[^" \t]+"\t"', text, re.MULTILINE):
        # `"` is a letter in some transcriptions, so it quotes only when it wraps a whole cell.
        line = 1
        for content in _BROKEN.sub(lambda cell: cell[0].replace("\n", "\v"), text).split("\n"):
            cells = content.split("\t")
            yield line, [_unquote(cell) for cell in cells] if '"' in content else cells
            line += 1 + content.count("\v")
        return
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise JaxcogError(
            f'{path}, line {line}: {error}. If " is a letter, double it inside quotes, or save the '
            "file with tabs."
        ) from None


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def _delimiter(text: str) -> str:
    """The one that gives the most lines the same number of cells."""
    lines = [line for line in text.split("\n", 500)[:500] if not line.startswith(("# ", "@"))]
    lines = [re.sub(r'"[^"\t]*"', "", line[:10_000]) for line in lines]
    if sum("\t" in line.strip() for line in lines) > sum(bool(line.strip()) for line in lines) / 2:
        return "\t"

    def agreement(delimiter: str) -> int:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return counts.total() + max(counts.values(), default=0)

    return max("\t;,|", key=agreement)


def _workbook_rows(path: Path) -> list[tuple[int, Sequence[str]]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with warnings.catch_warnings(action="ignore"), path.open("rb") as file:
            tables = {}
            for page in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                page.reset_dimensions()  # some programs store wrong ones
                values = islice(page.iter_rows(values_only=True), 2 * limits.FORMS + 1)
                rows = [[_cell_text(value) for value in row] for row in values]
                if page.sheet_state == "visible" and sum(sum(map(bool, r)) > 1 for r in rows) > 1:
                    tables[page.title] = rows
    except JaxcogError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise JaxcogError(f"{path}: not a readable .xlsx workbook ({error}).") from None
    title = max(tables, key=lambda name: sum(sum(map(bool, r)) for r in tables[name]), default="")
    if len(tables) > 1:
        warn(f"{path} has several sheets with tables. Only the largest, {title!r}, is read.")
    return list(enumerate(tables.get(title, []), 1))


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, bool):  # Excel takes the words true and false for values
        return str(value).lower()
    return "" if value is None else str(value)


def _write_workbook(path: Path, rows: Iterable[Sequence[str]]) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    book = openpyxl.Workbook()
    for line, row in enumerate(rows, 1):
        for column, text in enumerate(row, 1):
            if text:
                book.active.cell(line, column, ILLEGAL_CHARACTERS_RE.sub("", text)).data_type = "s"
    book.save(path)
