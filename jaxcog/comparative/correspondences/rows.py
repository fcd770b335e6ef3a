"""Declare the results of `correspondences`, and the reasons for a prediction."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, TypedDict

# A dict, since `from` cannot be the name of a field.
Correspondence = TypedDict(
    "Correspondence",
    {
        "source": str,
        "target": str,
        "from": str,
        "to": str,
        "context": str,
        "tendency": str,
        "count": int,
        "total": int,
        "share": float,
        "examples": list[str],
        "exceptions": list[str],
    },
)
Correspondence.__doc__ = """`Correspondence` is a rule `from > to / context`, as a dict.

It holds in `count` of the `total` places that fit its context and no earlier rule's. ∅ is no phone,
and # the word's edge. A `tendency` is a context that favours it, but could be chance. The first few
`examples` are given, and `exceptions`, which no rule explains.
"""
EVIDENCE = "These are the data's evidence for a prediction, and not the network's workings."


class Pattern(NamedTuple):
    """`Pattern` is a row of sounds that go together in all the languages."""

    sounds: dict[str, str]  # by language; one that attests none is left out
    times: int
    sets: list[str]
    support: dict[str, int]  # how many of those sets have a word in each language


class Etymology(NamedTuple):
    """`Etymology` is a form of the ancestor, with each language's reflexes of it."""

    set: str
    gloss: str
    form: str
    is_proposed: bool
    reflexes: dict[str, list[tuple[str, bool]]]  # each with whether it is regular


class Rules(list[Correspondence]):
    """`Rules` has a row for each correspondence from the `source` language to the `targets`.

    `patterns` has those of all languages at once, and `etymologies` the words, if they were asked
    for. `notes` says if the cognate sets were detected.
    """

    def __init__(self, rows: Iterable[Correspondence], source: str, targets: Sequence[str]) -> None:
        super().__init__(rows)
        self.source, self.targets = source, list(targets)
        self.patterns: list[Pattern] = []
        self.etymologies: list[Etymology] = []
        self.notes: list[str] = []


class Support(NamedTuple):
    """`Support` is the best evidence for one predicted phone. It is empty where there is none."""

    phone: str
    language: str
    rule: str
    times: int  # that the rule holds, in the `total` places where it could
    total: int
    example: str
    strength: float  # from 0 to 1, over all the cognates


class Reason(NamedTuple):
    """`Reason` is the data's evidence for a prediction, and not the network's workings."""

    aligned: dict[str, list[str]]  # the prediction and then its cognates, by language; ∅ is a gap
    phones: list[Support]
    least_sure: int  # its index in `phones`
    lost: tuple[Support, ...] = ()  # for the cognates' sounds that it regularly lacks

    def __str__(self) -> str:
        lines = [f"{name}: {' '.join(row)}" for name, row in self.aligned.items()]
        return "\n".join([*lines, *self.lines(), EVIDENCE])

    def to_dict(self) -> dict[str, Any]:
        phones, lost = ([support._asdict() for support in own] for own in (self.phones, self.lost))
        return self._asdict() | {"phones": phones, "lost": lost, "note": EVIDENCE}

    def lines(self) -> list[str]:
        """Return a line of plain words for each phone, and then for each lost sound."""
        labels = [
            s.phone + " (least sure)" * (i == self.least_sure) for i, s in enumerate(self.phones)
        ]
        return [
            f"{label}: "
            + (f"{language} {rule}, {times} of {total}, as in {example}" if rule else "no parallel")
            for label, (_, language, rule, times, total, example, _) in zip(
                labels + ["lost"] * len(self.lost), (*self.phones, *self.lost)
            )
        ]
