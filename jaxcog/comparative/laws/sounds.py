"""Tell which phones an item of a law stands for, such as `ˈV`, `[front vowel]` or `{p, t}`."""

import re
import unicodedata
from collections.abc import Collection
from functools import cache

from jaxcog.comparative.alignment import sounds_of
from jaxcog.comparative.classes import EDGE, QUALITIES, kind_of, qualities
from jaxcog.data.corpus import Phones
from jaxcog.data.phones import canonical
from jaxcog.data.phonology import segments

PRIMARY, SECONDARY = STRESSES = "ˈ", "ˌ"
LETTERS = {"V": "vowel", "C": "consonant", "N": "nasal consonant", "X": ""}
_BY_STRESS = {PRIMARY: {"stressed"}, SECONDARY: {"secondary", "non-tonic"}}
_OTHER_WORDS = {"vowel", "consonant", "stressed", "secondary", "unstressed", "non-tonic"}
_ALIASES = {"plosive": "stop", "round": "rounded", "unvoiced": "voiceless", "vowels": "vowel"}
_USUAL = (
    "p b t d k ɡ q ʔ ɸ β f v θ ð s z ʃ ʒ x ɣ h ts dz tʃ dʒ m n ɲ ŋ l r j w i y ɯ u e ø o ɛ œ ɔ a"
)


def split_stress(phone: str) -> tuple[str, str]:
    return (phone[0], phone[1:]) if phone[:1] in STRESSES else ("", phone)


def unstressed(word: Phones) -> Phones:
    return tuple(filter(None, (split_stress(phone)[1] for phone in word)))


def as_sounds(word: Phones) -> Phones:
    """Drop a word's boundaries, and put each stress mark on the next vowel."""
    found, waiting = [], ""
    for mark, phone in map(split_stress, sounds_of(word)):
        waiting = mark or waiting
        if kind_of(phone) == "V":
            phone, waiting = waiting + phone, ""
        found += [phone] if phone else []
    return tuple(found)


def members_of(item: str) -> list[str]:
    """Return the members of a set in braces."""
    return re.findall(r"\[[^]]*\]|[^\s,]+", item[1:-1])


def words_in(item: str) -> tuple[set[str], list[str]]:
    """Return the qualities in a pair of square brackets, and any phones that it is limited to."""
    words = [_ALIASES.get(word.lower(), word) for word in re.findall(r"[^\s,]+", item[1:-1])]
    named = {word.lower() for word in words if _is_a_quality(word.lower())}
    return named, [word for word in words if word.lower() not in named]


@cache
def matches(item: str, phone: str) -> bool:
    if item[0] == "{":
        return any(matches(member, phone) for member in members_of(item))
    if EDGE in (item, phone):
        return item == phone
    if item[0] == "[":
        wanted, listed = words_in(item)
        return wanted <= _words_for(phone) and (
            not listed or any(matches(x, phone) for x in listed)
        )
    (mark, name), (own_mark, own) = split_stress(item), split_stress(phone)
    is_named = canonical(name) == canonical(own)
    return mark in ("", own_mark) and (
        is_named or (name in LETTERS and matches(f"[{LETTERS[name]}]", own))
    )


def changed(phone: str, item: str, inventory: Collection[str]) -> str:
    """Return the nearest phone that has the qualities in some brackets, with the same stress."""
    (mark, own), (wanted, _) = split_stress(phone), words_in(item)
    if wanted <= _words_for(phone):
        return phone
    parts = unicodedata.normalize("NFD", own)
    marked = (own + "ː", own.replace("ː", ""), parts.replace("̃", ""), f"{parts[0]}̃{parts[1:]}")
    others = [*sorted(set(unstressed(tuple(inventory)))), *_USUAL.split()]
    others += [unicodedata.normalize("NFC", text) for text in marked]
    fitting = (x for x in others if kind_of(x) == kind_of(own) and wanted <= _words_for(mark + x))

    def distance(other: str) -> tuple[int, int]:
        words = len(_words_for(own) ^ _words_for(other))
        return sum(word[0] in "+-" for word in _words_for(own) - _words_for(other)), words

    return mark + min(fitting, key=distance, default=own)


def _is_a_quality(word: str) -> bool:
    is_feature = word[0] in "+-" and word[1:] in segments("a")[0]
    return is_feature or word in {*QUALITIES, *_OTHER_WORDS, "short", "oral"}


@cache
def _words_for(phone: str) -> frozenset[str]:
    mark, own = split_stress(phone)
    if not kind_of(own):
        return frozenset()
    first, words = segments(own)[0], {LETTERS[kind_of(own)], *qualities(own, is_before=False)}
    words |= {part for word in words for part in word.split("/")}
    words |= {"+-"[value < 0] + name for name, value in first.items() if value}
    words |= {"long" if first["long"] > 0 else "short", "nasal" if first["nas"] > 0 else "oral"}
    if kind_of(own) == "V":
        words |= _BY_STRESS.get(mark, {"unstressed", "non-tonic"})
    return frozenset(words)
