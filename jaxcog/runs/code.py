"""Keep a copy of the user's code in a run, and refuse to go on with other code."""

from collections.abc import Mapping
from pathlib import Path

from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write
from jaxcog.runs import migrate


def stored_code(run: Path) -> dict[str, Path]:
    """Return each file of the user's code that a run holds, by its name."""
    return {path.name: path for path in migrate.code_copies(run)}


def check_unedited(run: Path, code: Mapping[str, bytes]) -> None:
    """Raise unless each file that a run has a copy of is the same in `code`."""
    for name, copy in stored_code(run).items():
        if code.get(name) != copy.read_bytes():
            raise JaxcogError(
                f"Your code has changed since {run} began, and its seeds would not be alike. Put "
                f"back what {copy} holds, or train a new run."
            )


def store_code(run: Path, code: Mapping[str, bytes]) -> None:
    if code and not (run / "code").exists():
        with atomic_write(run / "code") as folder:
            folder.mkdir()
            for name, content in code.items():
                (folder / name).write_bytes(content)
