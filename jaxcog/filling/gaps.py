"""What a file lacks: the `?` cells of a cognate table, or the concepts of a wordlist."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import MISSING, alternatives
from jaxcog.data.formats import table, wordlist
from jaxcog.data.formats.sheet import Sheet, key, read_sheet
from jaxcog.data.phones import segmented_votes
from jaxcog.data.read import read_draft
from jaxcog.errors import JaxcogError

ASKED = ("?", "？")


class Gap(NamedTuple):
    set: str
    gloss: str
    language: str
    cognates: dict[str, str]  # as the file writes them
    cell: tuple[int, int] = (0, 0)  # a table's row and column


class Table(NamedTuple):
    sheet: Sheet
    gaps: list[Gap]

    @property
    def is_sigtyp_test(self) -> bool:
        """One `?` in each row, and ids that end in its column's number, such as 423-1."""
        rows = self.sheet.rows
        return (
            key(self.sheet.header.cells[0]) == "cogid"
            and [gap.cell[0] for gap in self.gaps] == list(range(len(rows)))
            and all(gap.set.endswith(f"-{gap.cell[1]}") for gap in self.gaps)
        )

    def filled(self, forms: Sequence[str]) -> list[list[str]]:
        """With a form in each gap, spaced as the others are. A SIGTYP result file has no others."""
        if segmented_votes(form for gap in self.gaps for form in gap.cognates.values()) < 0:
            forms = [form.replace(" ", "").replace("_", " ") for form in forms]
        rows = [list(row.cells) for row in self.sheet.rows]
        if self.is_sigtyp_test:
            rows = [row[:1] + [""] * (len(row) - 1) for row in rows]
        for gap, form in zip(self.gaps, forms, strict=True):
            rows[gap.cell[0]][gap.cell[1]] = form or "?"
        return [self.sheet.header.cells, *rows]


def read_table(path: Path) -> Table | None:
    """None for a wordlist or a folder. A gap's cognates are those of its own row, and no other."""
    if path.is_dir() or path.suffix.lower() == ".json":
        return None
    sheet = read_sheet(path)
    if wordlist.is_wordlist(sheet):
        return None
    asked = [n for i, n in enumerate(sheet.header.cells) if _is_all_asked(sheet.column(i))]
    columns = table.columns_of(sheet, asked)
    gaps = []
    for number, (line, cells) in enumerate(sheet.rows):
        known = {
            language: forms[0]
            for language, index in columns.languages.items()
            if cells[index] not in ASKED and (forms := alternatives(cells[index]))
        }
        name = f"line {line}" if columns.id is None else cells[columns.id]
        gloss = "" if columns.gloss is None else cells[columns.gloss]
        gaps += [
            Gap(name, gloss, language, known, (number, index))
            for language, index in columns.languages.items()
            if cells[index] in ASKED
        ]
    return Table(sheet, gaps)


def missing_concepts(corpus: Corpus, path: Path, config: Config) -> list[Gap]:
    """A gap for each root of a concept that a variety has no word for.

    A variety that has the root in another meaning needs no prediction.
    """
    roots: dict[str, dict[str, None]] = defaultdict(dict)
    # From the file again, since a corpus keeps a word with two meanings once.
    with warnings.catch_warnings(action="ignore"):
        attested = {(entry.language, entry.gloss) for entry in read_draft(path, config).entries}
    for form in corpus.forms:
        if form.gloss:
            roots[form.gloss][form.set] = None
    if not roots:
        raise JaxcogError(
            f"{path} names no concepts, so none can be missing. Add a CONCEPT column."
        )
    gaps = []
    for gloss, names in roots.items():
        cognates = {name: cognates_in(corpus, name) for name in names}
        gaps += [
            Gap(name, gloss, language, cognates[name])
            for language in corpus.languages
            if (language, gloss) not in attested
            for name in sorted(names, key=lambda name: -len(cognates[name]))
            if language not in cognates[name]
        ]
    return gaps


def cognates_in(corpus: Corpus, name: str) -> dict[str, str]:
    return {
        language: " ".join(corpus.forms[sets[name][0]].phones)
        for language, sets in corpus.sets.items()
        if name in sets
    }


def _is_all_asked(cells: list[str]) -> bool:
    return any(cell in ASKED for cell in cells) and set(cells) <= MISSING
