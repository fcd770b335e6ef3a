"""Read anything that `DATA` may be into a `Corpus`."""

import contextlib
import gc
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data import cognacy
from jaxcog.data.corpus import Corpus
from jaxcog.data.decisions import Decisions
from jaxcog.data.draft import PART_NAMES, Draft, Reading, Record, bare_records
from jaxcog.data.formats import cldf, pairs, table, wordlist
from jaxcog.data.formats.columns import columns_of
from jaxcog.data.formats.memory import InMemory, Table, as_path
from jaxcog.data.formats.sheet import WORKBOOKS, read_sheet
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.data.phones import PHONETIZED, SEGMENTED
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, some, warn

ROMANCE9 = Path(__file__).parent / "romance9"
_SHEETS = (".tsv", ".csv", ".txt", ".qlc", *WORKBOOKS)
Data = Table | Corpus | None  # None is romance9


def data_name(data: Data) -> str:
    """Return what a run calls its data."""
    if isinstance(data, InMemory) or not isinstance(data, str | os.PathLike):
        return "romance9" if data is None else "data"
    return Path(data).resolve().stem


def described(data: Data) -> str:
    """Return what a message calls some data."""
    return (
        str(data)
        if isinstance(data, str | os.PathLike)
        else data_name(data) + " in memory" * (data is not None)
    )


def read_corpus(data: Data, config: Config) -> Corpus:
    """Return the languages that the config asks for, and the ancestor if the data has it."""
    return read_data(data, config).corpus


def read_data(data: Data, config: Config) -> Reading:
    """Return the corpus, with what was decided in reading it and what else the file holds."""
    if isinstance(data, Corpus):
        return _chosen_from(data, config)
    path = ROMANCE9 if data is None else as_path(data)
    if not path.exists():
        raise JaxcogError(f"{path}: no such file or folder.")
    for task in () if path.is_dir() and pairs.find(path) else TASKS.values():
        if corpus := task.read(path, config):
            return Reading(corpus, Decisions())
    if config.pieces or config.images or config.test_set:
        raise JaxcogError(
            f"These settings are for sentences, and {path} is no folder of files such as train.en."
        )
    with _without_garbage_collection():
        reading = _draft(path, config).finish()
    if config.cognates == "detect":
        return _with_detected_sets(reading)
    if cognacy.looks_unrelated(reading.corpus):
        warn(
            f"{path}: many words that are given as cognates look unrelated. If each row is a "
            "concept, not a cognate set, add --cognates detect."
        )
    return reading


def _chosen_from(corpus: Corpus, config: Config) -> Reading:
    """Apply the settings that still bear on a corpus, whose cells have been read."""
    if config.phonetize and PHONETIZED not in corpus.notation.values():
        raise JaxcogError("A Corpus holds phones already. Give phonetize=True to read_corpus.")
    if config.languages:
        ancestor = {spelt_as_in(corpus.languages, config.ancestor)} & set(corpus.languages)
        corpus = corpus.keep([*(one_of(corpus.languages, n) for n in config.languages), *ancestor])
    if not corpus.notation:
        corpus = replace(corpus, notation=dict.fromkeys(corpus.languages, SEGMENTED))
    reading = Reading(corpus, Decisions(), bare_records(corpus))
    return _with_detected_sets(reading) if config.cognates == "detect" else reading


@contextlib.contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Reading makes millions of tuples and no cycles, and each collection would visit them all."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


def _draft(path: Path, config: Config) -> Draft:
    draft = Draft(path, config)
    if metadata := _cldf_metadata(path):
        cldf.read(metadata, draft)
    elif path.is_dir() and (found := pairs.find(path, spelling=config.phonetize)):
        pairs.read(found, draft)
    else:
        for file, part in (_sheets_in(path, config) if path.is_dir() else {path: ""}).items():
            sheet = table.with_header(read_sheet(file, config.sheet), config.languages)
            columns = columns_of(sheet, config)
            columns.record(sheet, draft.decisions)
            (wordlist if columns.is_wordlist else table).read(sheet, columns, draft, part)
    if config.sheet and not draft.decisions.sheets:
        warn(f"{path} is no workbook, so --sheet has no effect.")
    return draft


def _with_detected_sets(reading: Reading) -> Reading:
    loans = {form.set for form, entry in reading.records if entry.loan is not None}
    corpus = cognacy.detect(reading.corpus, loans)
    new = {old[:3]: detected for old, detected in zip(reading.corpus.forms, corpus.forms)}
    records = [
        Record(
            form._replace(set=new[form[:3]].set, gloss=form.gloss or form.set),
            entry._replace(is_alone=entry.loan is not None),
        )
        for form, entry in reading.records
    ]
    return Reading(corpus, reading.decisions, records)


def _cldf_metadata(path: Path) -> Path | None:
    if path.suffix.lower() == ".json":
        return path
    if path.is_file() and path.name != "forms.csv":
        return None
    found = cldf.find(path if path.is_dir() else path.parent)
    if (
        found
        and found.suffix == ".csv"
        and None in map(read_sheet(found).find, ("id", "languageid"))
    ):
        return None  # a table that happens to have CLDF's file name
    return found


def _sheets_in(folder: Path, config: Config) -> dict[Path, str]:
    """Return the files to read, each with its part of a split."""
    files = [
        f for f in sorted(folder.iterdir()) if f.suffix.lower() in _SHEETS and f.name[0] not in ".~"
    ]
    names = {file.name: file for file in files}
    if "training-0.10.tsv" in names:
        warn(
            f"{folder} is a SIGTYP folder: reading training-0.10.tsv. Name another file to read "
            "that."
        )
        return {names["training-0.10.tsv"]: ""}
    if (name := "spelling.tsv" if config.phonetize else "cognates.tsv") in names:
        return {names[name]: ""}
    words = {file: PART_NAMES.keys() & re.split(r"[\W_]+", file.stem.lower()) for file in files}
    parts = {file: PART_NAMES[min(named)] for file, named in words.items() if len(named) == 1}
    if "train" in parts.values() and len(parts) > 1:
        return parts
    if len(files) == 1:
        return {files[0]: ""}
    raise JaxcogError(
        f"{folder}: found no pair files (es_it.es), CLDF metadata, or train and test tables."
        + (f" Name one file: {some(names)}." if files else "")
    )
