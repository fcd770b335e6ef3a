"""A LingPy or EDICTOR wordlist has a row for each word."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxcog.data.corpus import Corpus, Form
from jaxcog.data.names import key
from jaxcog.data.phones import BOUNDARIES, clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading import judgements
from jaxcog.reading.cells import is_gap
from jaxcog.reading.decisions import Place
from jaxcog.reading.draft import Draft, part_named, usual_spellings
from jaxcog.reading.formats.columns import NAMES, Columns
from jaxcog.reading.formats.sheet import Sheet, write_plain
from jaxcog.reading.proposals import ALIGNMENT, TWIN, by_word, is_proposed
from jaxcog.reading.words import Entry, Record, Word

NO_COGNATES = (
    "Add a COGID column, name yours with --column NAME=cognates, or have the sets found with "
    "--cognates detect."
)


def read(sheet: Sheet, columns: Columns, draft: Draft, part: str = "") -> None:
    for word in words_of(sheet, columns, draft, part):
        draft.add(word)
    for name in sheet.header.cells:
        if key(name) == key(ALIGNMENT) or key(name).startswith(key(TWIN)):
            draft.decisions.columns[sheet.path.name][name] = name.lower().replace("_", " ")
    if not draft.config.detects and not columns.has_ids:
        place = Place(sheet.path, sheet.header.line)
        raise JaxcogError(f"{place}: this wordlist has no cognate ids. {NO_COGNATES}")


def words_of(sheet: Sheet, columns: Columns, draft: Draft, part: str = "") -> Iterator[Word]:
    """Yield the word of each row that has a cell for one."""
    names = "doculect", "tokens", "form", "gloss", "split", "loan", "cognates", "partial-cognates"
    roles = [columns.find(role) for role in names]
    if roles[0] is None or (roles[1] is None and roles[2] is None):
        raise JaxcogError(
            f"{Place(sheet.path, sheet.header.line)}: a wordlist needs a DOCULECT column, and a "
            "TOKENS or an IPA column. Name yours with --column NAME=doculect or --column NAME=form."
        )
    # LingPy's comments begin with #, but so may a concept.
    rows = [
        (number, row)
        for number, row in enumerate(sheet.rows, 1)
        if not row.cells[0].startswith("#") or (roles[3] == 0 and row.cells[roles[0]])
    ]
    spellings = usual_spellings([clean(row.cells[roles[0]]) for _, row in rows], sheet.path)
    spellings = {typed: draft.spelt(usual) for typed, usual in spellings.items()}
    extras = columns.extras(sheet, "id", "loan", *([] if roles[1] is None else ["form"]))
    columns_of_forms = [
        None if i is None or not sheet.rows else sheet.at(0, i)[1] for i in (roles[2], roles[1])
    ]
    has_twins = any(key(name).startswith(key(TWIN)) for name in extras)
    for number, (line, cells) in rows:
        language, tokens, text, gloss, split, loan, whole, partial = (
            "" if index is None else cells[index] for index in roles
        )
        place, is_segmented = Place(sheet.path, line), not is_gap(tokens)
        cell = tokens if is_segmented else text or tokens
        if not cell or (is_gap(cell) and not language):
            continue
        language = spellings[clean(language)]
        has_split = roles[4] is not None and not is_gap(cell) and draft.is_wanted(language)
        judged = judgements.of_word(whole) or judgements.of_morphemes(partial)
        others = {name: cells[index] for name, index in extras.items()}
        yield Word(
            language,
            cell,
            place,
            str(number),
            clean(gloss),
            part_named(split, place) if has_split and (split or not part) else part,
            judged,
            judgements.is_loan(loan),
            is_segmented,
            scope=f"{part}-" if part else "",
            extras=others,
            column=columns_of_forms[is_segmented or not text],
            is_proposed=has_twins and is_proposed(others, "TOKENS", tokens),
            has_proposed_set=has_twins
            and is_proposed(others, "COGID" if whole else "COGIDS", whole or partial),
        )


def write(corpus: Corpus, path: Path, records: Sequence[Record]) -> None:
    """Write a row for each word, with COGIDS if its morphemes have the sets."""
    names = list(dict.fromkeys(form.set for form, entry in records if not entry.is_alone))
    loans = [entry.loan for _, entry in records if entry.loan]
    sets = dict(zip(names, _numbered(names, taken=loans)))

    def id_of(form: Form, entry: Entry) -> str:
        return (
            entry.loan
            if entry.loan and re.fullmatch(r"-?\d+", entry.loan)
            else sets.get(form.set, "0")
        )

    words = list(by_word(records))
    records = [word[0] for word in words]
    forms, extras = [record.form for record in records], extra_columns(records)
    given, tokens = {key(name): name for name in extras}, list(map(_tokens, words))
    is_partial = any(j.morphemes for _, entry in records for j in entry.word.judgements or ())
    kind = "COGIDS" if is_partial else "COGID"
    columns: dict[str, list] = {
        "ID": _numbered(extras[given["id"]] if "id" in given else [""] * len(forms)),
        "DOCULECT": [form.language for form in forms],
        "CONCEPT": [form.gloss or f"set {form.set}" for form in forms],
        "IPA": extras.pop(given["ipa"]) if "ipa" in given else [t.replace(" ", "") for t in tokens],
        "TOKENS": tokens,
        kind: [" ".join(id_of(*record) for record in word) for word in words],
    }
    if corpus.has_split:
        columns["SPLIT"] = [form.part for form in forms]
    for name, marks in (
        (kind, [entry.word.has_proposed_set for _, entry in records]),
        ("TOKENS", [entry.word.is_proposed for _, entry in records]),
    ):
        if any(marks) or key(TWIN + name) in given:
            twins = [cell * is_marked for cell, is_marked in zip(columns[name], marks)]
            extras[given.get(key(TWIN + name), TWIN + name)] = twins
    write_plain(path, zip(*([name, *values] for name, values in beside(columns, records, extras))))


def _tokens(word: Sequence[Record]) -> str:
    """Join a word's morphemes, by its own marks where it had spaced ones."""
    marks = [token for token in word[0].entry.word.cell.split() if token in BOUNDARIES]
    marks = marks if len(marks) == len(word) - 1 else ["+"] * (len(word) - 1)
    parts = (f"{mark} {' '.join(form.phones)}" for mark, (form, _) in zip(["", *marks], word))
    return " ".join(parts).strip()


def extra_columns(records: Sequence[Record]) -> dict[str, list[str]]:
    """Return the columns of the source that hold something, and that the forms do not."""
    rows = [entry.word.extras for _, entry in records]
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name, "") for row in rows] for name in names}


def beside(
    columns: dict[str, list], records: Sequence[Record], extras: dict[str, list[str]]
) -> list[tuple[str, list]]:
    """Return a format's own columns, one of loans if any is needed, and then the extra ones."""
    loans = [entry.loan is not None for _, entry in records]
    marked = [values for name, values in extras.items() if key(name) in NAMES["loan"]]
    if any(loans) and [list(map(judgements.is_loan, values)) for values in marked] != [loans]:
        columns = columns | {"LOAN": [str(is_loan).lower() for is_loan in loans]}
    found = {key(name): (name, values) for name, values in columns.items()}
    for name, values in extras.items():
        if found.get(key(name), (name, None))[1] != values:
            while key(name) in found:
                name = f"ORIGINAL_{name}"
            found[key(name)] = name, values
    return list(found.values())


def _numbered(names: Sequence[str], taken: Iterable[str] = ()) -> list[str]:
    """LingPy wants numbers. Keep each name that is one and is not repeated, and give new ones."""
    used = {*names, *(name.lstrip("-") for name in taken)}
    free = (str(number) for number in itertools.count(1) if str(number) not in used)
    first = {name: index for index, name in reversed(list(enumerate(names)))}
    return [
        name if re.fullmatch(r"[1-9][0-9]*", name) and first[name] == index else next(free)
        for index, name in enumerate(names)
    ]
