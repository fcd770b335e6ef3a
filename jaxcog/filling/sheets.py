"""This module turns what `fill` found into rows, and those into sheets for people to check."""

from collections.abc import Iterator, Sequence

from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesses import Candidate, Doubt
from jaxcog.filling.rows import DoubtfulForm, FilledForm

UNATTESTED = "unattested: predicted"


def filled_forms(
    gaps: Sequence[Gap], found: Sequence[Sequence[Candidate]], n_best: int
) -> Iterator[FilledForm]:
    for gap, guesses in zip(gaps, found):
        if guesses:
            rest = sorted(guesses[1:], key=lambda candidate: -candidate.confidence)[: n_best - 1]
            yield FilledForm(
                gap.gloss, gap.language, gap.set, *guesses[0], dict(rest), gap.cognates
            )


def doubtful_forms(doubts: Sequence[Doubt]) -> Iterator[DoubtfulForm]:
    for rank, (form, surprise, gap, expected) in enumerate(doubts, 1):
        place = rank, form.gloss, form.language, form.set
        yield DoubtfulForm(*place, " ".join(form.phones), expected, surprise, gap.cognates)


def candidates(rows: Sequence[FilledForm]) -> list[list[str]]:
    return [[*FilledForm._fields, "status"], *([*map(_text, row), UNATTESTED] for row in rows)]


def doubtful(rows: Sequence[DoubtfulForm]) -> list[list[str]]:
    return [list(DoubtfulForm._fields), *(list(map(_text, row)) for row in rows)]


def _text(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(
            f"{key}: {item}" if isinstance(item, str) else f"{key} ({item:.2f})"
            for key, item in value.items()
        )
    return f"{value:.2f}" if isinstance(value, float) else str(value)
