"""Give a user's text file back with its `?` cells filled, and every other byte as it was."""

import re
from collections.abc import Mapping
from pathlib import Path

from jaxcog.exceptions import JaxcogError
from jaxcog.filling.gaps import Table
from jaxcog.reading.draft import ASKED
from jaxcog.reading.formats.memory import InMemory
from jaxcog.reading.formats.sheet import MARK, WORKBOOKS, delimiter_of, guarded
from jaxcog.reading.formats.text import read_text


class TextFile:
    """A file's text, with the place of each cell that holds only a `?`."""

    def __init__(self, table: Table, delimiter: str) -> None:
        self.table, self.delimiter, grid = table, delimiter, table.grid
        self.text = grid.path.read_bytes().decode()
        edge, space = rf"{re.escape(delimiter)}\r\n\ufeff", rf"[^\S{re.escape(delimiter)}\r\n]*"
        self.pattern = re.compile(
            rf'(?<![^{edge}]){space}("?){space}[?？]{space}\1{space}(?![^{edge}])'
        )
        asked = ((line, i) for line, cells in grid.rows for i, c in enumerate(cells) if c in ASKED)
        self.places = [place for place in asked if place not in grid.predicted]
        if len(self.pattern.findall(self.text)) != len(self.places):
            raise JaxcogError(
                f"{grid.path} has a ? between delimiters in a comment or a quoted cell, or one "
                "with a hidden character. Change that, or name an output that ends in .xlsx."
            )

    @classmethod
    def of(cls, table: Table, out: Path) -> "TextFile | None":
        """Return the table's file, if `out` is a text file of the same kind."""
        path, suffix = table.sheet.path, out.suffix.lower()
        if isinstance(path, InMemory) or table.sheet.title or table.is_sigtyp_test:
            return None
        delimiter = delimiter_of(read_text(path).replace("\r", " ")) or " "
        is_tabbed = (
            delimiter == "\t" and suffix not in (".csv", *WORKBOOKS) and path.suffix != ".gz"
        )
        return cls(table, delimiter) if is_tabbed or suffix == path.suffix.lower() else None

    def write(self, out: Path, forms: Mapping[tuple[int, int], str]) -> None:
        """Write the text with forms in some of the table's cells, each marked as a prediction."""
        placed = {self.table.sheet.at(*cell): form for cell, form in forms.items()}
        places = iter(self.places)

        def filled(cell: re.Match) -> str:
            if (form := placed.get(next(places))) is None:
                return cell[0]
            text = guarded(f"{form} {MARK}")
            is_quoted = (
                cell[1] or self.delimiter in text or (text[0] == '"' and self.delimiter != "\t")
            )
            return '"' + text.replace('"', '""') + '"' if is_quoted else text

        out.write_bytes(self.pattern.sub(filled, self.text).encode())
