"""Turn what `fill` found into rows, and those into sheets for people to check."""

import math
from collections.abc import Iterator, Sequence

from jaxcog.comparative.correspondences.rows import EVIDENCE, Reason
from jaxcog.filling.column_format import ColumnFormat
from jaxcog.filling.doubts import Doubt
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesses import Candidate
from jaxcog.filling.rows import DoubtfulForm, FilledForm
from jaxcog.filling.workbook import Entry
from jaxcog.reading.formats.sheet import address
from jaxcog.reading.words import Record

UNATTESTED = "unattested: predicted"


def filled_form(
    gap: Gap, found: Sequence[Candidate], cell: str, reason: Reason, root_kept: float
) -> FilledForm:
    share = 1 if math.isnan(root_kept) else root_kept
    first, *rest = ((form, share * chance) for form, chance in found)
    place = gap.gloss, gap.language, gap.set
    return FilledForm(*place, *first, dict(rest), gap.cognates, cell, reason, root_kept)


def doubtful_forms(doubts: Sequence[Doubt], records: Sequence[Record]) -> Iterator[DoubtfulForm]:
    has_files = len({entry.word.place.file for _, entry in records}) > 1
    cells: dict[tuple, dict[str, None]] = {}
    for form, (word, *_) in records:
        if word.column is not None:
            cell = address(word.place.line, word.column)
            cell = f"{word.place.file.name} {cell}" if has_files else cell
            cells.setdefault(form[:3], {})[cell] = None
    for rank, doubt in enumerate(doubts, 1):
        form, cognates, surprise, expected = doubt
        yield DoubtfulForm(
            *(rank, form.gloss, form.language, form.set, " ".join(form.phones), " ".join(expected)),
            *(surprise, cognates, doubt.odd_phone, ", ".join(cells.get(form[:3], ()))),
        )


def candidates(rows: Sequence[FilledForm], is_detected: bool = False) -> list[list[str]]:
    shown = FilledForm._fields.index("cell")
    header = [*FilledForm._fields[:shown], "status", "cell", "least_sure", "evidence_in_the_data"]
    has_roots = any(not math.isnan(row.root_kept) for row in rows)
    return [header + ["root_kept"] * has_roots] + [
        [
            *(
                *map(_text, row[:shown]),
                UNATTESTED
                + " from detected cognates" * is_detected
                + (row.caution and f"; {row.caution}"),
                row.cell,
            ),
            row.reason.phones[row.reason.least_sure].phone if row.reason.phones else "",
            " | ".join(str(row.reason).splitlines()[:-1]),
            *[_text(row.root_kept)] * has_roots,
        ]
        for row in rows
    ]


def doubtful(rows: Sequence[DoubtfulForm]) -> list[list[str]]:
    return [list(DoubtfulForm._fields), *(list(map(_text, row)) for row in rows)]


def entry(row: FilledForm, column: ColumnFormat) -> Entry:
    """Return a prediction as a workbook's cell shows it."""
    others = [
        column.write(form.split()) + ("" if math.isnan(chance) else f" ({chance:.0%})")
        for form, chance in row.alternatives.items()
    ]
    lines = [
        f"Confidence: {percent(row.confidence)}",
        f"Alternatives: {', '.join(others) or 'none'}",
    ]
    lines += [f"It {row.caution}."] if row.caution else []
    lines += [*row.reason.lines(), EVIDENCE]
    return Entry(row.cell, column.write(row.prediction.split()), row.confidence, lines)


def percent(confidence: float) -> str:
    return "unknown" if math.isnan(confidence) else f"{confidence:.0%}"


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key}: {item}"
            if isinstance(item, str)
            else f"{key} ({_text(item)})".removesuffix(" ()")
            for key, item in value.items()
        )
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.2f}"
    return str(value)
