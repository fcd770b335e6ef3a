"""From any path that `DATA` may be to a `Corpus`."""

import re
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data import cognacy
from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import PART_NAMES, Draft
from jaxcog.data.formats import cldf, pairs, sentences, table, wordlist
from jaxcog.data.formats.sheet import WORKBOOKS, read_sheet
from jaxcog.errors import JaxcogError, some, unknown, warn

ROMANCE9 = Path(__file__).parent / "romance9"
_SHEETS = (".tsv", ".csv", ".txt", ".qlc", *WORKBOOKS)


def read_corpus(data: str | Path | None, config: Config) -> Corpus:
    """The languages that the config asks for, and the ancestor if the data has it."""
    path = ROMANCE9 if data is None else Path(data)
    if not path.exists():
        raise JaxcogError(f"{path}: no such file or folder.")
    if path.is_dir() and not pairs.find(path) and (texts := sentences.find(path)):
        named = [name.strip() for text in config.directions for name in text.split(">")]
        return sentences.read(path, texts, config.languages or named, config.test_set)
    if config.pieces or config.images or config.test_set:
        raise JaxcogError(
            f"These settings are for sentences, and {path} is no folder of files such as train.en."
        )
    draft = read_draft(path, config)
    if config.languages and not set(config.languages) <= set(draft.languages):
        everything = read_draft(path, config.replace(languages=())).languages
        for language in config.languages:
            if language not in everything:
                raise JaxcogError(f"{path}: {unknown('language', language, everything)}")
    corpus = draft.finish(config.phonetize, config.voices)
    if config.cognates == "detect":
        return cognacy.detect(corpus)
    if cognacy.looks_unrelated(corpus):
        warn(
            f"{path}: many words that are given as cognates look unrelated. If each row is a "
            "concept, not a cognate set, add --cognates detect."
        )
    return corpus


def read_draft(path: Path, config: Config) -> Draft:
    draft = Draft(path)
    keep = config.languages and (*config.languages, config.ancestor)
    needs_ids = config.cognates == "given"
    if metadata := _cldf_metadata(path):
        cldf.read(metadata, draft, keep, needs_ids)
    elif path.is_dir() and (found := pairs.find(path, spelling=config.phonetize)):
        pairs.read(found, draft, keep)
    else:
        for file, part in (_sheets_in(path, config) if path.is_dir() else {path: ""}).items():
            sheet = read_sheet(file)
            if wordlist.is_wordlist(sheet):
                wordlist.read(sheet, draft, keep, needs_ids, part)
            else:
                table.read(sheet, draft, config.languages, config.ancestor, part)
    return draft


def _cldf_metadata(path: Path) -> Path | None:
    if path.suffix.lower() == ".json":
        return path
    if path.is_file() and path.name != "forms.csv":
        return None
    found = cldf.find(path if path.is_dir() else path.parent)
    if found and found.suffix == ".csv" and "Language_ID" not in read_sheet(found).header.cells:
        return None  # a table that happens to have CLDF's file name
    return found


def _sheets_in(folder: Path, config: Config) -> dict[Path, str]:
    """The files to read, each with its part of a split."""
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
    parts = {file: PART_NAMES[min(own)] for file, own in words.items() if len(own) == 1}
    if "train" in parts.values() and len(parts) > 1:
        return parts
    if len(files) == 1:
        return {files[0]: ""}
    raise JaxcogError(
        f"{folder}: found no pair files (es_it.es), CLDF metadata, or train and test tables."
        + (f" Name one file: {some(names)}." if files else "")
    )
