"""Declare the results of `laws`."""

from collections.abc import Iterable
from typing import NamedTuple


class SoundLaw(NamedTuple):
    """`SoundLaw` is one of an ordered list of laws.

    It `mends` the words that would end further from their reflexes without it, and `spoils` those
    that would end nearer. A few of each are given, as they are before and after it and in the end.
    `recurs` is the share of the resampled word lists that gave a like law. `precedes` is the number
    of the first later law that it must come before, if there is one.
    """

    number: int
    law: str
    mends: int
    spoils: int
    examples: list[str]
    counterexamples: list[str]
    recurs: float | None = None
    precedes: int | None = None


class Derivation(NamedTuple):
    """`Derivation` follows a word through the laws. Each step has a law's number and its result."""

    word: str
    gloss: str
    steps: list[tuple[int, str]]
    derived: str
    attested: str  # empty for a word that the data lacks


class Laws(list[SoundLaw]):
    """`Laws` has a row for each law from the `source` language to the `target`, in their order.

    `unexplained` has the words that do not come out right, and `derivations` those that were asked
    for. `right` counts the right words and all words, in each part of the data. `notes` says what
    the laws rest on, where that is not the linguist's own work. `resamples` counts the resampled
    word lists that were searched too.
    """

    def __init__(self, rows: Iterable[SoundLaw], source: str, target: str) -> None:
        super().__init__(rows)
        self.source, self.target = source, target
        self.unexplained: list[Derivation] = []
        self.derivations: list[Derivation] = []
        self.right: dict[str, tuple[int, int]] = {}
        self.notes: list[str] = []
        self.resamples = 0
