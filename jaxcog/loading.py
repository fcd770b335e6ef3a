"""Read any data into cognate sets: the data's own, or detected ones."""

from pathlib import Path

from jaxcog.comparative.detection.relatedness import looks_unrelated
from jaxcog.comparative.detection.sets import with_detected_sets
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import JaxcogError, some, unknown, warn
from jaxcog.files import check_output
from jaxcog.reading.draft import DETECTED, Reading
from jaxcog.reading.layouts.choosing import Layout
from jaxcog.reading.proposals import CONFIDENCE
from jaxcog.reading.read import Data, described, files_of, read_as_given
from jaxcog.reading.write import FORMATS, format_of, write


def read_corpus(data: Data, config: Config) -> Corpus:
    return read_data(data, config).corpus


def read_data(data: Data, config: Config, layout: Layout | None = None) -> Reading:
    """Return the languages that the config asks for and the ancestor, with how they were read.

    `layout` is the file's, for a caller that has parsed it already.
    """
    reading = read_as_given(data, config, layout)
    if config.detects and not reading.corpus.is_sentences:
        warn(DETECTED)
        return with_detected_sets(reading)
    if config.cognates == "auto" and data is not None and not isinstance(data, Corpus):
        _check_related(reading, described(data))
    if any(entry.word.extras.get(CONFIDENCE) for _, entry in reading.records):
        warn(f"{DETECTED} Once you have checked them, delete the column {CONFIDENCE}.")
        return reading._replace(is_detected=True)
    return reading


def convert(data: Data, path: Path, format: str | None, config: Config, force: bool) -> Corpus:
    """Write data in another format, warn of what that leaves out, and return the corpus."""
    if (format := format or format_of(path)) not in FORMATS:
        raise unknown("format", format, FORMATS)
    check_output(path, force, format in ("cldf", "pairs"), files_of(data))
    reading = read_data(data, config)
    write(reading, path, format)
    return reading.corpus


def _check_related(reading: Reading, path: str) -> None:
    corpus = reading.corpus
    if corpus.own_directions or corpus.is_sentences or not looks_unrelated(corpus):
        return
    if not reading.has_ids:
        names = some(dict.fromkeys(reading.decisions.layouts.values()))
        raise JaxcogError(
            f"{path}: many words of one row look unrelated, so a row seems to be a concept "
            "and no cognate set. Add --cognates detect to find the sets, or --cognates given "
            f"if they are cognates. If the layout is not {names}, name it with --layout."
        )
    warn(f"{path}: many words that share a cognate id look unrelated.")
