"""Tell the cells of a wordlist that jaxcog proposed from those that the linguist has set.

A proposal also stands in a twin column, such as PROPOSED_COGID. A cell that differs from its twin,
since either was edited, is the linguist's.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

from jaxcog.data.corpus import AlignedSet, Phones
from jaxcog.data.names import key
from jaxcog.data.phones import GAP, split_segments
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.words import Record

TWIN = "PROPOSED_"
ALIGNMENT, CONFIDENCE = "ALIGNMENT", "DETECTION_CONFIDENCE"
PROPOSED_FORMS = "proposed forms that are not learnt from"
MISALIGNED = "alignments that do not fit their word or their set"


def cell_in(extras: Mapping[str, str], column: str) -> str | None:
    """Return a row's cell in a column of any letter case, if the file has that column."""
    return next((cell for name, cell in extras.items() if key(name) == key(column)), None)


def is_proposed(extras: Mapping[str, str], column: str, cell: str) -> bool:
    return bool(cell) and (cell_in(extras, TWIN + column) or "").split() == cell.split()


def by_word(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Yield each record alone, but those of a word whose morphemes each have one set together."""
    for _, group in groupby(records, lambda record: id(record.entry.word)):
        own = list(group)
        spans = [each.spans for each in own[0].entry.word.judgements or () if each.morphemes]
        if spans and len(own) % len(spans) == 0 and len(set(spans)) == len(spans):
            yield from (own[at : at + len(spans)] for at in range(0, len(own), len(spans)))
        else:
            yield from ([record] for record in own)


def with_cells(word: Sequence[Record], cells: Mapping[str, str]) -> list[Record]:
    """Return a word's records with some cells in their row, in the place of any of those names."""
    old = word[0].entry.word
    spelt = {key(name): name for name in old.extras}
    new = old._replace(extras={**old.extras, **{spelt.get(key(n), n): c for n, c in cells.items()}})
    return [Record(form, entry._replace(word=new)) for form, entry in word]


def given_alignments(records: Sequence[Record], decisions: Decisions) -> tuple[AlignedSet, ...]:
    """Return the sets in which the linguist has aligned a word, with the rows that agree."""
    if not records or cell_in(records[0].entry.word.extras, ALIGNMENT) is None:
        return ()
    sets: dict[str, list[tuple[bool, Phones, Record]]] = defaultdict(list)
    for word in by_word(records):
        extras, size = word[0].entry.word.extras, len(word)
        cell, twin = (_pieces(cell_in(extras, n), size) for n in (ALIGNMENT, TWIN + ALIGNMENT))
        # A word that the linguist has moved still has the columns of the set that it left.
        has_moved = any(cell_in(extras, TWIN + name) for name in ("COGID", "COGIDS"))
        has_moved &= not word[0].entry.word.has_proposed_set
        for record, row, proposed in zip(word, cell, twin):
            if row and not (has_moved and row == proposed):
                sets[record.form.set].append((row == proposed, row, record))
    found = []
    for rows in (sorted(own, key=lambda row: row[0]) for own in sets.values()):
        own: AlignedSet = {}
        for is_ours, row, (form, entry) in () if rows[0][0] else rows:
            fits = tuple(phone for phone in row if phone != GAP) == form.phones
            if fits and len(row) == len(next(iter(own.values()), row)) and (own or not is_ours):
                own[form[:2]] = row
            elif not is_ours:
                decisions.note(MISALIGNED, entry.word.place)
        found += [own] if own else []
    return tuple(found)


def as_cell(rows: Iterable[Phones]) -> str:
    """Write the aligned rows of a word's morphemes as EDICTOR does."""
    return " + ".join(" ".join("-" if phone == GAP else phone for phone in row) for row in rows)


def _pieces(cell: str | None, count: int) -> list[Phones]:
    """Read a cell that `as_cell` wrote. EDICTOR's brackets around some columns are passed over."""
    row: list[str] = []
    for token in (token for token in (cell or "").split() if token not in "()"):
        row += [GAP] if token == "-" else [token] if token in "+_" else split_segments(token)
    runs = groupby(row, lambda phone: count > 1 and phone in "+_")
    pieces = [tuple(phones) for is_boundary, phones in runs if not is_boundary]
    return pieces if len(pieces) == count else [tuple(row)] * count
