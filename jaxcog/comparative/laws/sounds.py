"""Tell a phone's stress and qualities, and find the phone that has other ones."""

import re
import unicodedata
from functools import cache

from jaxcog.comparative.classes import QUALITIES, kind_of, qualities
from jaxcog.data.corpus import Phones
from jaxcog.data.phones import canonical, sounds_of
from jaxcog.data.phonology import segments

PRIMARY, SECONDARY = STRESSES = "ˈ", "ˌ"
RESERVED = (
    r"\]\[(){}#$*,\/|_!=>→＞\\\-"  # in a law, these stand for themselves only after a backslash
)
_ESCAPED = re.compile(rf"\\.|[{RESERVED}VCNX]|^[0Ø∅]$")
_BY_STRESS = {PRIMARY: {"stressed"}, SECONDARY: {"secondary", "non-tonic"}}
_STRESS_FOR = {"stressed": PRIMARY, "secondary": SECONDARY, "unstressed": "", "non-tonic": ""}
_OTHER_WORDS = {"vowel", "consonant", "short", "oral", *_STRESS_FOR}
_KINDS = {"V": "vowel", "C": "consonant"}
MANNERS = "stop", "affricate", "fricative", "nasal", "liquid", "glide"
# What a change of qualities may give. Of two that are as near, the first is taken.
USUAL = *"pbtdkɡqʔfvθðɸβszʃʒxɣh", "ts", "dz", "tʃ", "dʒ", *"mnɲŋlrjw", *"iyɯueøoɛœɔa"
_RARER = *"ʈɖcɟɢçʝχʁʂʐɕʑɦħʕɳɴʎɥɨʉɪʏʊɤəʌæɑɒ", "tɕ", "dʑ", "pf"
NASAL, LONG = "\u0303", "ː"


def split_stress(phone: str) -> tuple[str, str]:
    return (phone[0], phone[1:]) if phone[:1] in STRESSES else ("", phone)


def unstressed(word: Phones) -> Phones:
    return tuple(filter(None, (split_stress(phone)[1] for phone in word)))


@cache
def escaped(phone: str) -> str:
    """Spell a phone so that a law can name it, such as the *C of Proto-Austronesian."""
    parts = unicodedata.normalize("NFD", phone)
    marked = _ESCAPED.sub(lambda sign: sign[0] if sign[0][1:] else f"\\{sign[0]}", parts)
    return phone if marked == parts else unicodedata.normalize("NFC", marked)


def unescaped(word: Phones) -> Phones:
    return tuple(re.sub(r"\\(.)", r"\1", phone) for phone in word)


@cache
def identity(phone: str) -> str:
    """Return one spelling for all the ways to write a phone in a law or in the data."""
    return canonical(*unescaped((phone,)))


def as_sounds(word: Phones) -> Phones:
    """Drop a word's boundaries, and put each stress mark on the next vowel."""
    found, waiting = [], ""
    for mark, phone in map(split_stress, sounds_of(word)):
        waiting, phone = mark or waiting, escaped(phone)
        if kind_of(phone) == "V":
            phone, waiting = waiting + phone, ""
        found += [phone] if phone else []
    return tuple(found)


def is_a_quality(word: str) -> bool:
    is_feature = word[0] in "+-" and word[1:] in segments("a")[0]
    return is_feature or word in {*QUALITIES, *_OTHER_WORDS}


@cache
def qualities_of(phone: str) -> frozenset[str]:
    mark, own = split_stress(phone)
    if not kind_of(own):
        return frozenset()
    first, words = segments(own)[0], {_KINDS[kind_of(own)], *qualities(own, is_before=False)}
    words |= {part for word in words for part in word.split("/")}
    words |= {"+-"[value < 0] + name for name, value in first.items() if value}
    words |= {"long" if first["long"] > 0 else "short", "nasal" if first["nas"] > 0 else "oral"}
    if kind_of(own) == "V":
        words |= _BY_STRESS.get(mark, {"unstressed", "non-tonic"})
    return frozenset(words)


def is_a_mark(character: str) -> bool:
    """Tell whether a character is a diacritic, such as a tone mark, ʲ or ː."""
    return unicodedata.category(character) in ("Mn", "Lm") and character not in "ˈˌ\u0361\u035c"


@cache
def marks_of(phone: str) -> tuple[str, str]:
    """Return a phone's letters, with any diacritic before them, and the diacritics after."""
    parts = unicodedata.normalize("NFD", phone.replace(":", LONG)).replace("c\u0327", "ç")
    first = next((at for at, sign in enumerate(parts) if not is_a_mark(sign)), len(parts))
    after = parts[first:]
    letters = "".join(sign for sign in after if not is_a_mark(sign))
    return parts[:first] + letters, "".join(filter(is_a_mark, after))


def with_marks(phone: str, added: str, removed: str = "") -> str:
    letters, marks = marks_of(phone)
    kept = [mark for mark in dict.fromkeys(marks + added) if mark in added or mark not in removed]
    if set(kept) == set(marks):
        return phone
    return _joined(letters, "".join(kept))


@cache
def changed(phone: str, wanted: frozenset[str]) -> str:
    """Return the nearest phone that has some qualities. It keeps its stress and its diacritics."""
    (stress, own), kind = split_stress(phone), kind_of(split_stress(phone)[1])
    if wanted <= qualities_of(phone) or not kind:
        return phone
    stress = next((_STRESS_FOR[word] for word in wanted if word in _STRESS_FOR), stress)
    wanted -= _STRESS_FOR.keys()
    added = LONG * bool(wanted & {"long", "+long"})
    added += NASAL * bool(kind == "V" and wanted & {"nasal", "+nas"})
    removed = LONG * bool(wanted & {"short", "-long"}) + NASAL * bool(wanted & {"oral", "-nas"})
    own = with_marks(own, added, removed)
    if not wanted <= qualities_of(own):
        own = _nearest(own, wanted)
    return stress * (kind_of(own) == "V") + own


def _nearest(phone: str, wanted: frozenset[str]) -> str:
    (letters, marks), had = marks_of(phone), qualities_of(phone)
    before = "".join(filter(is_a_mark, letters))

    def distance(option: tuple[str, str, str]) -> tuple[int, ...]:
        other, base, kept = option
        lost = had - qualities_of(other)
        features = sum(word[0] in "+-" for word in lost)
        return (
            *(kind_of(other) != kind_of(phone), -len(kept), len(lost.intersection(MANNERS))),
            *(len(lost) - features, base in _RARER, features),
        )

    # A diacritic goes only if it stands in the way, as ʱ does of [voiceless].
    fewer = [marks, *(marks.replace(mark, "") for mark in marks), ""]
    options = (
        (_joined(before + base, kept), base, kept)
        for base in (letters.removeprefix(before), *USUAL, *_RARER)
        for kept in dict.fromkeys(fewer)
    )
    fitting = (option for option in options if wanted <= qualities_of(option[0]))
    return min(fitting, key=distance, default=(phone,))[0]


def _joined(letters: str, marks: str) -> str:
    in_order = sorted(marks, key=lambda mark: (not unicodedata.combining(mark), mark == LONG))
    return unicodedata.normalize("NFC", letters + "".join(in_order))
