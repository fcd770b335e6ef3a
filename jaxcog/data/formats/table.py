"""Cognate tables: a row for each set, and a column for each language."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import MISSING, PART_NAMES, Draft, Entry, alternatives, part_named
from jaxcog.data.formats.sheet import Row, Sheet, key, write_sheet
from jaxcog.data.phones import segmented_votes
from jaxcog.errors import JaxcogError, unknown, warn

SET_NAMES = (
    "cogid",
    "cognateset",
    "cognatesetid",
    "cognateid",
    "cogset",
    "setid",
    "set",
    "cognacy",
)
GLOSS_NAMES = ("gloss", "glosses", "concept", "meaning", "translation", "parameter", "definition")
_NOT_A_LANGUAGE = re.compile(
    r"\b(id|ids|index|row|number|nr|item|entry|gloss(es)?|concepts?|concepticon|meanings?|translation"
    r"|notes?|comments?|remarks?|sources?|references?|page|date|speaker|pos|part of speech|category"
    r"|domain|semantic field|status|unnamed)\b"
)


class Columns(NamedTuple):
    languages: dict[str, int]
    id: int | None
    gloss: int | None
    part: int | None


def columns_of(sheet: Sheet, wanted: Sequence[str] = ()) -> Columns:
    """What each column holds. One that `wanted` names is a language, whatever it looks like."""
    names = sheet.header.cells

    def find(*keys: str) -> int | None:
        index = sheet.find(*keys)
        return None if index is None or names[index] in wanted else index

    set_id, gloss, part = find(*SET_NAMES), find(*GLOSS_NAMES), find("split", "partition", "part")
    if set_id is not None and {cell.lower() for cell in sheet.column(set_id)} <= set(PART_NAMES):
        set_id, part = None, set_id  # a column "set" of train, dev and test
    is_id_first = (key(names[0]) == "id" and not _holds_forms(sheet, 0)) or _holds_ids(sheet)
    if set_id is None and names[0] not in wanted and is_id_first:
        set_id = 0
    if gloss is None and (english := find("english", "en", "eng")) is not None and not wanted:
        gloss = english if _is_english_gloss(sheet, english) else None

    languages: dict[str, int] = {}
    for index, name in enumerate(names):
        if name in wanted or (index not in (set_id, gloss, part) and _holds_forms(sheet, index)):
            if name in languages or not name:
                fault = (
                    f"two columns are called {name!r}"
                    if name
                    else f"column {index + 1} has no name"
                )
                raise JaxcogError(
                    f"{sheet.path}, line {sheet.header.line}: {fault}. Name each once."
                )
            languages[name] = index
    return Columns(languages, set_id, gloss, part)


def read(sheet: Sheet, draft: Draft, wanted: Sequence[str], also: str = "", part: str = "") -> None:
    """Read the `wanted` languages and `also`, or all of them."""
    sheet = with_header(sheet, wanted)
    columns = columns_of(sheet, wanted)
    for name in wanted:
        if name not in columns.languages and not part:
            raise JaxcogError(f"{sheet.path}: {unknown('language', name, columns.languages)}")
    languages = {n: i for n, i in columns.languages.items() if not wanted or n in (*wanted, also)}
    for language in languages:
        draft.add_language(language, (sheet.path, sheet.header.line))
    for row, name in zip(sheet.rows, _set_names(sheet, columns, part)):
        place = sheet.path, row.line
        gloss = "" if columns.gloss is None else row.cells[columns.gloss]
        forms = [
            (n, text)
            for n, i in languages.items()
            if row.cells[i]
            for text in alternatives(row.cells[i])
        ]
        own = (
            part_named(row.cells[columns.part], place)
            if forms and columns.part is not None
            else part
        )
        for language, text in forms:
            draft.add(Entry(language, text, name, place, gloss, own))


def write(corpus: Corpus, path: Path) -> None:
    has_gloss = any(form.gloss for form in corpus.forms)
    rows = [["COGID", *["GLOSS"] * has_gloss, *["SPLIT"] * corpus.has_split, *corpus.languages]]
    for name in dict.fromkeys(form.set for form in corpus.forms):
        cells = [
            [corpus.forms[i] for i in corpus.sets[language].get(name, ())]
            for language in corpus.languages
        ]
        first = next(form for cell in cells for form in cell)
        texts = [" / ".join(" ".join(form.phones) for form in cell) for cell in cells]
        rows.append([name, *[first.gloss] * has_gloss, *[first.part] * corpus.has_split, *texts])
    write_sheet(path, rows)


def with_header(sheet: Sheet, wanted: Sequence[str]) -> Sheet:
    """A file of two columns may have no header. The options or its name then give the languages."""
    first = sheet.header.cells
    codes = re.search(r"(?:^|[\W_])([a-z]{2,3})[-_]([a-z]{2,3})$", sheet.path.stem)
    names = list(wanted) if len(wanted) == 2 else list(codes.groups()) if codes else []
    is_forms = segmented_votes(cell for cell in first if " " in cell and cell.islower()) > 0 or any(
        re.search("[ɐ-ʯː]", cell) and cell.islower() for cell in first
    )
    if len(first) == 2 and names and not is_forms and not {*first} & {*names, "source", "target"}:
        is_segmented = segmented_votes(cell for row in sheet.rows[:50] for cell in row.cells) > 0
        is_forms = (
            all(cell.islower() for cell in first) and max(map(len, first)) > 3 and not is_segmented
        )
    if not is_forms:
        return sheet
    if len(first) != 2:
        raise JaxcogError(
            f"{sheet.path}, line {sheet.header.line}: this row holds forms. Put a header above it "
            "that names each column's language."
        )
    return Sheet(sheet.path, Row(0, names or ["source", "target"]), [sheet.header, *sheet.rows])


def _set_names(sheet: Sheet, columns: Columns, part: str) -> Iterator[str]:
    """Rows with the same cognate id are one set. Any other id only names its row."""
    prefix = f"{part}-" if part else ""  # each file of a split may count from 1
    ids = [""] * len(sheet.rows) if columns.id is None else sheet.column(columns.id)
    joins_rows = columns.id is not None and key(sheet.header.cells[columns.id]) in SET_NAMES
    counts = Counter(ids)
    for number, name in enumerate(ids, 1):
        is_usable = name not in MISSING and (counts[name] == 1 or (joins_rows and name != "0"))
        yield prefix + (name if is_usable else f"row-{number}")


def _holds_forms(sheet: Sheet, index: int) -> bool:
    name, cells = sheet.header.cells[index], [c for c in sheet.column(index) if c not in MISSING]
    if not any(character.isalpha() for cell in cells for character in cell):
        return False
    if key(name) == "source" and sheet.find("target") is not None:
        return True
    is_code = len(name) <= 3 and segmented_votes(cells) > len(cells) / 2  # `id` is Indonesian too
    return is_code or not _NOT_A_LANGUAGE.search(name.casefold().replace("_", " "))


def _holds_ids(sheet: Sheet) -> bool:
    """The first column's cells have digits, such as `above-14`, and those are no tone numbers."""

    def share(cells: list[str]) -> float:
        filled = [cell for cell in cells if cell not in MISSING]
        return sum(bool(re.search("[0-9]", cell)) for cell in filled) / max(len(filled), 1)

    first = sheet.column(0)
    if not any(character.isalpha() for cell in first for character in cell):
        return any(first)
    return (
        share(first) > 0.9 and share([cell for row in sheet.rows for cell in row.cells[1:]]) < 0.5
    )


def _is_english_gloss(sheet: Sheet, index: int) -> bool:
    """English in spelling, beside languages in IPA, is what the words mean."""
    cells = sheet.column(index)
    others = [cell for row in sheet.rows for i, cell in enumerate(row.cells) if i != index and cell]
    is_ipa = (
        segmented_votes(others) > 0
        or sum(bool(re.search("[ɐ-˿]", c)) for c in others) > len(others) / 5
    )
    if not (is_ipa and "".join(cells).isascii() and segmented_votes(cells) < 0):
        return False
    warn(
        f"{sheet.path}: took {sheet.header.cells[index]!r} for a gloss. If it is a language, name "
        "it in --languages."
    )
    return True
