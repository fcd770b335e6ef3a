"""Read and write the result tables, which are tab-separated and unquoted, with a header."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from jaxcog.files import atomic_write
from jaxcog.results import Epoch, Predicted, Score, with_columns
from jaxcog.runs import migrate
from jaxcog.runs.folder import reading

Record = TypeVar("Record", bound=tuple)


class HeldOut(NamedTuple):
    """`HeldOut` is a row of a seed's `split.tsv`. Forms are numbered as in the trained corpus."""

    split: str
    source: str
    target: str
    source_form: int
    target_form: int


TABLES: dict[str, Any] = {"scores.tsv": Score, "predictions.tsv": Predicted, "history.tsv": Epoch}


def lines(kind: Any, rows: Iterable[tuple]) -> Iterator[str]:
    yield "\t".join(kind._fields) + "\n"
    fields = ("%.4f" if of is float else "%s" for of in kind.__annotations__.values())
    template = "\t".join(fields) + "\n"
    for row in rows:
        yield template % row


def write_table(path: Path, kind: Any, rows: Iterable[tuple]) -> None:
    with atomic_write(path) as partial, partial.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(lines(kind, rows))


def read_table(path: Path, kind: type[Record], containing: str = "") -> Iterator[Record]:
    """Read rows by column name, as tables may gain columns. Skip lines not `containing` a text.

    A term of the loss that a table lacks is NaN.
    """
    with reading(path), path.open(encoding="utf-8", newline="\n") as file:
        header = migrate.columns(file.readline())
        lacking = [name for name in kind.__annotations__ if name.endswith("_loss")]
        header += lacking
        columns = [(header.index(name), of) for name, of in kind.__annotations__.items()]
        for line in file:
            if not line.endswith("\n"):
                raise ValueError("its last line is cut short")
            if containing in line:
                cells = line.rstrip("\r\n").split("\t") + ["nan"] * len(lacking)
                yield kind(*[of(cells[index]) for index, of in columns])


def check_table(path: Path, kind: Any, lines: int = 0) -> None:
    """Raise `Damaged` if a table lacks a column, a part of a line, or some of its `lines`."""
    with reading(path):
        text = path.read_text(encoding="utf-8")
        header = migrate.columns(text.partition("\n")[0])
        if not set(kind._fields) <= set(header):
            raise ValueError("its header is not jaxcog's")
        if not text.endswith("\n") or text.count("\t") != text.count("\n") * (len(header) - 1):
            raise ValueError("a line is cut short")
        if text.count("\n") < lines:
            raise ValueError("it has lost lines")


def widest(kind: Any, paths: Iterable[Path]) -> Any:
    """Return a kind of row with the columns that only some runs have, if these tables have them."""
    added = (name for path in paths for name in _header(path) if name not in kind._fields)
    names = (name for name in added if name in ("fold", "dev_accuracy") or name.endswith("_loss"))
    return with_columns(kind, *dict.fromkeys(names))


def _header(path: Path) -> tuple[str, ...]:
    with reading(path), path.open(encoding="utf-8") as file:
        return tuple(migrate.columns(file.readline()))


def join_tables(path: Path, kind: Any, parts: Sequence[Path]) -> None:
    if len(set(map(_header, parts))) > 1:
        kind = widest(kind, parts)
        return write_table(path, kind, (row for part in parts for row in read_table(part, kind)))
    with atomic_write(path) as partial, partial.open("wb") as joined:
        joined.write("\t".join(_header(parts[0])).encode() + b"\n")
        for part in parts:
            joined.write(part.read_bytes().partition(b"\n")[2])
