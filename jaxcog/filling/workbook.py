"""Give a user's workbook back with its `?` cells filled, coloured and commented on."""

import copy
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from openpyxl.utils import coordinate_to_tuple
from openpyxl.xml.constants import XLSM, XLSX

from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.archive import RELATIONSHIPS, Archive, Element, child
from jaxcog.filling.comments import Comments, set_text
from jaxcog.reading.formats.sheet import MARK

# The least confidence for each colour: green, yellow and orange.
COLOURS = {0.8: "FFCDEBD3", 0.5: "FFFFF2B3", 0.0: "FFFAD3B8"}
GREY = "FFE0E0E0"  # for a prediction with no confidence


class Entry(NamedTuple):
    """`Entry` is a prediction for one cell, with the lines of its comment."""

    address: str
    form: str
    confidence: float
    lines: list[str]


class Workbook:
    """This is a copy of a file in memory, to be saved under a name that ends in `suffix`."""

    def __init__(self, path: Path, title: str, suffix: str) -> None:
        self.archive = archive = Archive(path)
        (self.book,) = archive.linked("", "officeDocument").values()
        if archive.linked(self.book, "vbaProject") and suffix.lower() != ".xlsm":
            raise JaxcogError(f"{path} has macros, so end the filled copy's name with .xlsm.")
        archive.set_type(self.book, XLSM if suffix.lower() == ".xlsm" else XLSX)
        sheets = archive.read(self.book).iterfind("{*}sheets/{*}sheet")
        sheet = next(sheet for sheet in sheets if title in ("", sheet.get("name")))
        self.sheet = archive.linked(self.book, "worksheet")[sheet.get(f"{{{RELATIONSHIPS}}}id")]
        self._coloured = cache(self._new_style)

    def write(self, out: Path, entries: Iterable[Entry]) -> None:
        if entries := list(entries):
            self._enter(entries)
        self.archive.save(out)

    def _enter(self, entries: list[Entry]) -> None:
        cells, kept = dict(_cells(self.archive.edit(self.sheet))), []
        comments = Comments(self.archive, self.sheet)
        for address, form, confidence, lines in entries:
            cell = cells.get(coordinate_to_tuple(address))
            if cell is None or not len(cell) or cell.find("{*}f") is not None:
                kept.append(address)
                continue
            if comments.is_threaded(address):
                form = f"{form} {MARK}"
            else:
                comments.write(address, form, lines)
            colour = next((c for least, c in COLOURS.items() if confidence >= least), GREY)
            cell[:] = []
            cell.attrib.update({"t": "inlineStr", "s": self._coloured(cell.get("s", "0"), colour)})
            set_text(child(child(cell, "is"), "t"), form)
        if kept:
            warn(f"{some(kept)}: left as they are, since each is merged or holds a formula.")
        self._recalculate_on_opening()

    def _new_style(self, style: str, colour: str) -> str:
        """Return the number of a cell style like an old one, but for its background."""
        for part in self.archive.linked(self.book, "styles").values():
            fills, styles = map(self.archive.edit(part).find, ("{*}fills", "{*}cellXfs"))
            pattern = child(child(fills, "fill"), "patternFill", patternType="solid")
            child(pattern, "fgColor", rgb=colour)
            styles.append(copy.deepcopy(styles[int(style)]))
            styles[-1].attrib.update({"fillId": str(len(fills) - 1), "applyFill": "1"})
            fills.set("count", str(len(fills)))
            styles.set("count", str(len(styles)))
            return str(len(styles) - 1)
        return style

    def _recalculate_on_opening(self) -> None:
        """Have any formulas calculated again, since they may count the new forms."""
        sheets = self.archive.linked(self.book, "worksheet").values()
        if not any(re.search(rb"<(\w+:)?f[ >]", self.archive.parts[sheet]) for sheet in sheets):
            return
        book = self.archive.edit(self.book)
        if (calculation := book.find("{*}calcPr")) is None:
            before = "sheets", "functionGroups", "externalReferences", "definedNames"
            *_, last = book.iterchildren(*(f"{{*}}{tag}" for tag in before))
            last.addnext(calculation := child(book, "calcPr"))
        calculation.set("fullCalcOnLoad", "1")


def _cells(sheet: Element) -> Iterator[tuple[tuple[int, int], Element]]:
    """Yield each cell with its line and column. One that names no place follows the one before."""
    line = 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        line, column = int(row.get("r", line + 1)), 0
        for cell in row.iterfind("{*}c"):
            column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
            yield (line, column), cell
