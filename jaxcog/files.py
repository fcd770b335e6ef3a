"""Write so that nothing is lost: a file appears whole or not at all, and is then on the disk."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

from jaxcog.exceptions import JaxcogError, some

_NO_DATA = ("", ".txt", ".md", ".pdf", ".bib", ".partial")


@contextlib.contextmanager
def atomic_write(path: Path) -> Iterator[Path]:
    """Give a path to write a file or folder at, which becomes `path` once it is complete.

    Where `path` is a folder that holds something, only the files of the same names are replaced.
    """
    path = path.resolve()
    partial, created = partial_of(path), [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(partial)
    try:
        yield partial
        for written in (*(partial.rglob("*") if partial.is_dir() else ()), partial):
            sync(written)
        if partial.is_dir() and path.is_dir() and any(path.iterdir()):
            _check_nothing_stale(path, partial)
            for written in partial.iterdir():
                _check_not_read_only(path / written.name)
            for written in list(partial.iterdir()):
                written.replace(path / written.name)
            sync(path)
        else:
            if path.exists():
                _check_not_read_only(path)
                shutil.copymode(path, partial)
            partial.replace(path)
        for written in (path, *created):
            sync(written.parent)
    except OSError as error:  # a failed write names no file, or else the partial one
        if error.errno and str(error.filename or partial).startswith(str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        _remove(partial)


def partial_of(path: Path) -> Path:
    return path.with_name(f".{path.name}.partial")


def sync(path: Path) -> None:
    """Wait until a file, or a folder's list of names, is on the disk."""
    if os.name == "nt" and path.is_dir():  # Windows cannot open a folder
        return
    descriptor = os.open(path, os.O_RDWR if os.name == "nt" else os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_text(path: Path, text: str) -> None:
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def check_writable(folder: Path) -> None:
    """Raise now, and not after long work, if nothing can be written in a folder. Create nothing."""
    existing = next(place for place in (folder, *folder.resolve().parents) if place.exists())
    try:
        with tempfile.TemporaryFile(dir=existing) as file:
            file.write(b"\0")
    except OSError as error:
        raise JaxcogError(
            f"Cannot write to {folder}: {error.strerror}. Choose another place."
        ) from None


def check_output(
    path: Path, force: bool, is_folder: bool = False, inputs: Iterable[Path] = ()
) -> None:
    """Raise unless a new file or folder can go at `path`. With `force`, one may be there.

    Not even `force` replaces a read-only file, or one of the command's `inputs`.
    """
    if path.exists() and path.is_dir() != is_folder:
        kind = "folder" if is_folder else "file"
        raise JaxcogError(f"{path} exists and is not a {kind}. Choose another name.")
    for source in inputs if path.exists() else ():
        if source.is_file() and path.samefile(source.parent if is_folder else source):
            raise JaxcogError(f"{path} holds your data, which would be lost. Choose another name.")
    if path.exists() and not force and not (is_folder and not any(path.iterdir())):
        action = "write into it" if is_folder else "replace it"
        raise JaxcogError(f"{path} exists. Choose another name, or add --force to {action}.")
    _check_not_read_only(path)
    check_writable(path.parent)


def _check_not_read_only(path: Path) -> None:
    """Raise for a file that its owner has protected. Renaming another over it would not ask."""
    if path.exists() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise JaxcogError(f"{path} is read-only. Choose another name, or make it writable.")


def _check_nothing_stale(folder: Path, new: Path) -> None:
    files = [file for file in folder.iterdir() if file.is_file() and file.suffix not in _NO_DATA]
    if stale := sorted(file.name for file in files if not (new / file.name).exists()):
        raise JaxcogError(
            f"{folder} holds files that could be read along with the new ones: {some(stale)}. "
            "Remove them, or choose another name."
        )


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)
