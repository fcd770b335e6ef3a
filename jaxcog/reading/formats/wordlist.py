"""A LingPy or EDICTOR wordlist has a row for each word."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from jaxcog.data.corpus import Corpus
from jaxcog.data.names import key
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading import judgements
from jaxcog.reading.cells import is_gap
from jaxcog.reading.decisions import Place
from jaxcog.reading.draft import Draft, Record, part_named, usual_spellings
from jaxcog.reading.formats.columns import NAMES, Columns
from jaxcog.reading.formats.sheet import Sheet, write_plain
from jaxcog.reading.words import Word

NO_COGNATES = (
    "Add a COGID column, name yours with --column NAME=cognates, or have the sets found with "
    "--cognates detect."
)


def read(sheet: Sheet, columns: Columns, draft: Draft, part: str = "") -> None:
    for word in words_of(sheet, columns, draft, part):
        draft.add(word)
    if draft.config.cognates != "detect" and not columns.has_ids:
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
        yield Word(
            language,
            cell,
            place,
            str(number),
            clean(gloss),
            part_named(split, place) if has_split and (split or not part) else part,
            judged if draft.config.cognates != "detect" else (),
            judgements.is_loan(loan),
            is_segmented,
            scope=f"{part}-" if part else "",
            extras={name: cells[index] for name, index in extras.items()},
            column=columns_of_forms[is_segmented or not text],
        )


def write(corpus: Corpus, path: Path, records: Sequence[Record]) -> None:
    forms = [record.form for record in records]
    extras = extra_columns(records)
    given = {key(name): name for name in extras}
    ids = _numbered(extras[given["id"]] if "id" in given else [""] * len(forms))
    names = list(dict.fromkeys(form.set for form, entry in records if not entry.is_alone))
    loans = [entry.loan for _, entry in records if entry.loan]
    sets = dict(zip(names, _numbered(names, taken=loans)))
    columns: dict[str, list] = {
        "ID": ids,
        "DOCULECT": [form.language for form in forms],
        "CONCEPT": [form.gloss or f"set {form.set}" for form in forms],
        "IPA": extras.pop(given["ipa"]) if "ipa" in given else ["".join(f.phones) for f in forms],
        "TOKENS": [" ".join(form.phones) for form in forms],
        "COGID": [
            entry.loan if re.fullmatch(r"-?\d+", entry.loan or "") else sets.get(form.set, "0")
            for form, entry in records
        ],
    }
    if corpus.has_split:
        columns["SPLIT"] = [form.part for form in forms]
    write_plain(path, zip(*([name, *values] for name, values in beside(columns, records, extras))))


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
