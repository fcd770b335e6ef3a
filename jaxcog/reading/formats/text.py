"""Read text files."""

import gzip
import re
import zlib
from collections.abc import Sequence
from pathlib import Path

from jaxcog.data import limits
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.memory import InMemory


def check_size(path: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise JaxcogError(
            f"{path}: {-(-size // 10**6)} MB, but the limit is {limits.FILE_BYTES // 10**6} MB."
        )


def read_text(path: Path) -> str:
    """Return the file's text. A stray carriage return among newlines stays, and ends no line."""
    if isinstance(path, InMemory):
        return "".join("\t".join(row).rstrip("\r\n").replace("\n", " ") + "\n" for row in path.rows)
    advice = "Save it as UTF-8: in Excel choose 'CSV UTF-8', or save it as .xlsx."
    try:
        check_size(path, path.stat().st_size)
        opener = gzip.open if path.suffix == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            text = file.read(limits.FILE_BYTES + 2**20)
        check_size(path, len(text))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise JaxcogError(f"{path}, line {line}: this file is not UTF-8. {advice}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise JaxcogError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    if "\0" in text:
        raise JaxcogError(f"{path}: this file is not UTF-8 text. {advice}")
    return re.sub("\r{1,2}\n", "\n", text) if "\n" in text else text.replace("\r", "\n")


def read_lines(path: Path) -> list[str]:
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def read_aligned(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """Return the clean lines of two files side by side."""
    sides = [[clean(line) for line in read_lines(path)] for path in paths]
    if any(line for side in sides for line in side[min(map(len, sides)) :]):
        raise JaxcogError(
            f"{paths[0]} has {len(sides[0])} lines, but {paths[1].name} has {len(sides[1])}. "
            "Each line of one must be the cognate of the same line of the other."
        )
    return list(zip(*sides))
