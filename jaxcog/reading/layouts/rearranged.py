"""Turn a grid into a cognate table, if it is one in another arrangement.

Each function takes the rows from a header on. It returns a table's header and rows, or None if the
grid is not of its kind. Cells keep their addresses, so that `fill` can write back to them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from operator import not_
from typing import NamedTuple

from jaxcog.data.names import key
from jaxcog.reading.cells import is_gap
from jaxcog.reading.formats.columns import NAMES, is_a_remark

SAMPLE = 200  # rows
_ID = r"[?(]*(-?\d{1,5}[A-Za-z]?|[A-Z])[?)]*"
_IDS = re.compile(rf"{_ID}( ?[,;/&| ] ?{_ID})*|-?\d+[.,]0+")
GLOSS_NAMES = {*NAMES["gloss"], "english", "word"}
_ID_NAMES = {*NAMES["cognates"], "", "class", "id", "cs", "cc", "code"}
_ABOUT_A_LANGUAGE = re.compile(
    r"glotto\w*|iso\w*|family|(sub)?group|branch|lat(itude)?|long?(itude)?|abbr\w*|location"
)


class Cell(NamedTuple):
    text: str
    line: int
    column: int


Cells = list[list[Cell]]  # rows of one width


def ids_beside(rows: Cells) -> Cells | None:
    """Find a column of cognate classes after each language's or before it, all named alike."""
    header = rows[0]
    found, before = _id_columns(rows, -1), _id_columns(rows, 1)
    columns = enumerate(zip(*rows[1 : 1 + SAMPLE]))
    worded = (i for i, own in columns if _are_words(own) and key(header[i].text) not in GLOSS_NAMES)
    languages = [index for index in worded if not is_a_remark(header[index].text)]
    if {*languages} <= {*before.values()} and not {*languages} <= {*found.values()}:
        found = before
    if not found:
        return None
    named = [
        _ids_of(header[found[i]], cell) if i in found else cell for i, cell in enumerate(header)
    ]
    return [named, *rows[1:]]


def _id_columns(rows: Cells, step: int) -> dict[int, int]:
    """Map each column of classes to its language's, which lies a step away."""
    header, columns = rows[0], list(zip(*rows[1 : 1 + SAMPLE]))
    found = [
        index
        for index, column in enumerate(columns)
        if 0 <= (own := index + step) < len(columns)
        and header[own].text
        and _are_words(columns[own])
        and _are_ids(column)
    ]
    # A program that saved the sheet may have numbered the repeated names.
    names = {index: re.sub(r"unnamed|column|\d", "", key(header[index].text)) for index in found}
    name, count = Counter(names.values()).most_common(1)[0] if names else ("", 0)
    found = [index for index in found if names[index] == name]
    is_other = name in (*NAMES["loan"], "tone") or (is_a_remark(name) and name not in _ID_NAMES)
    if count < 2 or is_other or not _recur([row[i] for i in found] for row in rows[1:SAMPLE]):
        return {}
    return {index: index + step for index in found}


def ids_below(rows: Cells) -> Cells | None:
    """Find a row of cognate classes under each row of words."""
    header, *body = rows
    worded = [
        index
        for index, column in enumerate(zip(*body[:SAMPLE]))
        if any(_are_words([above]) and _are_ids([cell]) for above, cell in pairwise(column))
    ]
    if len(worded) < 2 or not all(header[index].text for index in worded):
        return None
    is_ids = [_are_ids([row[index] for index in worded]) for row in body]
    if 3 * sum(is_ids) < len(body) or is_ids[0]:
        return None
    table = [[*header, *(_ids_of(header[index], header[index]) for index in worded)]]
    for number, row in enumerate(body):
        if not is_ids[number]:
            has_ids = any(is_ids[number + 1 : number + 2])
            below = body[number + 1] if has_ids else [cell._replace(text="") for cell in row]
            table.append([*row, *(below[index] for index in worded)])
    return table


def two_row_header(rows: Cells) -> Cells | None:
    """Find each language's name over several columns, which a second row names."""
    if len(rows) < 3:
        return None
    groups: dict[int, list[int]] = {}
    for index, cell in enumerate(rows[0]):
        if not groups or (cell.text and cell.text != rows[0][max(groups)].text):
            groups[index] = []
        groups[max(groups)].append(index)
    labels = [key(cell.text) for cell in rows[1]]
    alike = Counter(tuple(labels[index] for index in own) for own in groups.values())
    usual = [*NAMES["tokens"], *NAMES["form"], "phonemic", "orthography", "spelling"]
    named_alike = (own for own, count in alike.items() if count > 1 and len({*own} - {""}) > 1)
    usual += [own[0] for own in named_alike if all(map(str.isalpha, own))]
    forms = {
        first: min(named, key=lambda index: usual.index(labels[index]))
        for first, own in groups.items()
        if rows[0][first].text and (named := [index for index in own if labels[index] in usual])
    }
    if len(forms) < 2 or len({labels[index] for index in forms.values()}) == len(forms):
        return None
    header = []
    for first, own in groups.items():
        for index in own:
            language, cell = rows[0][first].text, rows[1][index]
            if first not in forms:
                text = language if is_a_remark(language) else cell.text or rows[0][index].text
            elif index == forms[first]:
                text = language
            elif (labels[index] in _ID_NAMES and cell.text) or labels[index] in NAMES["loan"]:
                text = f"{language} {'loan' if labels[index] in NAMES['loan'] else 'cogid'}"
            else:
                text = f"Notes: {language} {cell.text}".strip()
            header.append(rows[0][index]._replace(text=text))
    return [header, *rows[2:]]


def language_rows(rows: Cells) -> Cells:
    """Turn a sheet with a row for each language on its side. It may have ids too."""
    columns = list(map(list, zip(*rows)))
    first = names_column([[cell.text for cell in row] for row in rows])
    header = [columns[first][0]._replace(text="Gloss"), *columns[first][1:]]
    table = [header, *(own for own in columns[first + 1 :] if not _is_no_concept(own[0].text))]
    return ids_below(table) or ids_beside(table) or table


def names_column(rows: Sequence[Sequence[str]]) -> int:
    """Return where the languages' names are, if each row is one. Groups may come before them."""
    labels = list(map(key, rows[0]))
    named = (index for index, label in enumerate(labels[:3]) if label in NAMES["doculect"])
    return next(named, max(len(list(takewhile(not_, labels))) - 1, 0))


def _is_no_concept(name: str) -> bool:
    is_note = key(name) in ("notes", "comments", "remarks", "source", "sources", "references", "id")
    return is_note or (bool(_ABOUT_A_LANGUAGE.fullmatch(key(name))) and name != "long")


def _ids_of(language: Cell, cell: Cell) -> Cell:
    """Name a column as Starling does, whose ids also count anew for each concept."""
    return cell._replace(text=f"{language.text} #")


def _filled(cells: Iterable[Cell]) -> list[str]:
    return [cell.text for cell in cells if not is_gap(cell.text)]


def _are_ids(cells: Sequence[Cell]) -> bool:
    texts = _filled(cells)
    return sum(bool(_IDS.fullmatch(text)) for text in texts) > 0.7 * len(texts)


def _are_words(cells: Sequence[Cell]) -> bool:
    texts = _filled(cells)
    words = [text for text in texts if not _IDS.fullmatch(text) and any(map(str.isalpha, text))]
    return len(words) > 0.7 * len(texts)


def _recur(rows: Iterable[Sequence[Cell]]) -> bool:
    """Tell classes, which a row's words share, from numbers such as pages."""
    filled = [texts for texts in map(_filled, rows) if len(texts) > 1]
    return 5 * sum(len(set(texts)) < len(texts) for texts in filled) >= len(filled) > 0
