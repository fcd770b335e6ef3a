"""Find what a file lacks: the `?` cells of a cognate table, or a wordlist's missing concepts."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.names import folded, key, spelt_as_in
from jaxcog.data.phones import clean, segmented_votes
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.column_format import ColumnFormat
from jaxcog.reading import judgements
from jaxcog.reading.cells import QUESTION, forms_in, is_gap, style_of
from jaxcog.reading.decisions import Decisions, Place
from jaxcog.reading.draft import ASKED, Reading
from jaxcog.reading.formats.sheet import MARK, Grid, Sheet, address
from jaxcog.reading.formats.table import is_borrowed
from jaxcog.reading.layouts.choosing import Layout
from jaxcog.reading.words import refuse_unclear_question_marks


class Gap(NamedTuple):
    set: str
    gloss: str
    language: str
    cognates: dict[str, str]  # as the file writes them
    cell: tuple[int, int] = (0, 0)  # a table's row and column


class Table(NamedTuple):
    sheet: Sheet
    grid: Grid
    gaps: list[Gap]
    languages: dict[str, int]  # with their columns

    @property
    def is_sigtyp_test(self) -> bool:
        """Tell whether each row has one `?`, in the column that its id names, as in 423-1."""
        rows = self.sheet.rows
        return (
            key(self.sheet.header.cells[0]) == "cogid"
            and [gap.cell[0] for gap in self.gaps] == list(range(len(rows)))
            and all(gap.set.endswith(f"-{gap.cell[1]}") for gap in self.gaps)
        )

    @property
    def has_its_answers(self) -> bool:
        """Tell whether a cognate set stands in several rows, with ids as in a SIGTYP test file."""
        rows = [row.cells for row in self.sheet.rows]
        forms: dict[tuple[str, int], str] = {}
        sets = [re.sub(r"-\d+$", "", cells[0]) for cells in rows]
        is_alike = (
            cell in ASKED or forms.setdefault((name, index), cell) == cell
            for name, cells in zip(sets, rows)
            for index, cell in enumerate(cells[1:])
        )
        is_repeated = len(set(sets)) < len({cells[0] for cells in rows})
        return (
            key(self.sheet.header.cells[0]) == "cogid"
            and is_repeated
            and (self.is_sigtyp_test or all(is_alike))
        )

    @property
    def is_workbook(self) -> bool:
        """Tell whether this is a sheet of a workbook, which is given back whole."""
        return bool(self.sheet.title) and not self.is_sigtyp_test

    @property
    def formats(self) -> dict[str, ColumnFormat]:
        """Return how each column that has a gap writes its forms."""
        votes = segmented_votes(form for gap in self.gaps for form in gap.cognates.values())
        columns = {gap.language: gap.cell[1] for gap in self.gaps}
        return {
            n: ColumnFormat.of(self.sheet.column(index), votes >= 0) for n, index in columns.items()
        }

    def address(self, gap: Gap) -> str:
        return address(*self.sheet.at(*gap.cell))

    def as_in_file(self, forms: Mapping[tuple[int, int], str]) -> list[list[str]]:
        """Return the rows in the file's own layout, with forms in some cells, each marked."""
        if not self.sheet.addresses:
            return self.filled(forms, is_marked=True)
        marked = {**self.grid.predicted, **{self.sheet.at(*at): form for at, form in forms.items()}}
        return [
            [f"{marked[line, i]} {MARK}" if (line, i) in marked else c for i, c in enumerate(cells)]
            for line, cells in self.grid.rows
        ]

    def address_as_written(self, row: int, index: int) -> str:
        """Return a cell's address among the rows of `as_in_file`."""
        if not self.sheet.addresses:
            return address(row + 2, index)
        line, column = self.sheet.at(row, index)
        return address(1 + [own.line for own in self.grid.rows].index(line), column)

    def filled(self, forms: Mapping[tuple[int, int], str], is_marked: bool) -> list[list[str]]:
        """Return the rows with forms in some cells. A SIGTYP result file has no other forms.

        With `is_marked`, each prediction says that it is one, and so does any earlier one.
        """
        sheet, mark = self.sheet, f" {MARK}" if is_marked else ""
        rows = [list(row.cells) for row in sheet.rows]
        for number, cells in enumerate(rows) if is_marked and sheet.predicted else ():
            for index in range(len(cells)):
                if earlier := sheet.predicted.get(sheet.at(number, index)):
                    cells[index] = earlier + mark
        if self.is_sigtyp_test:
            rows = [row[:1] + [""] * (len(row) - 1) for row in rows]
        for row_number, index in (gap.cell for gap in self.gaps):
            form = forms.get((row_number, index))
            rows[row_number][index] = form + mark if form else rows[row_number][index] or "?"
        return [sheet.header.cells, *rows]


def read_table(layout: Layout, config: Config) -> Table | None:
    """Return a table's gaps, each with the cognates of its own row. A wordlist gives None."""
    _, sheet, columns, grid = layout
    if columns.is_wordlist:
        return None
    asked = [
        i for i, name in enumerate(sheet.header.cells) if name and _is_all_asked(sheet.column(i))
    ]
    free = (
        i
        for i in asked
        if columns.roles.get(i, "ignore") == "ignore" and i not in columns.about.values()
    )
    columns = columns._replace(roles=columns.roles | dict.fromkeys(free, "language"))
    languages, gaps, unclear = columns.languages(sheet), [], []
    styles = {
        name: style_of(sheet.column(i), config.question_mark) for name, i in languages.items()
    }
    decisions = Decisions()
    ids = columns.find("id") if columns.find("cognates") is None else columns.find("cognates")
    for number, (line, cells) in enumerate(sheet.rows):
        known = {
            language: forms[0]
            for language, index in languages.items()
            if (forms := forms_in(cells[index], styles[language])[0])
            and not is_borrowed(cells, language, languages, columns)
        }
        name = f"line {line}" if ids is None else cells[ids]
        gloss = "" if (at := columns.find("gloss")) is None else clean(cells[at])
        sets = {
            language: {judgement.set for judgement in judgements.of_word(cells[at])}
            for language, index in languages.items()
            if (at := columns.about.get(("cognates", index))) is not None
        }
        for language, index in languages.items():
            if cells[index] in ASKED:
                own = sets.get(language)  # where each word has an id, not all of a row are cognates
                cognates = {
                    n: form for n, form in known.items() if not own or own & sets.get(n, own)
                }
                gaps.append(Gap(name, gloss, language, cognates, (number, index)))
            elif "?" in cells[index] and not forms_in(cells[index], styles[language])[0]:
                unclear.append(address(*sheet.at(number, index)))
            elif "?" in cells[index] and QUESTION in forms_in(cells[index], styles[language])[1]:
                decisions.note(QUESTION, Place(sheet.path, sheet.at(number, index)[0]))
    refuse_unclear_question_marks(decisions)
    if unclear:
        warn(f"{sheet.path}, {some(unclear)}: only a cell that holds nothing but ? is filled.")
    return Table(sheet, grid, gaps, languages)


def asked_concepts(layout: Layout, language: str) -> set[str]:
    """Return the concepts for which a wordlist gives a language a `?`."""
    name, gloss, *forms = map(layout.columns.find, ("doculect", "gloss", "tokens", "form"))
    return {
        "" if gloss is None else clean(cells[gloss])
        for _, cells in layout.sheet.rows
        if name is not None and folded(cells[name]) == folded(language)
        if any(index is not None and cells[index] in ASKED for index in forms)
    }


def missing_concepts(reading: Reading, path: str) -> list[Gap]:
    """Return a gap for each root of a concept that a variety has no word for.

    A variety that has the root in another meaning needs no prediction.
    """
    roots: dict[str, dict[str, None]] = defaultdict(dict)
    # From the records, since a corpus keeps a word with two meanings once.
    corpus, attested = reading.corpus, {(f.language, f.gloss) for f, _ in reading.records}
    loans = _loans(reading)
    for form in corpus.forms:
        if form.gloss:
            roots[form.gloss] |= {} if form.set in loans else {form.set: None}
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


def missing_in(reading: Reading, language: str) -> list[Gap]:
    """Return a gap for each cognate set that a language has no form in."""
    corpus, loans = reading.corpus, _loans(reading)
    language = spelt_as_in(corpus.languages, language)
    glosses = {form.set: form.gloss for form in corpus.forms}
    return [
        Gap(name, gloss, language, cognates_in(corpus, name))
        for name, gloss in glosses.items()
        if name not in corpus.sets.get(language, ()) and name not in loans
    ]


def cognates_in(corpus: Corpus, name: str) -> dict[str, str]:
    return {
        language: " ".join(corpus.forms[sets[name][0]].phones)
        for language, sets in corpus.sets.items()
        if name in sets
    }


def _loans(reading: Reading) -> set[str]:
    return {form.set for form, entry in reading.records if entry.loan is not None}


def _is_all_asked(cells: list[str]) -> bool:
    return any(cell in ASKED for cell in cells) and all(map(is_gap, cells))
