"""This module defines what `fill` writes for people to check."""

from collections.abc import Iterator, Sequence

from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesses import Candidate, Doubt

UNATTESTED = "unattested: predicted"


def candidates(
    gaps: Sequence[Gap], found: Sequence[Sequence[Candidate]], n_best: int
) -> Iterator[list[str]]:
    header = ["gloss", "variety", "set", "prediction", "confidence", "alternatives", "source_forms"]
    yield [*header, "status"]
    for gap, guesses in zip(gaps, found):
        if guesses:
            rest = sorted(guesses[1:], key=lambda candidate: -candidate.confidence)[: n_best - 1]
            others = "; ".join(f"{form} ({chance:.2f})" for form, chance in rest)
            best = guesses[0].form, f"{guesses[0].confidence:.2f}"
            yield [gap.gloss, gap.language, gap.set, *best, others, _sources(gap), UNATTESTED]


def doubtful(doubts: Sequence[Doubt]) -> Iterator[list[str]]:
    yield ["rank", "gloss", "variety", "set", "form", "expected", "surprise", "source_forms"]
    for rank, (form, surprise, gap, expected) in enumerate(doubts, 1):
        place = str(rank), form.gloss, form.language, form.set
        yield [*place, " ".join(form.phones), expected, f"{surprise:.2f}", _sources(gap)]


def _sources(gap: Gap) -> str:
    return "; ".join(f"{language}: {form}" for language, form in gap.cognates.items())
