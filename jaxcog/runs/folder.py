"""Read and write a run folder. A file appears whole or not at all, so a job may die at any time."""

import contextlib
import errno
import itertools
import json
import os
import re
import shutil
import zlib
from collections.abc import Iterable, Iterator
from gzip import BadGzipFile
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import JaxcogError
from jaxcog.files import write_text
from jaxcog.runs import migrate

LOCK = ".lock"
# What the system says of a file that is not there. Its other errors prove nothing of a file.
ABSENT = errno.ENOENT, errno.ENOTDIR, errno.EISDIR


class Damaged(JaxcogError):
    """A part of a run is missing, or cannot be read."""

    def __init__(self, path: Path, cause: str) -> None:
        super().__init__(path, cause)
        self.path, self.fault = path, f"{path} is missing or damaged ({cause})."

    def __str__(self) -> str:
        run = next(
            (folder for folder in self.path.parents if (folder / "run.json").is_file()), None
        )
        if self.path.parent.name == "probes":
            return f"{self.fault} Remove it, or run that probe again."
        if run is None or self.path.name == "run.json":
            return f"{self.fault} Restore it from a copy, or train again."
        data = " DATA" if self.path.name == "corpus.json" else ""
        return f"{self.fault} To make it again: jaxcog train{data} --out {run} --resume"


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Raise `Damaged` for a part of a run that is absent, or whose contents make no sense."""
    faults = OSError, ValueError, LookupError, TypeError, EOFError, RuntimeError
    try:
        yield
    except (*faults, BadZipFile, zlib.error) as error:
        if (refusal := system_error_in(error)) and refusal.errno not in ABSENT:
            raise JaxcogError(
                f"Could not read {path}: {refusal.strerror}. It is left as it is, so try again."
            ) from None
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0][:200]
        raise Damaged(path, cause if path.exists() else "it is not there") from None


def system_error_in(error: BaseException) -> OSError | None:
    """Return the system's error behind a library's. TensorStore gives only its text."""
    if isinstance(error, OSError) and not isinstance(error, BadGzipFile | FileNotFoundError):
        return OSError(error.errno, error.strerror or str(error))
    for code in errno.errorcode:
        if re.search(rf"(?<![\w/]){re.escape(os.strerror(code))}(?![\w/])", str(error)):
            return OSError(code, os.strerror(code))
    return system_error_in(cause) if (cause := error.__cause__ or error.__context__) else None


def set_aside(path: Path, run: Path, name: str) -> str:
    """Move a damaged part of a run out of the way, and return a sentence that says where to."""
    if not path.exists():
        return ""
    places = (run / "damaged" / f"{name}-{number}" for number in itertools.count(1))
    place = next(place for place in places if not place.exists())
    place.parent.mkdir(exist_ok=True)
    shutil.move(path, place)
    return f" What was left of it is in {place}."


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path, *keys: str) -> Any:
    """Return a stored file's content, which must have the given keys."""
    with reading(path):
        content = json.loads(path.read_text(encoding="utf-8"))
        if missing := [key for key in keys if key not in content]:
            raise ValueError(f"it lacks {missing[0]}")
    return content


def is_empty(path: Path) -> bool:
    """Tell whether nothing is there but what a job leaves that died before it stored anything."""
    return not path.exists() or (
        path.is_dir() and all(p.name == LOCK or p.suffix == ".partial" for p in path.iterdir())
    )


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keep other jobs out of a folder.

    The system frees the lock when its process ends, however that happens.
    """
    path.mkdir(parents=True, exist_ok=True)
    import filelock  # slow to import, and only a job that writes needs it

    lock = filelock.FileLock(path / LOCK, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise JaxcogError(
            f"Another job is writing to {path}. Wait for it, or choose another folder."
        ) from None
    try:
        yield
    finally:
        lock.release()


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise JaxcogError(f"{self.path} is not a run: it has no run.json.")
        stored = read_json(self.path / "run.json", "format_version", "config", "data")
        return migrate.manifest(stored, self.path)

    def config(self) -> Config:
        return Config().replace(**self.manifest()["config"])

    def has_finished(self, seeds: Iterable[int]) -> bool:
        is_finished = self.exists() and self.manifest()["finished"]
        return is_finished and set(seeds) <= set(self.config().seeds)

    def corpus(self) -> Corpus:
        with reading(path := self.path / "corpus.json"):
            return Corpus.from_json(path.read_text(encoding="utf-8"))

    def has_corpus(self) -> bool:
        with contextlib.suppress(Damaged):
            return bool(self.corpus())
        return False

    def start(self, config: Config, corpus: Corpus, name: str, **notes: Any) -> None:
        """Create the run, or note that it has more seeds to train. `notes` go into `run.json`."""
        data = {
            "name": name,
            "fingerprint": corpus.fingerprint,
            "languages": corpus.languages,
            "notation": corpus.notation,
        }
        new = {"format_version": migrate.FORMAT, "data": data} | notes
        before = self.manifest() if self.exists() else new
        write_json(self.path / "run.json", before | {"config": config.to_dict(), "finished": False})
        if not self.has_corpus():
            write_text(self.path / "corpus.json", corpus.to_json())

    def seed(self, seed: int) -> Path:
        """Return where a seed lies once it is trained and scored."""
        return self.path / "seeds" / str(seed)


def read_record(seed: Path) -> dict[str, Any]:
    """Return what a stored seed says of its own training."""
    stored = read_json(seed / "seed.json", "timing", "diverged", "device", "versions")
    return migrate.seed_record(stored)


def fold_in(seed: Path, folds: int, fold: int) -> Path:
    """Return where a seed's folder has a fold's models and split. Without folds, that is itself."""
    return seed / "folds" / str(fold) if folds else seed
