"""Write a corpus in any format. What is written is read back, to tell what the format lost."""

import tempfile
import warnings
from collections import Counter
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.formats import cldf, pairs, table, wordlist
from jaxcog.data.formats.sheet import WORKBOOKS
from jaxcog.data.read import read_corpus
from jaxcog.errors import JaxcogError, some, unknown, warn

FORMATS = {
    "table": table.write,
    "wordlist": wordlist.write,
    "cldf": cldf.write,
    "pairs": pairs.write,
}


def format_of(path: Path) -> str:
    name = path.name.lower()
    if name.endswith(("wordlist.tsv", ".qlc")):
        return "wordlist"
    if name.endswith((".tsv", ".csv", *WORKBOOKS)):
        return "table"
    if name.endswith(("cldf", "pairs")):
        return "cldf" if name.endswith("cldf") else "pairs"
    raise JaxcogError(
        f"{path}: its name does not tell the format. Add --format {'|'.join(FORMATS)}."
    )


def write_corpus(corpus: Corpus, path: Path, format: str | None = None) -> None:
    format = format or format_of(path)
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if path.exists() and not (
        path.is_dir() and format in ("cldf", "pairs") and not any(path.iterdir())
    ):
        raise JaxcogError(f"{path} exists. Remove it, or choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as scratch:
        written = Path(scratch, path.name)
        FORMATS[format](corpus, written)
        try:
            with warnings.catch_warnings(action="ignore"):
                lost = losses(corpus, read_corpus(written, Config()))
        except JaxcogError as error:
            cause = str(error).replace(str(written), str(path))
            raise JaxcogError(
                f"The {format} format cannot hold this data, so nothing was written. {cause}"
            ) from None
        written.replace(path)
    for loss in lost:
        warn(f"The {format} format {loss}.")


def losses(before: Corpus, after: Corpus) -> list[str]:
    found = []
    if missing := [language for language in before.languages if language not in after.languages]:
        found.append(f"does not tell that these are languages: {some(missing)}")
    words, kept = (Counter(form[:2] for form in corpus.forms) for corpus in (before, after))
    if changed := [" ".join(phones) for _, phones in words.keys() - kept.keys()]:
        found.append(f"cannot hold {len(changed)} forms as they are: {some(sorted(changed), 3)}")
    if (before.listed is None) != (after.listed is None) or changed:
        old, new = _pairs(before), _pairs(after)
        if old != new:
            found.append(
                f"gains {len(new - old)} pairs and loses {len(old - new)}: in a cognate set, any "
                "two forms are a pair"
            )
    if {form.set for form in before.forms} - {form.set for form in after.forms}:
        found.append("does not keep the ids of the cognate sets")
    if {(*f[:2], f.gloss) for f in before.forms if f.gloss} - {
        (*f[:2], f.gloss) for f in after.forms
    }:
        found.append("does not keep every gloss")
    return found


def _pairs(corpus: Corpus) -> set[tuple]:
    return {
        (corpus.forms[source][:2], corpus.forms[target][:2], part)
        for direction in corpus.directions
        if not direction.is_diagonal
        for source, target, part in corpus.pairs(direction).tolist()
    }
