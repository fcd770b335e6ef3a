"""The run folder. What is written appears whole or not at all, so a job may die at any time."""

import contextlib
import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.errors import JaxcogError

FORMAT = 1
LOCK = ".lock"


@contextlib.contextmanager
def whole(path: Path) -> Iterator[Path]:
    """A path to write a file or folder at. It becomes `path` once it is complete."""
    partial = partial_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(partial)
    try:
        yield partial
        partial.replace(path)
    finally:
        _remove(partial)


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def write_text(path: Path, text: str) -> None:
    with whole(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, ensure_ascii=False, indent=1) + "\n")


def read_json(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise damaged(path, error) from None


def damaged(path: Path, error: Exception) -> JaxcogError:
    cause = error.strerror if isinstance(error, OSError) else str(error).partition("\n")[0][:200]
    return JaxcogError(
        f"{path} is missing or damaged ({cause}). Restore it from a copy, or train again."
    )


def is_empty(path: Path) -> bool:
    """Whether nothing is there but what a job leaves that died before it stored anything."""
    return not path.exists() or (
        path.is_dir() and all(p.name == LOCK or p.suffix == ".partial" for p in path.iterdir())
    )


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    """The system frees the lock when its process ends, however that happens."""
    path.mkdir(parents=True, exist_ok=True)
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


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def exists(self) -> bool:
        return (self.path / "run.json").is_file()

    def manifest(self) -> dict[str, Any]:
        if not self.exists():
            raise JaxcogError(f"{self.path} is not a run: it has no run.json.")
        manifest = read_json(self.path / "run.json")
        if not isinstance(manifest, dict) or not {"format_version", "config", "data"} <= set(
            manifest
        ):
            raise damaged(self.path / "run.json", ValueError("it is not jaxcog's"))
        if manifest["format_version"] != FORMAT:
            raise JaxcogError(
                f"{self.path} has format version {manifest['format_version']}, and this jaxcog "
                f"reads version {FORMAT}. Upgrade jaxcog."
            )
        return manifest

    def config(self) -> Config:
        return Config().replace(**self.manifest()["config"])

    def schedule_version(self) -> int:
        """Return the version of the order in which the run's seeds take their blocks."""
        return self.manifest().get("schedule_version", 1)

    def corpus(self) -> Corpus:
        path = self.path / "corpus.json"
        try:
            return Corpus.from_json(path.read_text(encoding="utf-8"))
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise damaged(path, error) from None

    def start(self, config: Config, corpus: Corpus, name: str, schedule_version: int) -> None:
        """Create the run, or note that it has more seeds to train."""
        data = {
            "name": name,
            "fingerprint": corpus.fingerprint,
            "languages": corpus.languages,
            "notation": corpus.notation,
        }
        new = {"format_version": FORMAT, "schedule_version": schedule_version, "data": data}
        before = self.manifest() if self.exists() else new
        write_json(self.path / "run.json", before | {"config": config.to_dict(), "finished": False})
        if not (self.path / "corpus.json").exists():
            write_text(self.path / "corpus.json", corpus.to_json())

    def seed(self, seed: int) -> Path:
        """Where a seed lies once it is trained and scored."""
        return self.path / "seeds" / str(seed)
