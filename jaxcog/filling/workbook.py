"""Give a user's workbook back with its `?` cells filled, coloured and commented on."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.sax.saxutils import escape

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, MergedCell
from openpyxl.comments import Comment
from openpyxl.styles import PatternFill
from openpyxl.utils.datetime import to_excel
from openpyxl.xml.constants import ARC_CONTENT_TYPES, XLSM, XLSX

from jaxcog.data.formats.workbook import PREDICTED
from jaxcog.exceptions import JaxcogError, some, warn

# The least confidence for each colour: green, yellow and orange.
COLOURS = {0.8: "FFCDEBD3", 0.5: "FFFFF2B3", 0.0: "FFFAD3B8"}
CONFIRM = "To confirm this form, delete this comment. Or type the right form in the cell."
# What openpyxl drops or rebuilds, by the name of its part of the file and what that part holds.
FRAGILE = {
    "the formatting of charts": (r"xl/charts/", b""),
    "shapes and text boxes": (r"xl/drawings/.*\.xml$", rb"<(\w+:)?(sp|cxnSp|grpSp)[ >]"),
    "pictures in cells": (r"xl/(richData/|cellimages)", b""),
    "threaded comments, which become plain ones": (r"xl/threadedComments/", b""),
    "the fonts inside comments": (r"xl/comments.*\.xml$", rb"<(\w+:)?(i|u|strike)[ /]"),
    "slicers and timelines": (r"xl/(slicers|timelines)/", b""),
    "buttons and other controls": (r"xl/(ctrlProps|activeX)/", b""),
    "embedded objects": (r"xl/embeddings/", b""),
    "connections to outside data": (r"xl/(connections|queryTables/|model/)", b""),
    "digital signatures": (r"_xmlsignatures/", b""),
    "phonetic guides": (r"xl/sharedStrings", rb"<(\w+:)?rPh "),
    "the spilling of array formulas": (r"xl/metadata", b""),
}
_FORMULA = re.compile(r'<c r="(\w+)"([^>]*)>(<f[ >](?:(?!</c>).)*?)<v(?: ?/>|></v>)', re.DOTALL)


class Entry(NamedTuple):
    """`Entry` is a prediction for one cell, with the lines of its comment."""

    address: str
    form: str
    confidence: float
    lines: list[str]


class Workbook:
    """`Workbook` is a copy of a file in memory. Opening one warns of what a copy would lack."""

    def __init__(self, path: Path, title: str, suffix: str) -> None:
        self.path, self.content = path, path.read_bytes()
        self.is_xlsm = suffix.lower() == ".xlsm"
        has_macros = b"xl/vbaProject.bin" in self.content  # a zip file's names are not compressed
        with warnings.catch_warnings(record=True, action="always") as caught:
            try:
                self.book = self._load(rich_text=True, keep_vba=self.is_xlsm and has_macros)
                self._load(rich_text=True).save(copy := io.BytesIO())
            except Exception as error:  # openpyxl passes on whatever its XML readers raise
                raise JaxcogError(
                    f"{path} cannot be copied ({error}). Write a .tsv or .csv file instead."
                ) from None
        self.page = self.book[title] if title else self.book.active
        said = (str(one.message) for one in caught if issubclass(one.category, UserWarning))
        lost = [re.split(" (is|are) not ", text)[0] for text in said]
        if lost := list(dict.fromkeys([*self._fragile_parts(copy), *lost])):
            warn(f"The filled copy of {path} will lack these: {some(lost, 20)}.")

    def write(self, out: Path, entries: Iterable[Entry]) -> None:
        for page in self.book.worksheets:
            for cell in (cell for cell in page._cells.values() if cell.comment):
                _fit(cell.comment)  # openpyxl does not read their sizes
        kept = [entry.address for entry in entries if not self._enter(entry)]
        if kept:
            warn(f"{some(kept)}: left as they are, since each is merged or holds a formula.")
        self.book.calculation.fullCalcOnLoad = True
        self.book.save(saved := io.BytesIO())
        with warnings.catch_warnings(action="ignore"):
            results = self._load(data_only=True)
        pages = {page.path[1:]: results[page.title] for page in self.book.worksheets}
        with zipfile.ZipFile(saved) as parts, zipfile.ZipFile(out, "w") as file:
            for part in parts.infolist():
                content = parts.read(part)
                if part.filename in pages:
                    content = _with_results(content.decode(), pages[part.filename]).encode()
                    # openpyxl writes a run of spaces in rich text so that Excel would drop it.
                    content = re.sub(rb"<t>(?=\s+</t>)", b'<t xml:space="preserve">', content)
                if part.filename == ARC_CONTENT_TYPES and self.is_xlsm:
                    content = content.replace(XLSX.encode(), XLSM.encode())
                file.writestr(part, content)

    def _enter(self, entry: Entry) -> bool:
        cell = self.page[entry.address]
        if isinstance(cell, MergedCell) or cell.data_type == "f":
            return False
        cell.value = ILLEGAL_CHARACTERS_RE.sub("", entry.form)
        cell.data_type = "s"
        colour = next(colour for least, colour in COLOURS.items() if entry.confidence >= least)
        cell.fill = PatternFill("solid", fgColor=colour)
        before, _, ours = (cell.comment.text if cell.comment else "").partition(PREDICTED)
        users = [before.strip(), ours.partition(CONFIRM)[2].strip()]
        text = "\n".join([*filter(None, users), PREDICTED + cell.value, *entry.lines, CONFIRM])
        author = cell.comment.author if any(users) else "jaxcog"
        cell.comment = _fit(Comment(ILLEGAL_CHARACTERS_RE.sub("", text), author))
        return True

    def _load(self, **options: bool) -> openpyxl.Workbook:
        return openpyxl.load_workbook(io.BytesIO(self.content), **options)

    def _fragile_parts(self, copy: io.BytesIO) -> Iterator[str]:
        with zipfile.ZipFile(io.BytesIO(self.content)) as parts, zipfile.ZipFile(copy) as copied:
            names = parts.namelist()
            for what, (name, holds) in FRAGILE.items():
                if any(re.match(name, n) and re.search(holds, parts.read(n)) for n in names):
                    yield what
            pictures = [
                sum(bool(re.match("xl/media/.", n)) for n in z.namelist()) for z in (parts, copied)
            ]
        if pictures[0] > pictures[1]:
            yield "some pictures"
        if "xl/vbaProject.bin" in names and not self.is_xlsm:
            yield "macros, unless its name ends in .xlsm"


def _fit(comment: Comment) -> Comment:
    """Make a comment's box large enough for its text."""
    lengths = [len(line) for line in comment.text.splitlines()] or [0]
    comment.width = max(144, min(480, 7 * max(lengths) + 20))
    comment.height = max(79, 20 * sum(1 + length // 66 for length in lengths) + 10)
    return comment


def _with_results(xml: str, results: Any) -> str:
    """Put back the formulas' stored results, which openpyxl drops and other readers go by."""

    def with_result(match: re.Match) -> str:
        cell = results[match[1]]
        if cell.value is None:
            return match[0]
        value = to_excel(cell.value, results.parent.epoch) if cell.data_type == "d" else cell.value
        kind = {"s": "str", "d": "n"}.get(cell.data_type, cell.data_type)
        text = escape(str(int(value) if kind == "b" else value))
        return f'<c r="{match[1]}"{match[2]} t="{kind}">{match[3]}<v>{text}</v>'

    return _FORMULA.sub(with_result, xml)
