"""Read TSV, CSV and xlsx files as a header and rows of text, however they were saved."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from statistics import fmean, mode
from types import MappingProxyType
from typing import NamedTuple

from rapidfuzz.distance import Indel

from jaxcog.data import limits
from jaxcog.data.names import key
from jaxcog.data.phones import clean, segmented_votes
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.memory import InMemory
from jaxcog.reading.formats.text import read_text
from jaxcog.reading.formats.workbook import Page, read_workbook, write_workbook

WORKBOOKS = (".xlsx", ".xlsm")
# A spreadsheet takes a cell that starts so for a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"'*(?!-[0-9]+$)[=+@-].")
_GUARDED = re.compile(r"'+[=+@-].")
_QUOTED = re.compile(r'"(?! )((?:[^"]|"")*)"')
# A quoted cell between tabs, which holds a tab or may hold a line break.
_TABBED = re.compile(r'(?<![^\t])"[^"\t]*\t[^"]*"(?![^\t])')
_BROKEN = re.compile(r'(?<![^\t\n])"(?! )(?:[^"\t]|"")*+"(?![^\t\n])')
# A pronouncing dictionary's line: a word, any probabilities, its phones, and perhaps a comment.
_ENTRY = re.compile(r"(?!;;;|# )(\S+)\s+(?:[0-9]\.[0-9]+\s+)*([^#,;|]+)(?:#.*)?")
_BLOCK = re.compile(r"<(msa|dst|tre|nwk|csv|json|scorer|taxa|meta)\b[^<]*>", re.IGNORECASE)
MARK = "(predicted by jaxcog)"  # follows a form that `fill` wrote in a text file
_MARKED = re.compile(rf"[^,;\n]+{re.escape(MARK)}", re.IGNORECASE)
EMPTY, COMMENT, NO_PAGE = "empty", "of comments", Page([], {}, {})
_SURE_HEADERS = {"cogid", "doculect", "tokens", "gloss", "concept"}
_FIRST_HEADERS = {*_SURE_HEADERS, "id"}


class NoTable(JaxcogError):
    """A file or a sheet has nothing that could be a table's header."""


class Row(NamedTuple):
    line: int
    cells: list[str]  # cleaned, but for line breaks


class Grid(NamedTuple):
    """`Grid` is the rows of a file or a workbook's sheet, in a layout that is not yet known."""

    path: Path
    title: str
    rows: list[Row]
    merged: Mapping[int, set[str]]
    predicted: Mapping[tuple[int, int], str]
    skipped: Mapping[int, str]  # why each of the other lines is no row


class Sheet(NamedTuple):
    path: Path
    header: Row
    rows: list[Row]  # each as wide as the header
    title: str = ""  # of a workbook's sheet
    # For each line, the values that it shares with the line above, in merged cells.
    merged: Mapping[int, set[str]] = MappingProxyType({})
    places: Sequence[int] = ()  # the file's columns that are read, where some were left out
    # The predictions that are read as `?`, by their line and their column in the file.
    predicted: Mapping[tuple[int, int], str] = MappingProxyType({})
    # For a sheet that was rearranged: each cell's line and column in the grid that it came from.
    addresses: Sequence[Sequence[tuple[int, int]]] = ()

    def at(self, row: int, index: int) -> tuple[int, int]:
        """Return the line and the column that a cell has in the file."""
        if self.addresses:
            return self.addresses[row][index]
        return self.rows[row].line, self.places[index] if self.places else index

    def column(self, index: int) -> list[str]:
        return [row.cells[index] for row in self.rows]

    def find(self, *names: str) -> int | None:
        """Return the column with the first of these names that the header has."""
        header = [key(name) for name in self.header.cells]
        return next((header.index(name) for name in names if name in header), None)


def address(line: int, place: int) -> str:
    """Return a cell's name in a spreadsheet, such as D4."""
    from openpyxl.utils import get_column_letter

    return f"{get_column_letter(place + 1)}{line}"


def read_sheet(path: Path) -> Sheet:
    """Read the table in a text file."""
    return table_in(grid_readers(path)[""]())


def grid_readers(
    path: Path, title: str = "", with_predictions: bool = False
) -> dict[str, Callable[[], Grid]]:
    """Return a function that reads each grid in a file, by its sheet's title.

    A form that `fill` predicted, and nobody has confirmed, is read as `?`, unless
    `with_predictions` is set.
    """
    if path.suffix.lower() in (".xls", ".ods", ".numbers"):
        raise JaxcogError(
            f"{path}: {path.suffix} files cannot be read. Save it as .xlsx or as CSV UTF-8."
        )

    if path.suffix.lower() in WORKBOOKS and not isinstance(path, InMemory):
        return {
            name: partial(grid_of, path, list(enumerate(p.rows, 1)), name, p, with_predictions)
            for name, p in (read_workbook(path, title) or {"": NO_PAGE}).items()
        }
    raw = enumerate(path.rows, 1) if isinstance(path, InMemory) else _text_rows(path)
    return {"": partial(grid_of, path, raw, with_predictions=with_predictions)}


def grid_of(
    path: Path,
    raw: Iterable[tuple[int, Sequence[str]]],
    title: str = "",
    page: Page = NO_PAGE,
    with_predictions: bool = False,
) -> Grid:
    """Clean some lines' cells. Skip comments, and LingPy's `@key: value` lines and blocks."""
    rows: list[Row] = []
    skipped, block = {}, None
    for line, texts in raw:
        cells = [_cleaned(cell) if cell else "" for cell in texts]
        while cells and not cells[-1]:
            cells.pop()
        if len(cells) > limits.COLUMNS or line > 2 * limits.FORMS:
            raise JaxcogError(
                f"{path}, line {line}: past the limits of {limits.LANGUAGES} languages and "
                f"{limits.FORMS:,} forms."
            )
        # From the header on, a line with several cells is a row.
        is_row = not is_a_label(Row(line, cells)) and (rows or key(cells[0]) in _FIRST_HEADERS)
        if not cells:
            skipped[line] = EMPTY
        elif block:
            skipped[line] = COMMENT
            block = None if cells[0].lower().startswith(f"</{block[0]}") else block
        elif len(cells) == 1 and (tag := _BLOCK.fullmatch(cells[0])):
            skipped[line], block = COMMENT, (tag[1].lower(), line)
        elif not is_row and (re.match(r"# |@[\w ]+:|```\w*$", cells[0]) or cells == ["#"]):
            skipped[line] = COMMENT
        else:
            cells = [c[1:] if c[:1] == "'" and _GUARDED.match(c) else c for c in cells]
            rows.append(Row(line, cells))
    if block:
        raise JaxcogError(
            f"{path}, line {block[1]}: <{block[0]}> is never closed by </{block[0]}>."
        )
    predicted = _take_predictions(path, rows, page, with_predictions)
    return Grid(path, title, rows, page.merged, predicted, skipped)


def _take_predictions(
    path: Path, rows: list[Row], page: Page, are_read: bool
) -> dict[tuple[int, int], str]:
    """Put `?`, or else the bare form, in each predicted cell. Return those by line and column."""
    found = {}
    for line, cells in rows:
        for column, cell in enumerate(cells):
            is_marked = "(" in cell and MARK in cell.lower()
            if is_marked and not _MARKED.fullmatch(cell):
                raise JaxcogError(
                    f"{path}, {address(line, column)}: {cell!r} holds a prediction and more. "
                    f"Delete the prediction, or only {MARK} if it is confirmed."
                )
            if is_marked or (page.predicted and (line, column) in page.predicted):
                found[line, column] = form = cell[: -len(MARK)].strip() if is_marked else cell
                cells[column] = form if are_read else "?"
    return {} if are_read else found


def table_in(grid: Grid) -> Sheet:
    """Return a grid's header, and the rows below it."""
    path, title, rows = grid[:3]
    if _has_unnamed_row_names(rows):
        if (
            fmean(Indel.normalized_similarity(*row.cells[:2]) for row in rows[1:200]) > 0.5
            and not rows[1].cells[0].isdecimal()
        ):
            raise JaxcogError(  # The first column holds cognates, so another lacks its name.
                f"{path}, line {rows[0].line}: the header is one cell short. Name every column."
            )
        rows[0].cells.insert(0, "row name")
    for start, header in enumerate(rows[:100]):
        if _is_header(header, rows[start + 1 : start + 200]):
            break
    else:
        raise NoTable(
            f"{path}: found no table. It needs a header and two or more columns, divided by tabs, "
            "commas or semicolons."
        )
    width = len(header.cells)
    body = [row for row in rows[start + 1 :] if row.cells != header.cells]
    for row in body:
        if len(row.cells) > width and not re.match(r"#\S|#$", row.cells[0]):
            advice = (
                f"Name the column of {address(row.line, len(row.cells) - 1)}, for example Notes."
                if title
                else "Name every column, and put quotes around a form that holds a comma."
            )
            raise JaxcogError(
                f"{path}, line {row.line}: {len(row.cells)} cells, but the header has {width}. "
                + advice
            )
        row.cells[:] = (row.cells + [""] * width)[:width]
    kept: list[int] = []
    if not all(header.cells):  # without the columns that are only a margin
        kept = [
            i for i, name in enumerate(header.cells) if name or any(row.cells[i] for row in body)
        ]
        header, *body = (Row(line, [cells[i] for i in kept]) for line, cells in (header, *body))
    header = Row(header.line, list(map(clean, header.cells)))
    return Sheet(path, header, body, title, grid.merged, kept, grid.predicted)


def guarded(cell: str) -> str:
    """Return a cell so that it stays text when a spreadsheet opens a text file."""
    return f"'{cell}" if _FORMULA.match(cell) else cell


def write_sheet(path: Path, rows: Iterable[Sequence[str]], suffix: str = "") -> None:
    """Write rows as text or as a workbook. Every cell stays text in a spreadsheet."""
    suffix = (suffix or path.suffix).lower()
    if suffix in WORKBOOKS:
        return write_workbook(path, rows)
    rows = (list(map(guarded, row)) for row in rows)
    if suffix == ".csv":
        with path.open("w", encoding="utf-8-sig", newline="") as file:  # Excel needs the BOM
            csv.writer(file).writerows(rows)
    else:
        lines = ("\t".join(map(_quoted_if_broken, row)) + "\n" for row in rows)
        path.write_text("".join(lines), encoding="utf-8")


def write_plain(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Write cells between tabs for a program such as LingPy, which knows no quoting or guard."""
    lines = ("\t".join(cell.replace("\n", " ") for cell in row) + "\n" for row in rows)
    path.write_text("".join(lines), encoding="utf-8")


def _quoted_if_broken(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"' if "\n" in cell else cell


def _cleaned(cell: str) -> str:
    lines = re.split("[\n\v]", cell) if "\n" in cell or "\v" in cell else ()
    return "\n".join(filter(None, map(clean, lines))) if lines else clean(cell)


def _has_unnamed_row_names(rows: Sequence[Row]) -> bool:
    """Tell whether the header lacks its first cell.

    R's `write.table` names the rows, and leaves that column out of the header.
    """
    names = [row.cells[0] for row in rows[1:]]
    if len(names) < 2 or len(rows[0].cells) < 2 or len(set(names)) < len(names):
        return False
    is_title = any(not cell or " " in cell or cell[-1] == ":" for cell in rows[0].cells)
    is_title |= not _FIRST_HEADERS.isdisjoint(map(key, rows[1].cells))
    if is_title and not all(map(str.isdecimal, names)):
        return False
    return all(len(row.cells) == len(rows[0].cells) + 1 for row in rows[1:])


def is_a_label(row: Row) -> bool:
    """Tell whether a row has one cell, or only a label with its value."""
    filled = [cell for cell in row.cells if cell]
    return len(filled) < 2 or (len(filled) == 2 and filled[0].endswith(":") and len(filled[0]) > 4)


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Tell a header from a title.

    A title has one cell, ends a label with a colon, or is narrower than most of what follows.
    """
    filled = [cell for cell in row.cells if cell]
    if is_a_label(row):
        return False
    names = [_SURE_HEADERS.intersection(map(key, line.cells)) for line in (row, *below[:1])]
    if names[-1] and not names[0] and len(filled) < len(below[0].cells):
        return False  # labels over groups of columns
    wider = sum(len(other.cells) > len(row.cells) for other in below)
    return wider < 2 or wider <= len(below) / 2


def _text_rows(path: Path) -> Iterator[tuple[int, Sequence[str]]]:
    text = read_text(path)
    if re.match(r"\s*(<\?xml|<survey)", text):
        raise JaxcogError(f"{path} is XML, as WordSurv 6 and LIFT files are. Export a table.")
    # An old Mac ends rows with carriage returns, and breaks lines in a cell with newlines.
    text = text.replace("\r", "\n" if text.count("\r") >= text.count("\n") else " ")
    if not (delimiter := delimiter_of(text)):
        for line, content in enumerate(text.removesuffix("\n").split("\n"), 1):
            entry = _ENTRY.fullmatch(content)
            yield line, entry.groups() if entry else [re.sub("^;;;", "# ", content)]
        return
    if delimiter == "\t" and not re.search(r'^"[^" \t]+"\t"', text, re.MULTILINE):
        # `"` is a letter in some transcriptions, so it quotes only when it wraps a whole cell.
        line, lines = (
            1,
            _BROKEN.sub(lambda cell: cell[0].replace("\n", "\v"), text)
            .removesuffix("\n")
            .split("\n"),
        )
        tabs = mode(
            content.count("\t") for content in lines[:500] if "\t" in content or content == lines[0]
        )
        for content in lines:
            if '"' in content and content.count("\t") > tabs:
                content = _TABBED.sub(lambda cell: cell[0].replace("\t", " "), content)
            cells = content.split("\t")
            yield line, [_unquote(cell) for cell in cells] if '"' in content else cells
            line += 1 + content.count("\v")
        return
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    # A comment's commas have a space after them. A row's have none, unless every row's do.
    line, lines, prose = (
        1,
        text.split("\n"),
        re.compile(rf"(# |@)[^{delimiter}]*(\{delimiter} [^{delimiter}]*)+"),
    )
    is_spaced = 2 * text.count(f"{delimiter} ") > text.count(delimiter)
    try:
        for cells in reader:
            is_prose = not is_spaced and prose.fullmatch(lines[line - 1])
            yield line, [lines[line - 1]] if is_prose else cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise JaxcogError(
            f'{path}, line {line}: {error}. If " is a letter, double it inside quotes, or save the '
            "file with tabs."
        ) from None


def _unquote(cell: str) -> str:
    quoted = _QUOTED.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted else cell


def delimiter_of(text: str) -> str:
    """Return the delimiter that gives the most lines as many cells, or none for a dictionary."""
    lines = [one for one in text.split("\n", 500)[:500] if not one.startswith(("# ", "@", ";;;"))]
    if lines and re.fullmatch(r'"[^"]*"( "[^"]*")+', lines[0]):  # as R writes by default
        return " "
    lines = [re.sub(r'"[^"\t]*"', "", line[:10_000]) for line in lines]
    if sum("\t" in line.strip() for line in lines) > sum(bool(line.strip()) for line in lines) / 2:
        return "\t"
    said = [
        clean(entry[2])
        for entry in map(_ENTRY.fullmatch, lines)
        if entry and not re.search("[,;|]", entry[1][1:-1])
    ]
    if len(said) > sum(map(bool, lines)) / 2 and segmented_votes(said) > 0:
        return ""

    def agreement(delimiter: str) -> tuple[int, int]:
        counts = Counter(line.count(delimiter) for line in lines if delimiter in line)
        return counts.total() + max(counts.values(), default=0), min(counts, default=0)

    return max("\t;,|", key=agreement)
