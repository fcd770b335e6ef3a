"""Read and write sound laws as linguists do: `k > s / _ [front vowel]`."""

import re
from collections.abc import Collection, Iterable
from typing import NamedTuple

from jaxcog.comparative.alignment import GAP
from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.laws.sounds import LETTERS, members_of, split_stress, unstressed, words_in
from jaxcog.data.phones import canonical, clean, regroup, segment
from jaxcog.exceptions import JaxcogError

SYLLABLE_END = "$"
_ITEM = re.compile(
    r"\((?:[^()]+)\)|(?:\{[^{}]*\}|\[[^][]*\]|[ˈˌ]?[VCNX])[*₀0]?|[#$]|[^][(){}\s#$VCNX]+|\S"
)
_NOTHING = (GAP, "Ø", "0", "")


class Law(NamedTuple):
    """`Law` has the items of each of its four parts. An item may be `(optional)`, or end in `*`."""

    target: tuple[str, ...]
    result: tuple[str, ...]
    left: tuple[str, ...] = ()
    right: tuple[str, ...] = ()

    def __str__(self) -> str:
        change = " > ".join(" ".join(side) or GAP for side in self[:2])
        return f"{change} / {' '.join([*self.left, '_', *self.right])}".removesuffix(" / _")


def bare(item: str) -> tuple[str, str]:
    """Return an item without its brackets or star, and how often it stands: `?`, `*` or once."""
    if item[0] == "(":
        return item[1:-1], "?"
    return (item[:-1], "*") if item[-1] == "*" and item[:-1] else (item, "")


def phones_named(items: Iterable[str]) -> set[str]:
    """Return the single phones that some items name, without their stress."""
    found = set()
    for item, _ in map(bare, items):
        if item[0] in "{[":
            found |= phones_named(members_of(item) if item[0] == "{" else words_in(item)[1])
        elif (name := split_stress(item)[1]) not in (*LETTERS, EDGE, SYLLABLE_END):
            found.add(name)
    return found


def parse_laws(lines: Iterable[str], inventory: Collection[str], source: object) -> list[Law]:
    """Read a law from each line. `inventory` tells `tʃ` from `t ʃ`, where no space does."""
    known, laws = {canonical(phone): phone for phone in unstressed(tuple(inventory))}, []
    for number, line in enumerate(lines, 1):
        text = re.sub(r"^\d+[.):]\s+", "", clean(line.partition("//")[0]))
        if text and not text.startswith("#"):
            try:
                laws.append(_law(text, known))
            except ValueError as error:
                raise JaxcogError(
                    f"{source}, line {number}: {error} The line is {text!r}."
                ) from None
    return laws


def _law(text: str, known: dict[str, str]) -> Law:
    change, has_context, context = re.split(r"(/)(?![^[]*\])|$", text, maxsplit=1)
    if len(sides := re.split(r"[-=]*>|→|＞", change)) != 2:
        raise ValueError("A law needs one arrow, as in k > s / _ i.")
    if len(around := re.split("_+", context if has_context else "_")) != 2:
        raise ValueError("A context needs one _ for the sound's place.")
    law = Law(*(_items(part.strip(), known) for part in (*sides, *around)))
    if any(bare(item)[1] or item in (EDGE, SYLLABLE_END) for item in (*law.target, *law.result)):
        raise ValueError("Edges, stars and round brackets belong after the slash.")
    if not law.target and not (law.result and (law.left or law.right)):
        raise ValueError("An insertion needs a sound and a context.")
    if SYLLABLE_END in (*law.left, *law.right[:-1]):
        raise ValueError("$, the end of a syllable, can only end the context.")
    for item in law.result:
        is_class = item[0] in "[{" or split_stress(item)[1] in LETTERS
        is_paired = item[0] == "{" and len(members_of(item)) == len(
            members_of(law.target[0] if law.target else "")
        )
        if is_class and not (
            len(law.target) == len(law.result) == 1 and (item[0] == "[" or is_paired)
        ):
            raise ValueError(
                "After the arrow write sounds, one change such as [voiced], or a set as long as "
                "the one before it."
            )
    return law


def _items(text: str, known: dict[str, str]) -> tuple[str, ...]:
    if text in _NOTHING:
        return ()
    if "," in re.sub(r"\{.*?\}|\[.*?\]", "", text):
        text = f"{{{text}}}"
    found: list[str] = []
    for item in _ITEM.findall(text):
        item = re.sub(r"(?<=[]}VCNX])[₀0]$", "*", item)
        name, often = bare(item.removeprefix("*") or item)
        if len(name) == 1 and name in "[]{}()*":
            raise ValueError(f"A {name} stands alone.")
        if name[0] == "[" and (
            strays := [w for w in words_in(name)[1] if len(_phones(w, known)) > 1]
        ):
            raise ValueError(f"{strays[0]!r} is no sound and no quality: docs/laws.md lists those.")
        if name[0] in "[{" or split_stress(name)[1] in (*LETTERS, EDGE, SYLLABLE_END):
            found.append(item)
        elif len(phones := _phones(name, known)) > 1 and often:
            raise ValueError("Only one sound or class can be optional or repeated.")
        else:
            found += [{"?": f"({p})", "*": f"{p}*"}.get(often, p) for p in phones]
    return tuple(found)


def _phones(text: str, known: dict[str, str]) -> list[str]:
    """Cut unspaced sounds apart, and spell each as the data does."""
    mark, rest = split_stress(text)
    pieces = (
        [canonical(rest)] if canonical(rest) in known else regroup(segment(canonical(rest)), known)
    )
    phones = [known.get(piece, piece) for piece in pieces] or [rest]
    return [mark + phones[0], *phones[1:]]
