"""Turn what `fill` found into rows, and those into sheets for people to check."""

from collections.abc import Iterator, Sequence

from jaxcog.comparative.rows import EVIDENCE, Reason
from jaxcog.filling.column_format import ColumnFormat
from jaxcog.filling.doubts import Doubt
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesses import Candidate
from jaxcog.filling.rows import DoubtfulForm, FilledForm
from jaxcog.filling.workbook import Entry
from jaxcog.reading.draft import Record
from jaxcog.reading.formats.sheet import address

UNATTESTED = "unattested: predicted"


def filled_form(
    gap: Gap, found: Sequence[Candidate], n_best: int, cell: str, reason: Reason
) -> FilledForm:
    rest = sorted(found[1:], key=lambda candidate: -candidate.confidence)[: n_best - 1]
    place = gap.gloss, gap.language, gap.set
    return FilledForm(*place, *found[0], dict(rest), gap.cognates, cell, reason)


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


def candidates(rows: Sequence[FilledForm]) -> list[list[str]]:
    header = [*FilledForm._fields[:-2], "status", "cell", "least_sure", "evidence_in_the_data"]
    return [header] + [
        [
            *(*map(_text, row[:-2]), UNATTESTED, row.cell),
            row.reason.phones[row.reason.least_sure].phone if row.reason.phones else "",
            " | ".join(str(row.reason).splitlines()[:-1]),
        ]
        for row in rows
    ]


def doubtful(rows: Sequence[DoubtfulForm]) -> list[list[str]]:
    return [list(DoubtfulForm._fields), *(list(map(_text, row)) for row in rows)]


def entry(row: FilledForm, column: ColumnFormat) -> Entry:
    """Return a prediction as a workbook's cell shows it."""
    others = [f"{column.write(form.split())} ({p:.0%})" for form, p in row.alternatives.items()]
    lines = [f"Confidence: {row.confidence:.0%}", f"Alternatives: {', '.join(others) or 'none'}"]
    lines += [*row.reason.lines(), EVIDENCE]
    return Entry(row.cell, column.write(row.prediction.split()), row.confidence, lines)


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key}: {item}" if isinstance(item, str) else f"{key} ({item:.2f})"
            for key, item in value.items()
        )
    return f"{value:.2f}" if isinstance(value, float) else str(value)
