"""This module decides which files a report may replace: those that an earlier one wrote and nobody
has edited since.
"""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from jaxcog.exceptions import JaxcogError, some
from jaxcog.files import atomic_write, check_output

_STAMP = re.compile(rb"(?:<!--|%) Written by jaxcog: ([0-9a-f]{16})(?: -->)?\n")
# How the reports of the first release, which have no stamp, begin.
_UNSTAMPED_PAGE = re.compile(
    rb"<!doctype html>.{100,140}<title>Cognate prediction: [^<]*</title>\n<style>\n@font-face ",
    re.DOTALL,
)
_UNSTAMPED_TABLE = re.compile(
    rb"\\begin\{table\}\n\\centering\n\\caption\{.*\}\n\\begin\{tabular\}\{lr*\}\n\\toprule\n"
    rb"\{\}.*\n\\midrule\n(\{\}.*\n)*\\bottomrule\n\\end\{tabular\}\n\\end\{table\}\n?"
)


def write_stamped(path: Path, content: bytes) -> None:
    """Write a page, a LaTeX table or a PDF, and end it with a comment that has its checksum."""
    text = f"Written by jaxcog: {_checksum(content)}"
    stamp = f"% {text}\n" if path.suffix in (".tex", ".pdf") else f"<!-- {text} -->\n"
    with atomic_write(path) as partial:
        partial.write_bytes(content + stamp.encode())


def check_replaceable(paths: Iterable[Path], force: bool) -> None:
    """Raise unless each file is new or a report's own, or `force` allows any."""
    paths = list(paths)
    for path in paths:
        check_output(path, force=True)
    if foreign := [path for path in paths if not force and path.exists() and not _is_own(path)]:
        raise JaxcogError(
            f"{some(foreign)}: not written by jaxcog, or edited since. Choose another name, or add "
            "--force to replace what is there."
        )


def _is_own(path: Path) -> bool:
    content = path.read_bytes()
    if stamp := _STAMP.search(content):
        return stamp[1].decode() == _checksum(_STAMP.sub(b"", content))
    if path.suffix == ".pdf":
        table = path.with_name("scores.tex")
        is_beside = table.is_file() and _UNSTAMPED_TABLE.fullmatch(table.read_bytes())
        return bool(is_beside) and b"/Creator (Matplotlib" in content
    return bool(_UNSTAMPED_PAGE.match(content) or _UNSTAMPED_TABLE.fullmatch(content))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
