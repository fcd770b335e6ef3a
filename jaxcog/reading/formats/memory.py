"""A table or some lines in memory stand in for a file, and so are read by the same rules."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxcog.exceptions import JaxcogError

# A path, a pandas DataFrame, a list of dicts or of named tuples, or a dict of columns.
Table = str | os.PathLike | Iterable[Any]

if TYPE_CHECKING:
    _Path = Path
else:
    _Path = type(Path())  # before Python 3.12, only the system's own kind can be subclassed


class InMemory(_Path):
    """`InMemory` is a name for messages, with the rows that a file of that name would have."""

    rows: list[list[str]]

    def exists(self, **_: bool) -> bool:
        return True

    def is_file(self, **_: bool) -> bool:
        return True

    def is_dir(self, **_: bool) -> bool:
        return False


def as_path(given: Table, name: str = "data") -> Path:
    """Return a path as it is, and anything else as an `InMemory`. Its header is line 1."""
    if isinstance(given, str | os.PathLike):
        return given if isinstance(given, Path) else Path(given)
    path = InMemory(f"{name} in memory")
    path.rows = [list(map(_text, row)) for row in _rows(given, name)]
    return path


def _rows(given: Any, name: str) -> Iterable[Iterable[object]]:
    if hasattr(given, "itertuples"):
        frame = given.reset_index() if any(given.index.names) else given
        return [frame.columns, *frame.itertuples(index=False, name=None)]
    if isinstance(given, Mapping):
        if any(
            isinstance(column, str) or not hasattr(column, "__len__") for column in given.values()
        ):
            raise JaxcogError(f"A dict that is given as {name} needs a list for each column.")
        if len(set(map(len, given.values()))) > 1:
            raise JaxcogError(f"The columns of the {name} in memory differ in length.")
        return [given.keys(), *zip(*given.values())]
    rows = list(given) if isinstance(given, Iterable) else [given]
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in rows]
    if all(isinstance(row, Mapping) for row in rows):
        header = dict.fromkeys(key for row in rows for key in row)
        return [header, *([row.get(key) for key in header] for row in rows)]
    if all(isinstance(row, str) for row in rows):
        return [[line] for line in rows]
    if all(isinstance(row, list | tuple) for row in rows):
        return rows
    raise JaxcogError(
        f"Give the {name} as a path, a DataFrame or a list of dicts, not as {given!r:.60}."
    )


def _text(value: Any) -> str:
    """Write a value as it would stand in a cell. A list is a word's phones."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple):
        return " ".join(map(_text, value))
    if isinstance(value, float) and value.is_integer():  # as pandas holds ids beside a gap
        return str(int(value))
    text = str(value)
    return "" if text in ("None", "nan", "<NA>", "NaT") else text
