"""Read text files."""

import gzip
import re
import zlib
from pathlib import Path

from jaxcog.data import limits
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
