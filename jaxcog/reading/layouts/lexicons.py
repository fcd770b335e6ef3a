"""Read files of pairs: lexicons, transliterations, inflections and line-aligned tokens."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from statistics import mode

from jaxcog.data.corpus import SIDES
from jaxcog.data.names import folded, key
from jaxcog.data.phones import TAGS, as_tags, clean, letters, segmented_votes
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.draft import PART_NAMES
from jaxcog.reading.formats.columns import NAMES
from jaxcog.reading.formats.sheet import Grid, Row, Sheet, grid_of
from jaxcog.reading.formats.text import read_aligned, read_lines

_PART = re.compile(rf"(?<![^\W_])({'|'.join(PART_NAMES)}|trn|tst)(?![^\W_])", re.IGNORECASE)
_SIBLINGS = {"dev": ("dev", "val", "valid", "validation"), "test": ("gold", "test", "tst")}
_SIZE = re.compile(r"[-_.](small|medium|large|low|high|\d+)(?=[-_.]$)")
# Ways to write a cell that no column's name has.
_NO_NAMES = {
    "number": r"-?[\d.]+([eE][-+]?\d+)?",
    "phones": r"/.+/|\[.+\]",
    "tags": r"\S+[;=]\S+",
    "sign": r".+ @@.+|![A-Za-z]+|<\w+>",  # of a morpheme, or Kaldi's for silence
}


def as_pairs(sheet: Sheet, wanted: Sequence[str], has_header: bool) -> tuple[str, Sheet] | None:
    """Return the layout and each word beside its answer, or None if there are more columns.

    A lemma is joined with its tags. Columns of numbers are set aside.
    """
    rows = [sheet.header, *sheet.rows]
    columns = list(zip(*(row.cells for row in rows[:200])))
    kept = [i for i, own in enumerate(columns) if _usual_kind(own) != "number"]
    tags = [i for i in kept if len(kept) > 2 and _are_tags(columns[i])][-1:]
    kept = [index for index in kept if index not in tags]
    if tags and (len(kept) != 2 or tags < kept[:1]) and not has_header:
        raise JaxcogError(
            f"{sheet.path} has tags in column {tags[0] + 1} of {len(columns)}. An inflection file "
            "has three columns: the lemma, and then its form and its tags in either order."
        )
    if len(kept) != 2 or tags[:1] == [0] or (has_header and not tags):
        return None
    pairs = [
        Row(line, [" ".join([own[kept[0]], *(as_tags(own[i]) for i in tags)]), own[kept[1]]])
        for line, own in rows[has_header:]
    ]
    names = _names(wanted) or ([] if tags else _codes(sheet.path)) or SIDES
    header = Row(has_header * sheet.header.line, names)
    places = [sheet.places[index] if sheet.places else index for index in (*kept, *tags)]
    sheet = sheet._replace(header=header, rows=pairs, places=places)
    return "inflection" if tags else "pairs", sheet


def _are_tags(cells: Sequence[str]) -> bool:
    """Tell whether a column holds tags.

    In lower case they must recur, unlike a cell's variants, and have no header, unlike its sources.
    """
    tagged = [cell for cell in cells if re.search("[;=]", cell) and TAGS.fullmatch(as_tags(cell))]
    tags = re.split("[;,]", ";".join(tagged))
    recur = cells[0] in tagged and ("=" in cells[0] or 4 * len(set(tags)) < len(tags))
    return sum(recur or cell.isupper() for cell in tagged) > len(cells) / 2


def begins_with_forms(sheet: Sheet, wanted: Sequence[str]) -> bool | None:
    """Tell whether the first row is written as those below it are, and so is no header.

    None means that it could be either: its cells are plain words, as the others' are.
    """
    first, names = sheet.header.cells, _names(wanted) or _codes(sheet.path)
    spaced = (cell for cell in first if cell.count(" ") > (0 if cell.islower() else 2))
    if segmented_votes(spaced) > 0 or re.search("[ɐ-ʯː]", "".join(filter(str.islower, first))):
        return True
    below = list(zip(*(row.cells for row in sheet.rows[:2000])))
    kinds, usual = list(map(_kind, first)), list(map(_usual_kind, below))
    for cell, kind, other, column in zip(first, kinds, usual, below):
        is_marked = kind in _NO_NAMES and kind in (other, "sign")
        if is_marked or (TAGS.fullmatch(cell) and _are_tags(column[:200])):
            return True
    known = {*map(folded, names), *SIDES}.union(*NAMES.values())
    if not below or known & {*map(folded, first), *map(key, first)}:
        return False
    # From here on, columns of numbers and empty ones have no say.
    worded = [index for index, kind in enumerate(usual) if kind not in ("", "number")]
    first, kinds, usual = ([own[index] for index in worded] for own in (first, kinds, usual))
    below = [below[index] for index in worded]
    is_spaced = [segmented_votes(column) > 0 for column in below]
    if sorted(is_spaced) == [False, True]:  # a sorted lexicon may begin with a word of one phone
        said, others = first[is_spaced[1]], " ".join(below[is_spaced[1]])
        return (letters(said) == 1 and not said.isupper()) or {*said.split()} <= {*others.split()}
    if any(is_spaced) or kinds != usual or not first:
        return False
    is_pair, is_short = len(first) == 2, max(map(len, first)) <= 3  # as languages' codes are
    if is_pair and len({kind.partition(" ")[0] for kind in kinds}) == 2:  # two scripts
        return bool(names or part_in(sheet.path) or len(sheet.header.cells) > 2) or None
    if is_pair and names and (_names(wanted) or re.fullmatch(r"[a-z]+[-_][a-z]+", sheet.path.stem)):
        return (not is_short and "".join(first).islower()) or None
    is_foreign = any(set(cell) - set("".join(column)) for cell, column in zip(first, below))
    if is_short or is_foreign or "".join(first) != "".join(first).lower():
        return False
    # Two short words that only end the file's name need be no languages.
    return (is_pair and max(map(len, names), default=0) == 2) or None


def _kind(cell: str) -> str:
    """Return how a cell is written. For a word, that is its script and its letter case."""
    kind = next((kind for kind, marks in _NO_NAMES.items() if re.fullmatch(marks, cell)), "")
    script = unicodedata.name(next(filter(str.isalpha, cell), "?"), "").partition(" ")[0]
    return kind or script + " capitals" * (cell != cell.lower())


def _usual_kind(cells: Sequence[str]) -> str:
    return mode([_kind(cell) for cell in cells[:200] if cell] or [""])


def aligned_grids(folder: Path) -> list[tuple[Grid, str]]:
    """Return each part of files such as `train.src` and `train.tgt`, if they hold spaced phones.

    The first row names the sides. A side of single characters is spelling, and is joined again.
    """
    trains = [path for path in sorted(folder.glob("train.*")) if path.stem == "train"]
    heads = {path.suffix[1:]: read_lines(path)[:2000] for path in trains if len(trains) == 2}
    if not heads or any(segmented_votes(own) <= 0 or "\t" in own[0] for own in heads.values()):
        return []
    longest = {end: max(map(len, clean(" ".join(own)).split())) for end, own in heads.items()}
    ends, found = sorted(heads, key=lambda end: longest[end] > 1), []
    space = " " * (longest[ends[0]] > 1)
    for name, part in PART_NAMES.items():
        if (paths := [folder / f"{name}.{end}" for end in ends])[0].exists():
            lines = ([space.join(word.split()), answer] for word, answer in read_aligned(paths))
            grid = grid_of(paths[0], enumerate(lines, 1))
            found.append((grid._replace(rows=[Row(0, ends), *grid.rows]), part))
    return found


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
        starts = before, _SIZE.sub("", before)
        paths = (train.with_name(a + name + z) for a in starts for z in ends for name in names)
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
