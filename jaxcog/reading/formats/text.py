"""Read text files."""

import gzip
import re
import zlib
from collections.abc import Iterator, Sequence
from io import BufferedReader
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
    try:
        check_size(path, path.stat().st_size)
        with (gzip.open if path.suffix == ".gz" else open)(path, "rb") as file:
            content = file.read(limits.FILE_BYTES + 2**20)
    except (OSError, EOFError, zlib.error) as error:
        raise JaxcogError(f"{path}: {getattr(error, 'strerror', None) or error}.") from None
    return _text_of(content, path)


def _text_of(content: bytes, path: Path, first_line: int = 1) -> str:
    advice = "Save it as UTF-8: in Excel choose 'CSV UTF-8', or save it as .xlsx."
    check_size(path, len(content))
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + first_line
        raise JaxcogError(f"{path}, line {line}: this file is not UTF-8. {advice}") from None
    if "\0" in text:
        raise JaxcogError(f"{path}: this file is not UTF-8 text. {advice}")
    return re.sub("\r{1,2}\n", "\n", text) if "\n" in text else text.replace("\r", "\n")


def read_lines(path: Path) -> list[str]:
    text = read_text(path)
    return text.removesuffix("\n").split("\n") if text else []


def arriving_lines(stream: BufferedReader) -> Iterator[list[str]]:
    """Yield all the lines that a pipe has so far, again and again, or a file's in large batches."""
    line = 1
    while content := stream.read1(2**20):
        content += b"" if content.endswith(b"\n") else stream.readline(limits.FILE_BYTES)
        lines = _text_of(content, Path("stdin"), line).removesuffix("\n").split("\n")
        line += len(lines)
        yield lines


def read_aligned(paths: Sequence[Path]) -> list[tuple[str, ...]]:
    """Return the clean lines of two files side by side."""
    sides = [[clean(line) for line in read_lines(path)] for path in paths]
    if any(line for side in sides for line in side[min(map(len, sides)) :]):
        raise JaxcogError(
            f"{paths[0]} has {len(sides[0])} lines, but {paths[1].name} has {len(sides[1])}. "
            "Each line of one must be the cognate of the same line of the other."
        )
    return list(zip(*sides))
