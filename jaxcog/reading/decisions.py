"""Record what a reader decided, dropped and corrected, for the user to check and overrule."""

from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.exceptions import some, warn


class Place(NamedTuple):
    file: Path
    line: int

    def __str__(self) -> str:
        return f"{self.file}, line {self.line}"


class Decisions:
    def __init__(self) -> None:
        self.sheets: dict[str, str] = {}  # for each workbook, the one that was read
        self.layouts: dict[str, str] = {}  # each file's
        self.columns: dict[str, dict[str, str]] = defaultdict(dict)  # each file's, with their roles
        self.lines: dict[str, dict[str, list[int]]] = {}  # each file's, by what became of them
        self.unread: list[str] = []  # what the data set holds that is about no one word
        self.choices: dict[str, str] = {}  # the value that each `auto` setting took
        self.changes: dict[str, list[Place]] = defaultdict(list)  # by kind

    def note(self, kind: str, place: Place) -> None:
        """Count one thing that was dropped or mended. `kind` reads well after a number."""
        self.changes[kind].append(place)

    def warn_of(self, kind: str, advice: str = "") -> None:
        """Warn of a kind of change, if there was any."""
        if places := self.changes.get(kind):
            numbers = (place.line for place in places if place.file == places[0].file)
            lines = some(dict.fromkeys(numbers), 3)
            warn(f"{places[0].file}, line {lines}: {len(places)} {kind}. {advice}".strip())

    def to_json(self) -> dict[str, Any]:
        changes = {
            kind: {
                "count": len(places),
                "lines": [f"{file.name}:{line}" for file, line in list(dict.fromkeys(places))[:5]],
            }
            for kind, places in self.changes.items()
        }
        found = {"sheets": self.sheets, "layouts": self.layouts, "columns": dict(self.columns)}
        lines = {
            file: {reason: {"count": len(own), "first": own[:5]} for reason, own in fates.items()}
            for file, fates in self.lines.items()
        }
        return found | {"lines": lines, "choices": self.choices, "changes": changes}
