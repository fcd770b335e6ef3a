"""Declare the results of `fill`."""

import math
from pathlib import Path
from typing import NamedTuple

from jaxcog.comparative.correspondences.rows import Reason

ONE_WITNESS = "rests on one witness, whose word may be a loan, or new"


class FilledForm(NamedTuple):
    """`FilledForm` is a missing form's prediction. `confidence` is its chance of being right.

    That is NaN where too few words are held out to tell. For a wordlist, it includes `root_kept`:
    the chance that the variety uses this root for the concept at all.
    """

    gloss: str
    variety: str
    set: str
    prediction: str  # phones between spaces
    confidence: float
    alternatives: dict[str, float]  # each with its confidence
    source_forms: dict[str, str]  # by language
    cell: str  # such as D4; empty for a wordlist
    reason: Reason
    root_kept: float = math.nan
    caution: str = ""  # such as that a proto-form rests on one witness


class DoubtfulForm(NamedTuple):
    """`DoubtfulForm` is an attested form, ranked from the likeliest to be a mistake."""

    rank: int
    gloss: str
    variety: str
    set: str
    form: str
    expected: str
    surprise: float
    source_forms: dict[str, str]
    odd_phone: str  # such as "k for t", where t is expected
    cell: str


class Filled(list[FilledForm]):
    """`Filled` has a row for each of the `missing` forms that could be predicted.

    `table` is the table with its gaps filled and marked as predictions, as a dict for each row.
    `doubts` has the attested forms, if they were asked for. `files` are those that were written.
    """

    def __init__(self) -> None:
        self.missing = 0
        self.table: list[dict[str, str]] = []
        self.doubts: list[DoubtfulForm] = []
        self.files: list[Path] = []
