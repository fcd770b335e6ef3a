"""Read and write sound laws as linguists do: `k > s / _ [front vowel]`."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.laws.cases import Case, Context, Rule, checked, expanded
from jaxcog.comparative.laws.grammar import PLACE, Misread, as_choice, parse
from jaxcog.comparative.laws.items import Choice, Item, Items, Sound, sounds_in
from jaxcog.comparative.laws.sounds import identity, split_stress, unstressed
from jaxcog.data.phones import GAP
from jaxcog.exceptions import JaxcogError

LONGEST_LINE = 1000
Texts = tuple[str, ...]


class Law(NamedTuple):
    """`Law` has the text of each item of its parts. It holds in its context and in the `others`."""

    target: Texts
    result: Texts
    left: Texts = ()
    right: Texts = ()
    others: tuple[tuple[Texts, Texts], ...] = ()
    exceptions: tuple[tuple[Texts, Texts], ...] = ()

    def __str__(self) -> str:
        change = " > ".join(" ".join(side) or GAP for side in (self.target, self.result))
        places, exceptions = (
            ", ".join(" ".join([*left, "_", *right]) for left, right in contexts)
            for contexts in ([(self.left, self.right), *self.others], self.exceptions)
        )
        return change + f" / {places}" * (places != "_") + (exceptions and f" // {exceptions}")

    @property
    def rule(self) -> Rule:
        def contexts(given: Iterable[tuple[Texts, Texts]]) -> tuple[Context, ...]:
            return tuple((_items(left), _items(right)) for left, right in given)

        places = contexts([(self.left, self.right), *self.others])
        return Rule(_items(self.target), _items(self.result), places, contexts(self.exceptions))

    def cases(self, phones: Collection[str]) -> list[Case]:
        return expanded(self.rule, phones)


@cache
def item_of(text: str) -> Item:
    """Return the item of a law's text. A stored run's may be any phone, with no backslash."""
    try:
        (item,) = parse(text, None, {})
    except ValueError:
        return Sound(*split_stress(text)[::-1])
    return item


def parse_laws(lines: Iterable[str], inventory: Collection[str], source: object) -> list[Law]:
    """Read a law or a class from each line. `inventory` tells `tʃ` from `t ʃ`, if no space does."""
    known = {identity(phone): phone for phone in unstressed(tuple(inventory))}
    laws, names = [], dict[str, Item]()
    for number, line in enumerate(lines, 1):
        text = _without_comment(unicodedata.normalize("NFC", line))
        try:
            if len(text) > LONGEST_LINE:
                raise Misread(f"A law has at most {LONGEST_LINE} characters.", LONGEST_LINE)
            tree = parse(text, known, names) if text.strip() else None
            if tree and tree.data == "definition":
                name, (runs, column) = tree.children
                if PLACE in chain(*runs) or not any(runs) or not re.fullmatch(r"@?\w+", name):
                    raise Misread("A class is a name and its sounds: Stop = p, t, k.", column)
                is_set = len(runs) == len(runs[0]) == 1
                names[name.removeprefix("@")] = runs[0][0] if is_set else as_choice(runs)
            elif tree:
                laws.append(law := _law(*tree.children))
                made = (sound.phone for sound in sounds_in(law.rule.result) if sound.phone)
                known = {identity(phone): phone for phone in made} | known
        except Misread as error:
            raise JaxcogError(
                f"{source}, line {number}, column {error.column}: {error} The line is "
                f"{text.rstrip()[:200]!r}."
            ) from None
    return laws


def _without_comment(line: str) -> str:
    """Blank out a line's number and its comment. After `//`, a context is an exception."""
    line = re.sub(r"^\s*\d+[.):]\s|[\ufeff\u200b]", lambda found: " " * len(found[0]), line)
    for sign in re.finditer(r"(?<!\\)//|^\s*#|(?<=\s)#(?=\s*[^\s,|}/)])", line):
        before, after = line[: sign.start()], re.split(r"//|\s\s#", line[sign.end() :])[0]
        if sign[0] == "//":
            is_prose = re.search(r"[>→]|[a-z]{4}", re.sub(r"\[.*?\]|@\w+|[A-Z]\w+", "", after))
            is_comment = "_" not in after or is_prose or not before.strip()
        else:  # where an edge could stand, it takes two spaces to begin a comment
            is_after_context = "_" in before and before.endswith(("  ", "\t")) and "_" not in after
            is_comment = "/" not in before or is_after_context
        if is_comment:
            return before
    return line


def _law(*parts: tuple[list[Items], int] | None) -> Law:
    (targets, at), (results, result_at), places, exceptions = parts  # type: ignore[misc]
    rule = Rule(_joined(targets), _joined(results), *map(_contexts, (places, exceptions)))
    rule = rule._replace(places=rule.places or (((), ()),))
    checked(rule, at, result_at)
    first, *others = (tuple(map(_texts, context)) for context in rule.places)
    barred = tuple((_texts(left), _texts(right)) for left, right in rule.exceptions)
    return Law(_texts(rule.target), _texts(rule.result), *first, tuple(others), barred)  # type: ignore[call-arg, arg-type]


def _contexts(part: tuple[list[Items], int] | None) -> tuple[Context, ...]:
    """Commas divide contexts. If only one part has a `_`, they divide the sounds beside it."""
    if part is None:
        return ()
    runs, column = part
    counts = [run.count(PLACE) for run in runs]
    if set(counts) != {1} and sum(counts) != 1:
        raise Misread("A context needs one _ for the sound's place.", column)
    cut = [(run[: run.index(PLACE)], run[run.index(PLACE) + 1 :]) for run in runs if PLACE in run]
    if len(cut) < len(runs):
        at, (left, right) = counts.index(1), cut[0]
        lefts, rights = [*runs[:at], left], [right, *runs[at + 1 :]]
        if any(own[1:] and not all(own) for own in (lefts, rights)):
            raise Misread("Each context between commas needs its own _.", column)
        cut = [(_joined(lefts), _joined(rights))]
    for left, right in cut:
        if Sound(EDGE) in (*left[1:], *right[:-1]):
            raise Misread("Nothing lies beyond the word's edge. Begin a comment with //.", column)
    return tuple(cut)


def _joined(runs: list[Items]) -> Items:
    return (Choice(tuple(runs)),) if runs[1:] else runs[0]


def _texts(items: Items) -> Texts:
    return tuple(map(str, items))


def _items(texts: Texts) -> Items:
    return tuple(map(item_of, texts))
