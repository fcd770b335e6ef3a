"""Choose which of a file's sheets holds the data."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from jaxcog.data.phones import segmented_votes
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading.cells import is_gap
from jaxcog.reading.formats.columns import columns_of
from jaxcog.reading.formats.sheet import MARK, NoTable, Sheet, address, sheet_readers


def data_sheet(path: Path, title: str = "", with_predictions: bool = False) -> Sheet:
    """Return the sheet with that title, or else the only one that could be cognate data."""
    sheet = _chosen(path, sheet_readers(path, title, with_predictions))
    if cells := [address(*cell) for cell in sheet.predicted]:
        warn(
            f"{path}: {len(cells)} cells hold predictions, and are read as ?: {some(cells, 3)}. To "
            f"confirm one, delete {'its comment' if sheet.title else MARK}."
        )
    return sheet


def _chosen(path: Path, readers: Mapping[str, Callable[[], Sheet]]) -> Sheet:
    if len(readers) == 1:
        return next(iter(readers.values()))()
    found, rivals = [], []
    for name, read in readers.items():
        try:
            sheet = read()
        except NoTable:
            continue
        except JaxcogError:  # it may be the data, with a fault that the user should hear of
            rivals.append(name)
            continue
        if _could_be_data(sheet):
            found.append(sheet)
    if len(found) == 1 and not rivals:
        return found[0]
    names = [*(sheet.title for sheet in found), *rivals] or list(readers)
    if len(names) == 1:
        return readers[names[0]]()
    raise JaxcogError(
        f"{path} has several sheets that could be the data: {', '.join(map(repr, names))}. "
        "Choose one with --sheet NAME, or for fill's --train with --train-sheet NAME."
    )


def _could_be_data(sheet: Sheet) -> bool:
    """Tell whether a sheet is a wordlist, or has two columns of words that are not prose."""
    with warnings.catch_warnings(action="ignore"):
        columns = columns_of(sheet)
    if columns.is_wordlist:
        return not {"tokens", "form"}.isdisjoint(columns.roles.values())
    languages = [index for index, role in columns.roles.items() if role == "language"]
    return sum(not _is_prose(sheet.column(index)) for index in languages) > 1


def _is_prose(cells: list[str]) -> bool:
    cells = [cell for cell in cells if not is_gap(cell)]
    is_long = sum(len(cell.split()) > 2 for cell in cells) > len(cells) / 2
    return is_long and segmented_votes(cells) <= 0
