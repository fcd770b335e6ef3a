"""Read anything that `DATA` may be into a `Corpus`."""

import contextlib
import gc
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import PHONETIZED, SEGMENTED, Corpus
from jaxcog.data.names import one_of, spelt_as_in
from jaxcog.data.selection import with_ancestor
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading.account import account_for
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.draft import PART_NAMES, Draft, Reading, bare_records
from jaxcog.reading.formats import cldf, pairs, table, wordlist
from jaxcog.reading.formats.memory import InMemory, Table, as_path
from jaxcog.reading.formats.sheet import WORKBOOKS, grid_readers, read_sheet
from jaxcog.reading.layouts import lexicons
from jaxcog.reading.layouts.choosing import Layout, pairs_in
from jaxcog.reading.layouts.sheets import read_layout

ROMANCE9 = Path(__file__).parents[1] / "data" / "romance9"
ROMANCE9_ANCESTOR = "la"
_SHEETS = (".tsv", ".csv", ".txt", ".qlc", *WORKBOOKS)
Data = Table | Corpus | None  # None is romance9


def data_name(data: Data) -> str:
    """Return what a run calls its data."""
    if isinstance(data, InMemory) or not isinstance(data, str | os.PathLike):
        return "romance9" if data is None else "data"
    return Path(data).resolve().stem


def described(data: Data) -> str:
    """Return what a message calls some data."""
    if isinstance(data, str | os.PathLike):
        return str(data)
    return "romance9" if data is None else "data in memory"


def read_as_given(data: Data, config: Config, layout: Layout | None = None) -> Reading:
    """Return the languages that the config asks for and the ancestor, in the data's own sets."""
    if isinstance(data, Corpus):
        return _chosen_from(data, with_ancestor(config, data.ancestor))
    path = ROMANCE9 if data is None else as_path(data)
    ancestor = ROMANCE9_ANCESTOR if path.resolve().is_relative_to(ROMANCE9.resolve()) else ""
    reading = _read_path(path, with_ancestor(config, ancestor), layout)
    return reading._replace(corpus=replace(reading.corpus, ancestor=ancestor), name=data_name(data))


def files_of(data: Data) -> list[Path]:
    """Return the files that some data may be read from, which no command may write over."""
    if not isinstance(data, str | os.PathLike) or isinstance(data, InMemory):
        return [] if data is not None else files_of(ROMANCE9)
    path = Path(data)
    if path.is_dir():
        return [*path.glob("*"), *path.glob("cldf/*")]
    if path.suffix.lower() == ".json" or path.name == "forms.csv":  # CLDF's tables lie beside it
        return [file for file in path.parent.glob("*") if file.suffix in (".json", ".csv", ".zip")]
    return [path]


def _read_path(path: Path, config: Config, layout: Layout | None) -> Reading:
    if not path.exists():
        raise JaxcogError(f"{path}: no such file or folder.")
    has_pairs = path.is_dir() and (
        pairs.find(path) or (not config.pieces and lexicons.aligned_grids(path))
    )
    for task in () if has_pairs else TASKS.values():
        if corpus := task.read(path, config):
            return Reading(corpus, Decisions())
    if config.pieces or config.images or config.test_set:
        raise JaxcogError(
            f"These settings are for sentences, and {path} is no folder of files such as train.en."
        )
    with _without_garbage_collection():
        draft, layouts = _draft(path, config, layout)
        reading, with_forms = draft.finish(), defaultdict(set)
        for _, entry in (*reading.records, *reading.proposed):
            with_forms[entry.word.place.file].add(entry.word.place.line)
        for own in layouts:
            account_for(own, with_forms[own.sheet.path], reading.decisions, not config.languages)
    return reading._replace(has_ids=draft.has_ids)


def _chosen_from(corpus: Corpus, config: Config) -> Reading:
    """Apply the settings that still bear on a corpus, whose cells have been read."""
    if config.phonetize and PHONETIZED not in corpus.notation.values():
        raise JaxcogError("A Corpus holds phones already. Give phonetize=True to read_corpus.")
    if config.languages:
        ancestor = {spelt_as_in(corpus.languages, config.ancestor)} & set(corpus.languages)
        corpus = corpus.keep([*(one_of(corpus.languages, n) for n in config.languages), *ancestor])
    if not corpus.notation:
        corpus = replace(corpus, notation=dict.fromkeys(corpus.languages, SEGMENTED))
    return Reading(corpus, Decisions(), bare_records(corpus.forms))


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


def _draft(path: Path, config: Config, parsed: Layout | None) -> tuple[Draft, list[Layout]]:
    draft, layouts = Draft(path, config), []
    if metadata := _cldf_metadata(path):
        cldf.read(metadata, draft)
    elif path.is_dir() and (found := pairs.find(path, spelling=config.phonetize)):
        pairs.read(found, draft)
    else:
        layouts = _layouts(path, config, parsed)
        for (name, sheet, columns, _), part in layouts:
            columns.record(sheet, draft.decisions)
            draft.decisions.layouts[sheet.path.name] = name
            draft.has_ids &= columns.has_ids
            (wordlist if columns.is_wordlist or name == "wordlist" else table).read(
                sheet, columns, draft, part
            )
    if config.sheet and not draft.decisions.sheets:
        raise JaxcogError(f"{path} is no workbook, so it has no sheets. Leave out --sheet.")
    if config.layout != "auto" and not draft.decisions.layouts:
        raise JaxcogError(f"{path} is no sheet, so it has no layout. Leave out --layout.")
    return draft, [layout for layout, _ in layouts]


def _layouts(path: Path, config: Config, parsed: Layout | None) -> list[tuple[Layout, str]]:
    """Return each file's layout and its part. A task's training file brings its dev and test."""
    if path.is_dir() and (grids := lexicons.aligned_grids(path)):
        return [(pairs_in(grid), part) for grid, part in grids]
    files = _sheets_in(path, config) if path.is_dir() else {path: ""}
    found = [(parsed or read_layout(file, config), part) for file, part in files.items()]
    if not (first := found[0][0]).is_headerless:
        return found
    if len(set(files.values())) < len(files):
        trains = some(file.name for file, part in files.items() if part == "train")
        raise JaxcogError(f"{path} holds several tasks. Name one training file: {trains}.")
    if path.is_dir() or lexicons.part_in(path) != "train":
        return found
    config, width, others = config.replace(layout=first.name), len(first.sheet.places), []
    for file, part in lexicons.siblings(path).items():
        if all(len(row.cells) == width - 1 for row in grid_readers(file)[""]().rows):
            warn(f"{file} has no answers, so it is set aside. `predict --input` takes it.")
        else:
            others.append((read_layout(file, config), part))
    return [(first, "train" if others else ""), *others]


def _cldf_metadata(path: Path) -> Path | None:
    if path.suffix.lower() == ".json":
        return path
    if path.is_file() and path.name != "forms.csv":
        return None
    found = cldf.find(path if path.is_dir() else path.parent)
    is_bare = found and found.suffix == ".csv"
    if found and is_bare and None in map(read_sheet(found).find, ("id", "languageid")):
        return None  # a table that happens to have CLDF's file name
    return found


def _sheets_in(folder: Path, config: Config) -> dict[Path, str]:
    """Return the files to read, each with its part of a split."""
    visible = (file for file in sorted(folder.iterdir()) if file.name[0] not in ".~")
    files = [file for file in visible if file.suffix.lower() in _SHEETS]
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
