"""Read cognate ids, loans and slices, whatever format they come from."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from jaxcog.reading.cells import is_gap, morphemes, without_outer_boundaries

_CODE = r"[?(]*(?:(?:\w+-|-)?\d+[A-Za-z]?|[A-Za-z]{1,2})[?)]*"
_CODES = re.compile(rf"{_CODE}(?:(?: ?[,;/&|] ?|\s){_CODE})*[,;]?(?: \?)?")
_UNASSIGNED = re.compile(r"0+|NaN|nan|None|NULL|#.*[!?]")
_NO_LOAN = re.compile(
    r"0+([.,]0+)?|[fn]|fals[eo]|falsch|faux|onwaar|ложь|non?|nein|none|nan|null|inherited|native"
    r"|(\d\. )?(no|not|very little)\b.*"
)
# A slice that is too long for its morphemes in fewer rows than this is a slip, and no convention.
SHARE_OF_SLIPS = 0.01


class Judgement(NamedTuple):
    """A word, or a part of it, is in a cognate set."""

    set: str  # empty for a morpheme that is in none
    spans: str = ""  # such as `1 3:4`; empty for the whole word
    is_by_morpheme: bool = False  # else the data set shows what the spans count
    morphemes: int = 0  # how many the word must have, where each has an id
    is_loan: bool = False  # its id is negative


def ids_in(cell: str) -> list[str]:
    """Return a cell's cognate ids. `1?` is 1, `1,7` is both, and an unassigned one is empty."""
    cell = unicodedata.normalize("NFKC", cell)
    cell = re.sub(r"^(-?\d+)[.,]0+$", r"\1", cell)  # as a spreadsheet may write a number
    cell = re.sub(r"^\((\d+)\)$", r"-\1", cell)  # and a negative one
    if is_gap(cell):
        return [""]
    if cell.isdecimal() or len(cell) > 200:
        return [cell if cell.strip("0") else ""]
    names = re.split(r"[,;/&|\s]+", cell.rstrip(",;? ")) if _CODES.fullmatch(cell) else [cell]
    bare = (name.strip("?()") if re.fullmatch(_CODE, name) else name.rstrip("? ") for name in names)
    return ["" if _UNASSIGNED.fullmatch(name) else " ".join(name.split()) for name in bare]


def of_word(cell: str) -> tuple[Judgement, ...]:
    return tuple(_of_id(name) for name in dict.fromkeys(ids_in(cell)) if name)


def of_morphemes(cell: str) -> tuple[Judgement, ...]:
    """Read a cell that has an id for each morpheme, in order."""
    names = [ids_in(token) for token in cell.split() if token != "+"]
    if len(names) == 1 and not any(names[0]):
        return ()
    return tuple(
        _of_id(name, str(place), True, len(names))
        for place, ids in enumerate(names, 1)
        for name in ids
    )


def is_loan(cell: str) -> bool:
    """Read a cell of a column of loans: anything but a no, such as `true`, `L` or a donor."""
    return not is_gap(cell) and not _NO_LOAN.fullmatch(cell.casefold())


def has_an_id_for_each_morpheme(forms: Iterable[str], cells: Iterable[str]) -> bool:
    """Tell whether a column's cells of several spaced ids follow the morphemes of their forms."""
    spaced = (pair for pair in zip(forms, cells) if re.fullmatch(r"\d+( \d+)+", pair[1]))
    fits = [len(morphemes(form)) == len(cell.split()) for form, cell in spaced]
    return 2 * sum(fits) > len(fits)


def start_again(members: Iterable[tuple[str, str]]) -> bool:
    """Tell from pairs of a concept and an id whether the ids count anew for each concept.

    There are then about as many ids as one concept may have sets, the first is in many concepts,
    and words of one concept share theirs. In a dictionary, each reflex has a gloss of its own.
    """
    words = Counter(pair for pair in members if pair[0])
    sets, concepts = Counter(concept for concept, _ in words), Counter(name for _, name in words)
    if max(concepts.values(), default=0) < max(3, len(sets) / 5) or max(words.values()) < 2:
        return False
    return len(concepts) <= 1.5 * max(sets.values()) or len(words) >= 2.5 * len(concepts)


class Slicing(NamedTuple):
    """`Slicing` is what a data set's spans count, and from where."""

    unit: str = "morphemes"
    first: int = 1

    def cut(self, form: str, segments: Sequence[str], judgement: Judgement) -> str | None:
        """Return the part of a form that is judged, or None if the judgement does not fit it."""
        if judgement.morphemes:
            cuts = morphemes(form), morphemes(form, "+_=-")
            fitting = [pieces for pieces in cuts if len(pieces) == judgement.morphemes]
            return fitting[0][int(judgement.spans) - 1] if fitting else None
        is_by_morpheme = judgement.is_by_morpheme or self.unit == "morphemes"
        units = morphemes(form) if is_by_morpheme else segments
        indices = [index - self.first for index in _indices(judgement.spans)]
        if not indices or min(indices) < 0 or max(indices) >= len(units):
            return None
        joint = " + " if is_by_morpheme else " " if " " in form else ""
        return without_outer_boundaries(joint.join(units[index] for index in indices))


def slicing_of(sliced: Sequence[tuple[str, Sequence[str], Judgement]], first: str) -> Slicing:
    """Decide from every sliced form, its segments and its judgement. `first` may be `auto`.

    Lexibank counts morphemes, though the ontology says segments: those only where they must be.
    """
    has_zero = any(0 in _indices(judgement.spans) for *_, judgement in sliced)
    start = int(not has_zero) if first == "auto" else int(first)
    by_morpheme, by_segment = Slicing("morphemes", start), Slicing("segments", start)
    must = sum(by_morpheme.cut(*item) is None and bool(by_segment.cut(*item)) for item in sliced)
    return by_segment if must > SHARE_OF_SLIPS * len(sliced) else by_morpheme


def _of_id(name: str, *rest: Any) -> Judgement:
    return Judgement(name, *rest)._replace(is_loan=bool(re.fullmatch(r"-\d+", name)))


def _indices(spans: str) -> list[int]:
    """Return what spans such as `1 3:4` cover, or nothing if they cannot be read."""
    found = [re.fullmatch(r"(\d{1,3})(?:[:-](\d{1,3}))?", s) for s in re.split("[ ,;]+", spans)]
    if not all(found):
        return []
    return [i for span in found if span for i in range(int(span[1]), int(span[2] or span[1]) + 1)]
