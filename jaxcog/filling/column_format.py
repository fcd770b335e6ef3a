"""A predicted form is written as its column writes the others."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jaxcog.reading.cells import is_gap, style_of

_OPENING, _CLOSING = re.compile(r"[/\[]?\*{0,2}[/\[]? ?-?"), re.compile(r"-?[/\]]?$")


class ColumnFormat(NamedTuple):
    is_spaced: bool
    opening: str = ""  # such as the star of a reconstruction
    closing: str = ""  # such as the hyphen of a stem
    boundary: str = "-"  # between morphemes
    space: str = " "  # between words

    @classmethod
    def of(cls, cells: Sequence[str], is_table_spaced: bool) -> "ColumnFormat":
        """Return what most of a column's cells do."""
        cells = [cell for cell in cells if not is_gap(cell)]
        votes = style_of(cells).votes
        marks = Counter(re.findall(r"(?<=\S)[-=+_ ](?=\S)", "\n".join(cells)))
        return cls(
            votes > 0 if votes else is_table_spaced,
            _of_most([found[0] for cell in cells if (found := _OPENING.match(cell))]),
            _of_most([found[0][::-1] for cell in cells if (found := _CLOSING.search(cell))])[::-1],
            max("-+=", key=marks.__getitem__),
            max(" _", key=marks.__getitem__),
        )

    def write(self, phones: Sequence[str]) -> str:
        marks = {"+": self.boundary, "_": self.space}
        form = " ".join(phones) if self.is_spaced else "".join(marks.get(p, p) for p in phones)
        return self.opening + form + self.closing


def _of_most(texts: Sequence[str]) -> str:
    """Return the longest beginning that more than half of some texts have."""
    counts = Counter(text[:end] for text in texts for end in range(1, len(text) + 1))
    return max((start for start, n in counts.items() if 2 * n > len(texts)), key=len, default="")
