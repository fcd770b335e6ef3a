"""Recognise files that have no header: pairs of words, and SIGMORPHON's lemma, form and tags."""

import re
from collections.abc import Sequence
from pathlib import Path

from jaxcog.data.names import folded
from jaxcog.data.phones import TAGS, segmented_votes
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.draft import PART_NAMES
from jaxcog.reading.formats.sheet import Row, Sheet

SIDES = ["source", "target"]
_PART = re.compile(rf"(?<![^\W_])({'|'.join(PART_NAMES)}|trn|tst)(?![^\W_])", re.IGNORECASE)
_SIBLINGS = {"dev": ("dev", "val", "valid", "validation"), "test": ("test", "tst")}


def inflection(sheet: Sheet, wanted: Sequence[str]) -> Sheet | None:
    """Return each lemma with its tags, beside its form. The tags are column 2 or 3."""
    rows, width = [sheet.header, *sheet.rows], len(sheet.header.cells)
    for tags in reversed(range(width)) if width > 2 else ():
        if not _are_tags([row.cells[tags] for row in rows[:200]]):
            continue
        first = rows[0].cells[tags]
        has_header = ";" not in first and not TAGS.fullmatch(first)
        if tags and width == 3:
            pairs = [
                Row(line, [f"{own[0]} {own[tags].upper()}", own[3 - tags]])
                for line, own in rows[has_header:]
            ]
            return sheet._replace(header=Row(0, _names(wanted) or SIDES), rows=pairs)
        if ";" in first:
            raise JaxcogError(
                f"{sheet.path} has tags in column {tags + 1} of {width}. An inflection file has "
                "three columns: the lemma, and then its form and its tags in either order."
            )
    return None


def _are_tags(cells: Sequence[str]) -> bool:
    """Tell whether a column holds tags.

    In lower case they must recur, unlike a cell's variants, and have no header, unlike its sources.
    """
    tagged = [cell for cell in cells if ";" in cell and TAGS.fullmatch(cell.upper())]
    tags = ";".join(tagged).split(";")
    recur = ";" in cells[0] and 4 * len(set(tags)) < len(tags)
    return sum(recur or cell.isupper() for cell in tagged) > len(cells) / 2


def as_pairs(sheet: Sheet, wanted: Sequence[str]) -> Sheet:
    """Return the sheet with a header. The options or its file's name give the languages."""
    header = Row(0, _names(wanted) or _codes(sheet.path) or SIDES)
    return sheet._replace(header=header, rows=[sheet.header, *sheet.rows])


def begins_with_forms(sheet: Sheet, wanted: Sequence[str]) -> bool | None:
    """Tell whether the first row holds words and no names. None means that it could be either."""
    first, names = sheet.header.cells, _names(wanted) or _codes(sheet.path)
    lower = [cell for cell in first if cell.islower()]
    spaced = (cell for cell in first if cell.count(" ") > (0 if cell.islower() else 2))
    if segmented_votes(spaced) > 0 or re.search("[ɐ-ʯː]", "".join(lower)):
        return True
    is_named = {*map(folded, first)} & {*map(folded, names), *SIDES}
    if len(first) != 2 or not names or is_named or lower != first or max(map(len, first)) <= 3:
        return False
    if segmented_votes(cell for row in sheet.rows[:50] for cell in row.cells) > 0:
        return False
    if _names(wanted) or re.fullmatch(r"[a-z]+[-_][a-z]+", sheet.path.stem):
        return True
    # Two short words that only end the file's name need be no languages.
    is_foreign = any(set(cell) - set("".join(sheet.column(i))) for i, cell in enumerate(first))
    return False if is_foreign else max(map(len, names)) == 2 or None


def part_in(path: Path) -> str:
    """Return the part of a split that a file's name gives, as in `rum_dev.tsv`, or nothing."""
    named = _PART.findall(path.name.lower())
    return (PART_NAMES | {"trn": "train", "tst": "test"})[named[-1]] if named else ""


def siblings(train: Path) -> dict[Path, str]:
    """Return the dev and test files beside a training file, such as `spanish-train-medium`."""
    *_, word = _PART.finditer(train.name)
    before, after = train.name[: word.start()], train.name[word.end() :]
    found = {}
    for part, names in _SIBLINGS.items():
        ends = after, train.suffix if train.suffix in after else ""
        paths = (train.with_name(before + name + end) for end in ends for name in names)
        if path := next(filter(Path.is_file, paths), None):
            found[path] = part
    return found


def _names(wanted: Sequence[str]) -> list[str]:
    return list(wanted) if len(wanted) == 2 else []


def _codes(path: Path) -> list[str]:
    codes = re.search(
        r"(?:^|[\W_])([a-z]{2,3})[-_]([a-z]{2,3})$", _PART.sub("", path.stem).strip("-_.")
    )
    return list(codes.groups()) if codes else []
