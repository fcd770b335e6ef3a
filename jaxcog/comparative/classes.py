"""Build the natural classes that a context is stated in, from PanPhon's features."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from typing import NamedTuple

from jaxcog.data.phonology import manner, place, segments

EDGE = "#"
QUALITIES = (
    *("front", "back", "high", "mid", "low", "rounded", "long", "nasal"),
    *("non-front", "non-high", "non-low", "unrounded", "voiced", "voiceless"),
    *("labial", "dental/alveolar", "postalveolar/palatal", "velar/uvular", "glottal", "coronal"),
    *("dental", "alveolar", "postalveolar", "palatal", "velar", "uvular"),
    *("stop", "affricate", "fricative", "liquid", "glide", "sonorant", "obstruent"),
)


class NaturalClass(NamedTuple):
    name: str
    members: frozenset[str]
    cost: float  # the log of about how many classes are as simple, in nats


@cache
def kind_of(phone: str) -> str:
    """Return V or C, or nothing for a tone or an unknown sign."""
    found = segments(phone)
    return "" if not found else "V" if any(part["syl"] > 0 for part in found) else "C"


@cache
def qualities(phone: str, is_before: bool) -> tuple[str, ...]:
    """Return a phone's properties in plain words. A diphthong has those of its nearer half."""
    if not kind_of(phone):
        return ()
    own = segments(phone)[-1 if is_before else 0]
    if kind_of(phone) == "V":
        is_low = own["lo"] > 0 or phone[0] == "ɐ"
        is_front = own["back"] < 0 and phone[0] != "ɐ"
        found = {
            "front": is_front,
            "back": not is_front and (own["round"] > 0 or phone[0] in "ɯɤʌɑ"),
            "high": own["hi"] > 0,
            "mid": own["hi"] <= 0 and not is_low,
            "low": is_low,
            "rounded": own["round"] > 0,
            "long": own["long"] > 0,
            "nasal": own["nas"] > 0,
            "non-front": not is_front,
            "non-high": own["hi"] <= 0,
            "non-low": not is_low,
            "unrounded": own["round"] <= 0,
        }
        return tuple(name for name, holds in found.items() if holds)
    is_sonorant = manner(phone) in ("nasal", "liquid", "glide")
    words = [
        "voiced" if own["voi"] > 0 else "voiceless",
        place(phone),
        "coronal" if own["cor"] > 0 else None,
        manner(phone),
        "sonorant" if is_sonorant else "obstruent",
    ]
    return tuple(filter(None, words))


def natural_classes(phones: Iterable[str], is_before: bool) -> list[NaturalClass]:
    """Return the classes among some phones, each under its simplest name, the simplest first."""
    phones = sorted(phones)
    named: dict[tuple[str, float], set[str]] = defaultdict(set)
    named[EDGE, 1.5].add(EDGE)
    for phone in phones:
        if kind := kind_of(phone):
            named[kind, 1.5].add(phone)
            named[f"{{{kind}, {EDGE}}}", 3.5] |= {phone, EDGE}
        named[phone, 3.8].add(phone)
        own = qualities(phone, is_before)
        for words in (*combinations(own, 1), *combinations(own, 2)):
            negations = sum(word.startswith(("non", "un")) for word in words)
            cost = 2.4 + 1.5 * len(words) + 0.5 * negations
            named[f"[{' '.join(words)} {'vowel' if kind == 'V' else 'consonant'}]", cost].add(phone)
        if {"front", "glide"} & set(own) and {"front", "postalveolar/palatal"} & set(own):
            named["[front vowel or glide]", 4.5].add(phone)
    classes: dict[frozenset[str], NaturalClass] = {}
    for (name, cost), members in sorted(named.items(), key=lambda item: item[0][1]):
        classes.setdefault(frozenset(members), NaturalClass(name, frozenset(members), cost))
    return list(classes.values())
