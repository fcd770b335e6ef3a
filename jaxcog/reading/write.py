"""Write a corpus in any format. What is written is read back, to tell what the format lost."""

import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.names import key
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.files import atomic_write
from jaxcog.reading import cells
from jaxcog.reading.draft import Reading, bare_records
from jaxcog.reading.formats import cldf, pairs, table, wordlist
from jaxcog.reading.formats.sheet import WORKBOOKS
from jaxcog.reading.proposals import PROPOSED_FORMS
from jaxcog.reading.read import read_as_given

FORMATS = {
    "table": table.write,
    "wordlist": wordlist.write,
    "cldf": cldf.write,
    "pairs": pairs.write,
}
_NOT_WRITTEN = (cells.NOTE, cells.MARK, cells.OPTIONAL, cells.GAP, cells.NUMBER, table.EMPTY)


def is_wordlist(path: Path) -> bool:
    return path.name.lower().endswith(("wordlist.tsv", ".qlc"))


def format_of(path: Path) -> str:
    name = path.name.lower()
    if is_wordlist(path):
        return "wordlist"
    if name.endswith((".tsv", ".csv", *WORKBOOKS)):
        return "table"
    if name.endswith(("cldf", "pairs")):
        return "cldf" if name.endswith("cldf") else "pairs"
    raise JaxcogError(
        f"{path}: its name does not tell the format. Add --format {'|'.join(FORMATS)}."
    )


def write(reading: Reading, path: Path, format: str) -> None:
    """Write a reading, and warn of what the format leaves out."""
    records = reading.records or bare_records(reading.corpus.forms)
    if format == "wordlist":
        records = [*records, *reading.proposed]
    else:
        reading.decisions.warn_of(PROPOSED_FORMS, f"{path} does not show them.")
    # The scratch file has the name that it will have, which tells the readers its kind.
    with (
        atomic_write(path) as partial,
        tempfile.TemporaryDirectory(dir=partial.parent, prefix=".") as scratch,
    ):
        written = Path(scratch, path.resolve().name)
        FORMATS[format](reading.corpus, written, records)
        try:
            with warnings.catch_warnings(action="ignore"):
                again = read_as_given(written, Config())
        except JaxcogError as error:
            cause = str(error).replace(str(written), str(path))
            raise JaxcogError(
                f"The {format} format cannot hold this data, so nothing was written. {cause}"
            ) from None
        written.replace(partial)
    for loss in (*_lost_forms(reading, again), *_lost_columns(reading, again)):
        warn(f"The {format} format {loss}.")
    for kind in _NOT_WRITTEN:
        reading.decisions.warn_of(kind, f"{path} does not show them.")


def _lost_forms(reading: Reading, again: Reading) -> Iterator[str]:
    before, after = reading.corpus, again.corpus
    if missing := [language for language in before.languages if language not in after.languages]:
        yield f"does not tell that these are languages: {some(missing)}"
    words, kept = (Counter(form[:2] for form in corpus.forms) for corpus in (before, after))
    if changed := [" ".join(phones) for _, phones in words.keys() - kept.keys()]:
        yield f"cannot hold {len(changed)} forms as they are: {some(sorted(changed), 3)}"
    counts = [sum(len(corpus.pairs(d)) for d in corpus.directions) for corpus in (before, after)]
    if (before.listed is None) != (after.listed is None) or changed or counts[0] != counts[1]:
        old, new = _pairs(before), _pairs(after)
        if old != new:
            yield (
                f"gains {len(new - old)} pairs and loses {len(old - new)}: in a cognate set, any "
                "two forms are a pair"
            )
    unnamed = {form.set for form, entry in reading.records if entry.is_alone}
    if {form.set for form in before.forms} - unnamed - {form.set for form in after.forms}:
        yield "does not keep the ids of the cognate sets"
    if _glosses(reading) - _glosses(again):
        yield "does not keep every gloss"


def _lost_columns(reading: Reading, again: Reading) -> Iterator[str]:
    extras, written = (wordlist.extra_columns(version.records) for version in (reading, again))
    held = {key(name) for name in written}
    lost = [
        name
        for name, values in extras.items()
        if any(values)
        and held.isdisjoint(prefix + key(name) for prefix in ("", "note", "original"))
    ]
    lost += reading.decisions.unread
    if lost:
        yield f"has no place for these columns: {', '.join(lost)}"
    if renamed := [name for name in written if name.startswith("ORIGINAL_") and name not in extras]:
        yield f"needs some names for columns of its own. The old values are in {some(renamed)}"


def _glosses(reading: Reading) -> set[tuple]:
    forms = [record.form for record in reading.records] or reading.corpus.forms
    return {(*form[:2], form.gloss) for form in forms if form.gloss}


def _pairs(corpus: Corpus) -> set[tuple]:
    return {
        (corpus.forms[source][:2], corpus.forms[target][:2], part)
        for direction in corpus.directions
        if not direction.is_diagonal
        for source, target, part in corpus.pairs(direction).tolist()
    }
