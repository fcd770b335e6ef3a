"""Give the linguist's wordlist back with what a step has proposed, so one file holds the loop."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.data.corpus import SEGMENTED, Form, Word
from jaxcog.reading.draft import Reading, bare_records
from jaxcog.reading.proposals import (
    ALIGNMENT,
    MISALIGNED,
    TWIN,
    as_cell,
    by_word,
    cell_in,
    with_cells,
)
from jaxcog.reading.words import Record
from jaxcog.reading.write import write

Cells = Mapping[tuple, str]  # by each form's language, phones and set


def with_proposed(reading: Reading, forms: Iterable[Form]) -> Reading:
    """Return a reading with some proposed forms, in the place of any that it had for their sets."""
    records = [
        Record(form, entry._replace(word=entry.word._replace(is_proposed=True)))
        for form, entry in bare_records(forms)
    ]
    by_set = {(record.form.language, record.form.set): record for record in reading.proposed}
    for form, entry in records:
        old = by_set.get((form.language, form.set))  # its row may have the linguist's notes
        word = entry.word._replace(extras=old.entry.word.extras) if old else entry.word
        by_set[form.language, form.set] = Record(form, entry._replace(word=word))
    return reading._replace(proposed=list(by_set.values()))


def evidence_of(reading: Reading) -> Evidence:
    """Return the evidence of the attested forms, and of those proposed for sets that lack one."""
    reading.decisions.warn_of(MISALIGNED, "Those words are aligned anew.")
    corpus, proposed = reading.corpus, [record.form for record in _still_proposed(reading)]
    if proposed:
        new = [
            name for name in dict.fromkeys(f.language for f in proposed) if name not in corpus.sets
        ]
        notation = dict.fromkeys(new, next(iter(corpus.notation.values()), SEGMENTED))
        corpus = replace(
            corpus,
            languages=(*new, *corpus.languages),
            forms=(*proposed, *corpus.forms),
            notation=corpus.notation | notation,
        )
    return Evidence(corpus, set(proposed))


def write_wordlist(
    path: Path, reading: Reading, evidence: Evidence, columns: Mapping[str, Cells] = {}
) -> None:
    """Write every word with its alignment and some more `columns`, and the proposed forms."""
    align, sets = evidence.align, dict[str, list[Word]]()
    records = [*(reading.records or bare_records(reading.corpus.forms)), *_still_proposed(reading)]
    for form, _ in records:
        sets.setdefault(form.set, []).append(form[:2])
    aligned, written = dict(zip(sets, align(sets.values()))), []
    given = {pair for one in reading.corpus.aligned for pair in one.items()}
    misfits = set(reading.decisions.changes.get(MISALIGNED, ()))
    for word in by_word(records):
        rows = {form[:2]: aligned[form.set][form[:2]] for form, _ in word}
        cells = {n: own.get(word[0].form[:3], "") for n, own in columns.items()}
        cell, old = as_cell(aligned[form.set][form[:2]] for form, _ in word), word[0].entry.word
        theirs, twin = (cell_in(old.extras, name) for name in (ALIGNMENT, TWIN + ALIGNMENT))
        if not theirs or theirs == twin:
            cells |= {ALIGNMENT: cell, TWIN + ALIGNMENT: cell}
        elif old.place not in misfits and not rows.items() <= given:  # its set has a new column
            cells |= {ALIGNMENT: cell, TWIN + ALIGNMENT: ""}
        written += with_cells(word, cells)
    attested, proposed = ([r for r in written if r.entry.word.is_proposed == own] for own in (0, 1))
    write(reading._replace(records=attested, proposed=proposed), path, "wordlist")


def _still_proposed(reading: Reading) -> list[Record]:
    """Return the proposals whose sets have words, but none in their language."""
    sets = reading.corpus.sets
    return [
        Record(form, entry)
        for form, entry in reading.proposed
        if form.set not in sets.get(form.language, ()) and any(form.set in s for s in sets.values())
    ]
