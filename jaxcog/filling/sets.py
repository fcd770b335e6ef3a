"""Gather each cognate set's attested and predicted forms, aligned, for the linguist's page."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.data.corpus import Form
from jaxcog.filling.fill import Filling
from jaxcog.filling.gaps import Gap
from jaxcog.filling.rows import FilledForm


class Member(NamedTuple):
    form: Form
    aligned: list[str]
    predicted: FilledForm | None


class Card(NamedTuple):
    name: str
    gloss: str
    members: list[Member]


def aligned_sets(filling: Filling, evidence: Evidence) -> Iterator[Card]:
    table, corpus = filling.table, evidence.corpus
    sets: dict[str, dict[Form, FilledForm | None]] = defaultdict(dict)
    for form in corpus.forms:
        sets[form.set][form] = None
    set_at = {
        (entry.word.place.line, entry.word.column): form.set
        for form, entry in reversed(filling.reading.records)
        if not entry.is_alone
    }

    def set_of(gap: Gap) -> str:
        """Return the set of the first cognate in the gap's row."""
        cells = (
            (table.sheet.at(gap.cell[0], table.languages[n]) for n in gap.cognates) if table else ()
        )
        return next((set_at[cell] for cell in cells if cell in set_at), gap.set)

    for gap, row in zip(filling.answered, filling.filled):
        name = set_of(gap)
        sets[name][Form(gap.language, tuple(row.prediction.split()), name, gap.gloss)] = row
    order = {language: index for index, language in enumerate(corpus.languages)}
    for name, members in sets.items():
        forms = sorted(members, key=lambda form: order.get(form.language, len(order)))
        rows = evidence.aligned_set(forms)
        gloss = ", ".join(dict.fromkeys(form.gloss for form in forms if form.gloss))
        yield Card(name, gloss, [Member(f, row, members[f]) for f, row in zip(forms, rows)])
