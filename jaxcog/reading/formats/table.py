"""A cognate table has a row for each set, and a column for each language."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxcog.data.corpus import Corpus
from jaxcog.data.names import folded, key
from jaxcog.data.phones import clean
from jaxcog.reading import judgements
from jaxcog.reading.cells import is_gap
from jaxcog.reading.decisions import Place
from jaxcog.reading.draft import Draft, part_named
from jaxcog.reading.formats.columns import Columns, is_a_remark
from jaxcog.reading.formats.sheet import Sheet, write_sheet
from jaxcog.reading.judgements import Judgement
from jaxcog.reading.words import Record, Word

EMPTY = "rows without a form skipped"


def read(sheet: Sheet, columns: Columns, draft: Draft, part: str = "") -> None:
    languages = {draft.spelt(name): i for name, i in columns.languages(sheet).items()}
    for language in languages:
        draft.add_language(language, Place(sheet.path, sheet.header.line))
    wanted = {name: index for name, index in languages.items() if draft.languages[name]}
    roles = [columns.find(role) for role in ("gloss", "split", "cognates", "id")]
    extras, scope = columns.extras(sheet, "id", "loan"), f"{part}-" if part else ""
    has_loans = bool(columns.about) or columns.find("loan") is not None
    for count, ((line, cells), row) in enumerate(zip(sheet.rows, _row_names(sheet, columns))):
        place = Place(sheet.path, line)
        gloss, split, ids, number = ("" if i is None else cells[i] for i in roles)
        if not any(cells[index] for index in languages.values()):
            draft.decisions.note(EMPTY, place)
            continue
        has_forms = roles[1] is not None and not all(is_gap(cells[i]) for i in wanted.values())
        own_part = part_named(split, place) if has_forms else part
        gloss = "" if gloss == "NA" else clean(gloss)
        others = {name: cells[index] for name, index in extras.items()}
        # A row is a set even with a negative id, as SIGTYP's rows of shared loans have.
        of_row = tuple(Judgement(judgement.set) for judgement in judgements.of_word(ids)) or None
        for language, index in wanted.items():
            if not cells[index]:
                continue
            of_cell = of_row
            is_loan = has_loans and is_borrowed(cells, language, languages, columns)
            if (at := columns.about.get(("cognates", index))) is not None:
                # Starling counts its ids from 1 for each concept.
                concept = f"{number or gloss or row}-" if sheet.header.cells[at][-1] == "#" else ""
                of_cell = tuple(
                    j if j.is_loan else Judgement(concept + j.set)
                    for j in judgements.of_word(cells[at])
                )
            own_line, column = sheet.at(count, index)
            own = place if own_line == line else Place(sheet.path, own_line)
            given = language, cells[index], own, row, gloss, own_part, of_cell, is_loan
            draft.add(Word(*given, shares_its_row=True, scope=scope, extras=others, column=column))


def is_borrowed(
    cells: list[str], language: str, languages: dict[str, int], columns: Columns
) -> bool:
    """Tell whether a row marks a language's word as a loan.

    A row's own cell of loans names languages, or else speaks of all its words.
    """
    ids, marks = (columns.about.get((role, languages[language])) for role in ("cognates", "loan"))
    if ids is not None and any(judgement.is_loan for judgement in judgements.of_word(cells[ids])):
        return True
    if marks is not None and judgements.is_loan(cells[marks]):
        return True
    if (index := columns.find("loan")) is None or not judgements.is_loan(cells[index]):
        return False
    said = folded(cells[index])
    named = [
        name for name in languages if re.search(rf"(?<!\w){re.escape(folded(name))}(?!\w)", said)
    ]
    return language in named or not named


def write(corpus: Corpus, path: Path, records: Sequence[Record]) -> None:
    """Write a row for each set, or for each of its rows in the table that it came from."""
    sets: dict[tuple, list[Record]] = defaultdict(list)
    for record in records:
        word = record.entry.word
        name = record.entry.loan or record.form.set
        row_of = (word.place.file, word.row) if word.shares_its_row else None
        sets[name, row_of, record.entry.loan is None].append(record)
    # Each column that only some data needs, with its cell for a row's first record.
    before: dict[str, Callable[[Record], str]] = {}
    if any(form.gloss for form, _ in records):
        before["GLOSS"] = lambda record: record.form.gloss
    if corpus.has_split:
        before["SPLIT"] = lambda record: record.form.part
    loan = ["LOAN"] if any(entry.loan is not None for _, entry in records) else []
    header, extras = ["COGID", *before, *corpus.languages, *loan], _of_whole_sets([*sets.values()])
    rows = [[*header, *(_as_no_language(name, header) for name in extras)]]
    for (name, *_), members in sets.items():
        entry, cells = members[0].entry, defaultdict(dict)  # type: ignore[var-annotated]
        for form, _ in members:
            cells[form.language][" ".join(form.phones)] = None
        row = [name, *(cell(members[0]) for cell in before.values())]
        row += [" / ".join(cells[language]) for language in corpus.languages]
        row += ["" if entry.loan is None else "true" for _ in loan]
        rows.append(row + [entry.word.extras.get(name, "") for name in extras])
    write_sheet(path, rows)


def _row_names(sheet: Sheet, columns: Columns) -> Iterator[str]:
    """Name each row by its id if no other has it. Rows whose id is one merged cell are one."""
    index = columns.find("id")
    ids = [""] * len(sheet.rows) if index is None else list(map(clean, sheet.column(index)))
    goes_on = [name in sheet.merged.get(row.line, ()) for row, name in zip(sheet.rows, ids)]
    counts = Counter(name for name, is_continued in zip(ids, goes_on) if not is_continued)
    last = "row-1"
    for number, (name, is_merged) in enumerate(zip(ids, goes_on), 1):
        if not is_merged:
            last = name if counts[name] == 1 and not is_gap(name) else f"row-{number}"
        yield last


def _of_whole_sets(sets: list[list[Record]]) -> list[str]:
    """Return the extra columns that a table can hold: those alike for all words of a row."""
    names = dict.fromkeys(
        name for members in sets for _, entry in members for name in entry.word.extras
    )
    return [
        name
        for name in names
        if all(
            len({entry.word.extras.get(name, "") for _, entry in members}) == 1 for members in sets
        )
    ]


def _as_no_language(name: str, header: Sequence[str]) -> str:
    """Return a name under which an extra column is not read back as something else."""
    is_safe = is_a_remark(name) and key(name) not in map(key, header)
    return name if is_safe else f"Note: {name}"
