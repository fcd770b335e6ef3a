"""Let a report replace only the files that an earlier one wrote, and that nobody has edited."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from jaxcog.exceptions import JaxcogError, some
from jaxcog.files import atomic_write, check_output

_STAMP = re.compile(rb"(?:<!--|%) Written by jaxcog: ([0-9a-f]{16})(?: -->)?\n")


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
    stamp = _STAMP.search(content)
    return stamp is not None and stamp[1].decode() == _checksum(_STAMP.sub(b"", content))


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
