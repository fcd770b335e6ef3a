"""Read one line of a file of laws. What lies outside this grammar is refused, with its column."""

import re
import unicodedata
from collections.abc import Mapping
from functools import cache
from itertools import accumulate, chain
from typing import Any

import lark

from jaxcog.comparative.laws.items import LETTERS, Choice, Item, Items, Sound, as_sound, fits
from jaxcog.comparative.laws.sounds import (
    LONG,
    MANNERS,
    NASAL,
    PRIMARY,
    RESERVED,
    SECONDARY,
    USUAL,
    escaped,
    identity,
    is_a_quality,
    split_stress,
)
from jaxcog.data.phones import regroup, segment

_MARKS = "ʰ-ˇˉ-ˋˍ-ˤ\u0300-\u036fⁿ"
GRAMMAR = rf"""
?line: law | definition
law: runs _ARROW runs ["/" runs] ["//" runs]
definition: WORD "=" runs
runs: run (("," | "|") run)*
run: item*
?item: single | PLACE -> place | "(" run ")" -> optional | single _STAR -> repeated
?single: plain | "!" plain -> negated
?plain: WORD -> word | BOUNDARY -> boundary | BRACKET -> bracket | "{{" runs "}}" -> choice
    | plain ATTACHED -> attached | plain SUFFIX -> suffixed

_ARROW.2: /[-=]*>|→|＞/
PLACE: /_+/
BOUNDARY: /[#$]/
_STAR.2: /(?<=[^\s{{(,>\/_|])\*|(?<=[]}}])[₀0]/
BRACKET: /\[[^][]*\]/
ATTACHED.2: /(?<=[VCNX])\[[^][]*\]/
SUFFIX.2: /(?<=[]}}])[{_MARKS}₁-₉]+/
WORD: /\*?(\\\S|[^{RESERVED}\s])+/
%ignore /\s+/
"""
PLACE = Sound("_")
NOTHING = "∅", "Ø", "0"
ALIASES = {"plosive": "stop", "round": "rounded", "unvoiced": "voiceless", "vowels": "vowel"}
# The values that agree under α, β or γ. Any of PanPhon's features does so too.
AGREEING = {
    "place": ("labial", "dental/alveolar", "postalveolar/palatal", "velar/uvular"),
    "manner": MANNERS,
    "height": ("high", "mid", "low"),
    "voiced": ("voiced", "voiceless"),
    "rounded": ("rounded", "unrounded"),
    "front": ("front", "non-front"),
    "nasal": ("nasal", "oral"),
}
DEEPEST, LONGEST = 5, 2000  # brackets inside each other, and characters in an item
_HINTS = {
    "-": "For a word's edge write #, as in s > ∅ / _ #.",
    ",": "Alternatives go in braces, as in {i, e}.",
    **dict.fromkeys("]})", "It closes nothing."),
}
_SUBSCRIPTS = str.maketrans("123456789", "₁₂₃₄₅₆₇₈₉")
_EXAMPLES = [s + p + m for s in ("", PRIMARY, SECONDARY) for p in USUAL for m in ("", LONG, NASAL)]


class Misread(ValueError):
    """A line is no law. `column` counts from 1."""

    def __init__(self, message: str, column: int = 1) -> None:
        super().__init__(message)
        self.column = column


def agreeing(quality: str) -> tuple[str, ...]:
    """Return the values of a quality such as `αplace`, or nothing for a plain one."""
    name = quality[1:]
    values = AGREEING.get(name) or (f"+{name}", f"-{name}")
    return values if quality[0] in "αβγ" and name and is_a_quality(values[0]) else ()


def parse(text: str, known: Mapping[str, str] | None, names: Mapping[str, Item]) -> Any:
    """Return a line's tree, with its runs of items made.

    `known` has the data's phones by their identities, to cut `tʃa` by. With None, a word is one
    phone. `names` has the classes that earlier lines have defined.
    """
    bare = re.sub(r"\\.", "__", text)
    depths = list(accumulate((sign in "{(") - (sign in "})") for sign in bare))
    if max(depths, default=0) > DEEPEST:
        raise Misread("Its brackets are nested too deeply.", depths.index(DEEPEST + 1) + 1)
    try:
        tree = _parser().parse(text, "item" if known is None else "line")
        return _Items(known, names).transform(lark.Tree("line", [tree])).children[0]
    except lark.exceptions.VisitError as error:
        raise error.orig_exc from None
    except lark.UnexpectedInput as error:
        is_end = getattr(getattr(error, "token", None), "type", "") == "$END"
        column = len(text.rstrip()) + 1 if is_end else error.column
        if is_end and (depths or [0])[-1] > 0:
            raise Misread("A bracket is never closed.", column) from None
        if is_end or re.match(r"[-=]*>|→|＞", text[column - 1 :]):
            raise Misread("A law needs one arrow, as in k > s / _ i.", column) from None
        sign = text[column - 1]
        raise Misread(f"{sign} cannot stand here. {_HINTS.get(sign, '')}".strip(), column) from None


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr", start=["line", "item"], propagate_positions=True)


@lark.v_args(meta=True)
class _Items(lark.Transformer):
    """Each rule of an item gives a run, since one word may hold several."""

    def __init__(self, known: Mapping[str, str] | None, names: Mapping[str, Item]) -> None:
        super().__init__()
        self.known, self.names = known, names

    def runs(self, meta: Any, runs: list[Items]) -> tuple[list[Items], int]:
        return runs, getattr(meta, "column", 1)

    def run(self, _: Any, parts: list[Items]) -> Items:
        return tuple(chain(*parts))

    def place(self, *_: Any) -> Items:
        return (PLACE,)

    def boundary(self, _: Any, signs: list[str]) -> Items:
        return (Sound(str(signs[0])),)

    def optional(self, meta: Any, runs: list[Items]) -> Items:
        if not runs[0] or PLACE in runs[0]:
            raise Misread("Round brackets hold optional sounds.", meta.column)
        return (Choice((runs[0],), "?"),)

    def repeated(self, meta: Any, runs: list[Items]) -> Items:
        return *runs[0][:-1], Choice(((_last(runs[0], meta.column),),), "*")

    def negated(self, meta: Any, runs: list[Items]) -> Items:
        sound = _last(runs[0][:1], meta.column)
        return sound._replace(is_negated=not sound.is_negated), *runs[0][1:]

    def choice(self, meta: Any, runs: list[tuple[list[Items], int]]) -> Items:
        if PLACE in chain(*runs[0][0]) or runs[0][0] == [()]:
            raise Misread("Braces hold sounds, as in {p, t}.", meta.column)
        if len(str(found := as_choice(runs[0][0]))) > LONGEST:
            raise Misread("This set is too long.", meta.column)
        return (found,)

    def suffixed(self, meta: Any, parts: list) -> Items:
        marks, index = re.sub("[₁-₉]", "", parts[1]), "".join(re.findall("[₁-₉]", parts[1]))
        return *parts[0][:-1], _marked(parts[0], meta.column, marks=marks, number=index)

    def attached(self, meta: Any, parts: list) -> Items:
        """`V[long]` is one sound. `V[stop]` is two, since no sound could be both."""
        *before, last = parts[0] or [None]
        (added,) = self.bracket(meta, parts[1:])
        if isinstance(last, Sound) and isinstance(added, Sound) and last.letter:
            plain = tuple(word for word in added.qualities if not agreeing(word))
            if any(fits(last._replace(qualities=plain), phone) for phone in _EXAMPLES):
                return *before, last._replace(qualities=added.qualities, among=added.among)
        return *parts[0], added

    def bracket(self, meta: Any, texts: list[Any]) -> Items:
        qualities, sounds = [], []
        for found in re.finditer(r"(\\.|[^\s,])+", texts[0][1:-1]):
            word, column = (
                ALIASES.get(found[0].lower(), found[0]),
                texts[0].column + found.start() + 1,
            )
            if is_a_quality(word.lower()) or agreeing(word.lower()):
                qualities.append(word.lower())
                continue
            is_plain = not re.search(rf"[{RESERVED}+]", re.sub(r"\\.|^\*", "", word))
            own = self._cut(word, column) if is_plain else ()
            if len(own) != 1 or not as_sound(own[0]):
                message = f"{word!r} is no sound and no quality: docs/laws.md lists those."
                raise Misread(message, column)
            sounds.append(_last(own, column))
        if not qualities and not sounds:
            raise Misread("These brackets are empty.", texts[0].column)
        if qualities:
            return (Sound(qualities=tuple(dict.fromkeys(qualities)), among=tuple(sounds)),)
        return (Choice(tuple(zip(sounds))) if sounds[1:] else sounds[0],)

    def word(self, meta: Any, texts: list[str]) -> Items:
        return self._cut(str(texts[0]), meta.column)

    def _cut(self, word: str, column: int) -> Items:
        """Cut unspaced text into classes and phones. After a star, a capital is a phone."""
        if word in NOTHING:
            return ()
        is_literal, word = word[0] == "*" and word != "*", word.removeprefix("*")
        stress, rest = split_stress(word)
        is_phone = identity(rest) in (self.known or ()) and rest not in (*LETTERS, *self.names)
        if is_literal or is_phone:
            return self._phones(word, column)
        names = [f"{'@?' if name[0].isupper() else '@'}{re.escape(name)}" for name in self.names]
        named = "|".join([*sorted(names, key=len, reverse=True), *LETTERS])
        text, found = unicodedata.normalize("NFD", word), list[Item]()
        pattern = rf"(?<!\\)([ˈˌ]?)({named})([{_MARKS}]*)([0-9₀-₉]?)([{_MARKS}]*)"
        if self.known is None and not re.fullmatch(pattern, text):
            return (Sound(rest, stress),)
        first, *pieces = re.split(pattern, text)
        found += self._phones(first, column)
        for stress, name, marks, digit, more, after in zip(*[iter(pieces)] * 6):
            marks += more
            if digit != "0" and identity(digit + after) in (self.known or ()):  # it is a tone
                digit, after = "", digit + after
            index = digit.translate(_SUBSCRIPTS).strip("0₀")
            item = self.names.get(name.removeprefix("@")) or Sound(letter=name)
            if stress or marks or index:
                item = _marked((item,), column, stress=stress, marks=marks, number=index)
            found.append(Choice(((_last((item,), column),),), "*") if digit in ("0", "₀") else item)
            found += self._phones(after, column)
        return tuple(found)

    def _phones(self, text: str, column: int) -> Items:
        """Cut unspaced phones apart, and spell each as the data does."""
        known, found = self.known or {}, []
        for part in filter(None, re.split("(?=[ˈˌ])", unicodedata.normalize("NFC", text))):
            stress, rest = split_stress(part)
            pieces = [identity(rest)]
            if pieces[0] not in known and pieces[0][1:]:
                pieces = list(regroup(segment(pieces[0]), known))
            if "." in rest and identity(rest) not in known:
                raise Misread("For a syllable's end write $.", column)
            strays = (p for p in pieces if p not in known and re.fullmatch(f"[{_MARKS}₀-₉]+", p))
            if not "".join(pieces) or any(strays):
                raise Misread(
                    f"{part} has a mark or a number that belongs to no class or sound.", column
                )
            phones = [known.get(piece) or escaped(piece) for piece in pieces]
            found += [Sound(phones[0], stress), *map(Sound, phones[1:])]
        return tuple(found)


def as_choice(runs: list[Items]) -> Choice:
    """Commas divide a set's members. Where it has none, spaces do."""
    return Choice(tuple(runs if runs[1:] else zip(runs[0])))


def _last(run: Items, column: int) -> Sound:
    if not run or not (sound := as_sound(run[-1])) or sound == PLACE:
        raise Misread("Only one sound or class can be repeated, negated or marked.", column)
    return sound


def _marked(run: Items, column: int, stress: str = "", **marks: Any) -> Sound:
    sound = _last(run, column)
    if stress and (sound.letter or sound.phone):
        sound = sound._replace(stress=stress)
    elif stress:
        word = "stressed" if stress == PRIMARY else "secondary"
        sound = sound._replace(qualities=(word, *sound.qualities))
    is_class = not (sound.phone or sound.marks or sound.number or sound.is_negated)
    return (sound if is_class else Sound(among=(sound,)))._replace(**marks)
