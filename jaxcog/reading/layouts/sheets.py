"""Choose which of a file's sheets holds the data."""

import warnings
from collections.abc import Callable, Mapping
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.phones import segmented_votes
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading.cells import is_gap
from jaxcog.reading.formats.sheet import MARK, Grid, NoTable, address, grid_readers
from jaxcog.reading.layouts.choosing import Layout, layout_of


def read_layout(path: Path, config: Config, with_predictions: bool = False) -> Layout:
    """Read the sheet that the config names, or else the only one that could be cognate data."""
    readers = grid_readers(path, config.sheet, with_predictions)
    layout = layout_of(_chosen(path, readers, config), config)
    if cells := [address(*cell) for cell in layout.sheet.predicted]:
        warn(
            f"{path}: {len(cells)} cells hold predictions, and are read as ?: {some(cells, 3)}. To "
            f"confirm one, delete {'its comment' if layout.sheet.title else MARK}."
        )
    return layout


def _chosen(path: Path, readers: Mapping[str, Callable[[], Grid]], config: Config) -> Grid:
    names = list(readers)
    if len(names) > 1:
        names = [name for name in names if _could_be_data(readers[name], config)] or names
    if len(names) == 1:
        return readers[names[0]]()
    raise JaxcogError(
        f"{path} has several sheets that could be the data: {', '.join(map(repr, names))}. "
        "Choose one with --sheet NAME, or for fill's --train with --train-sheet NAME."
    )


def _could_be_data(read: Callable[[], Grid], config: Config) -> bool:
    """Tell whether a sheet is a wordlist, or has two columns of words that are not prose."""
    try:
        with warnings.catch_warnings(action="ignore"):
            _, sheet, columns, _ = layout_of(read(), Config(layout=config.layout))
    except JaxcogError as error:  # it may be the data, with a fault that the user should hear of
        return not isinstance(error, NoTable)
    if columns.is_wordlist:
        return not {"tokens", "form"}.isdisjoint(columns.roles.values())
    languages = [index for index, role in columns.roles.items() if role == "language"]
    return sum(not _is_prose(sheet.column(index)) for index in languages) > 1


def _is_prose(cells: list[str]) -> bool:
    cells = [cell for cell in cells if not is_gap(cell)]
    is_long = sum(len(cell.split()) > 2 for cell in cells) > len(cells) / 2
    return is_long and segmented_votes(cells) <= 0
