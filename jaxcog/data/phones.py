"""Turn a form as it is written into its phones."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator
from functools import cache, lru_cache
from typing import Any

from jaxcog.data.corpus import (
    CHARACTERS,
    SEGMENTED,
    TAGGED,
    UNSEGMENTED,
    Phones,
)

GAP = "∅"  # no sound, in an alignment or a law
BOUNDARIES = "+", "_"  # of morphemes and of words
LONGEST_PHONE = 3  # in letters, as in a triphthong

TAGS = re.compile(r"[A-Z][A-Z0-9.+_/(),;={}-]*")
_SYLLABLE = re.compile("[^0-9⁰¹²³⁴-⁹˥-˩/]+[0-9⁰¹²³⁴-⁹˥-˩]+")
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff\u00ad]")
_ENCLOSED = re.compile(r"\[(.+)\]|/(.+)/")
# Just before a slash, a dot is part of the grapheme. So it is of a tag, such as [V.PTCP].
_DOT = re.compile(r"\.(?!\.{0,3}/|[A-Z0-9.]+\])")
_TONE_OR_MARK = re.compile(r"([0-9⁰¹²³⁴⁵⁶⁷⁸⁹₀-₉]+|[˥-˩]+|[+_])")
_HANGUL = re.compile("[가-힣]")  # one code point is a whole syllable, of two or three letters
_LARYNGEAL = re.compile("[hH][₀-₉]")
_NASALS, _BREATHS = "ⁿᵐᵑᶮᶯᶬᶰ", "ʰʱ"
# What keyboards and other alphabets give for IPA letters, and the tie bars that some leave out.
_LOOK_ALIKES = str.maketrans("g:꞉'’ǝәε?γ!|аеорсухϊφ", "ɡːːʼʼəəɛʔɣǃǀaeopcyxïɸ", "\u035c\u0361")
_VOWELS = set("aeiouyæøœɐɑɒɔəɘɛɜɞɤɨɪɯɵɶʉʊʌʏɿʅɚ")


def clean(text: str) -> str:
    """Return text in NFC, with single spaces."""
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", text)).split())


def canonical(phone: str) -> str:
    """Return one spelling for all the phones that look the same."""
    return unicodedata.normalize("NFC", phone.translate(_LOOK_ALIKES))


def is_vowel(phone: str) -> bool:
    return unicodedata.normalize("NFD", phone.lstrip("ˈˌˀ"))[:1].lower() in _VOWELS


@lru_cache(2**16)
def sounds_of(word: Phones) -> Phones:
    return tuple(phone for phone in word if phone not in BOUNDARIES)


@lru_cache(2**16)
def letters(token: str) -> int:
    """Return the base letters in a token: neither diacritics, nor modifiers, nor tones."""
    return sum(
        unicodedata.category(c) in ("Ll", "Lu", "Lo")
        for c in token.rpartition("/")[2]
        if c not in "ᵐᵑ"
    )


def segmented_votes(texts: Iterable[str]) -> int:
    """Return a number above 0 if more forms look like `n o tʃ e` than like `noche` or `a casa`."""
    votes = 0
    for text in texts:
        sizes = [letters(token) for token in _DOT.sub(" ", text).split()] or [0]
        syllables = text.strip("/[]").split()
        if max(sizes) > 1 and " " in text and all(map(_SYLLABLE.fullmatch, syllables)):
            votes -= 1  # each ends in its tone
        elif " " in text and max(sizes) <= LONGEST_PHONE and sum(sizes) < 2 * len(sizes):
            votes += 1
        elif max(sizes) > 2:
            votes -= 1
    return votes


def split_segments(text: str) -> Phones:
    """Return phones between spaces, in LingPy's notation: `a.i` is two sounds, and `a/b` is `b`."""
    text = text.replace("‿", "")
    if "." not in text and "/" not in text:
        return tuple(text.split())
    sounds = (sound.rpartition("/") for sound in _DOT.sub(" ", text).split())
    return tuple(sound for _, slash, sound in sounds if sound and not (slash and sound == "-"))


def segment(text: str) -> Phones:
    """Return phones or letters of unsegmented text.

    Stress and syllable marks go; `+` and `_` stay.
    """
    text = re.sub("[ˈˌ.]| ?‿ ?", "", text).strip("-= ")
    text = re.sub("[-=]", "+", re.sub(r" *([-=+_]) *", r"\1", text)).replace(" ", "_")
    phones: list[str] = []
    for index, stretch in enumerate(_TONE_OR_MARK.split(text)):
        if stretch:
            phones += [stretch] if index % 2 else _segment_stretch(stretch)
    return tuple(unicodedata.normalize("NFC", phone) for phone in phones)


def read_form(text: str, notation: str, stress: bool = False) -> Phones:
    """Return the phones of one form's cleaned text."""
    if notation == CHARACTERS:
        spelt = _HANGUL.sub(lambda block: unicodedata.normalize("NFD", block[0]), text)
        return tuple(spelt.replace(" ", "_"))
    if notation == TAGGED:
        lemma, _, tags = text.rpartition(" ")
        return (*read_form(lemma, CHARACTERS), *(f"[{tag}]" for tag in _each_tag(tags)))
    if enclosed := _ENCLOSED.fullmatch(text):
        text = (enclosed[1] or enclosed[2]).strip()
    text = text.removeprefix("*").strip()  # reconstructed
    is_unspaced = " " not in text and letters(text.replace(".", "/")) > LONGEST_PHONE
    if notation != UNSEGMENTED and not is_unspaced:
        return split_segments(text)
    return _with_stress(text) if stress else segment(text)


def as_tags(cell: str) -> str:
    """Return a cell of tags in capitals, and with no spaces."""
    return "".join(cell.upper().split())


def _each_tag(tags: str) -> Iterator[str]:
    """Cut tags apart. A nested one keeps its place: `NOM(INDF;PL)` is `NOM(INDF)`, `NOM(PL)`."""
    around: list[str] = []
    for tag, sign in re.findall(
        r"([^;()]*)([;()]|$)", tags.replace(",", ";") if "=" in tags else tags
    ):
        if sign == "(":
            around.append(tag)
        elif tag:
            yield "(".join([*around, tag]) + ")" * len(around)
        around = around[:-1] if sign == ")" else around


def _with_stress(text: str) -> Phones:
    """Segment a word, and put each stress mark on the vowel that follows it."""
    phones = list(segment(text))
    for mark in re.finditer("[ˈˌ]", text):
        start = len(segment(text[: mark.start()]))
        for index in [i for i in range(start, len(phones)) if is_vowel(phones[i])][:1]:
            phones[index] = mark[0] + phones[index].lstrip("ˈˌ")
    return tuple(phones)


def read_input(
    text: str, notation: str, inventory: Collection[str], stress: bool = False
) -> Phones:
    """Return the phones of a word to predict from, which may be typed in either notation."""
    tokens = tuple(text.split())
    if notation in (CHARACTERS, TAGGED):
        is_spaced = len(tokens) > 2 and all(len(t) == 1 or t[0] + t[-1] == "[]" for t in tokens)
        lemma, _, tags = text.rpartition(" ")
        flat = [f"[{tag}]" for tag in tags.split(";")]
        if notation == TAGGED and "(" in tags and all(tag in inventory for tag in flat):
            return (*read_form(lemma, CHARACTERS), *flat)  # a stored run may have learnt these
        return tokens if is_spaced else read_form(text, notation)
    if notation == UNSEGMENTED:
        if len(tokens) > 1 and all(t in inventory or segment(t) == (t,) for t in tokens):
            return tokens
        words = [read_form(text, UNSEGMENTED, stress)]
        return (with_laryngeals(words) if any(map(_LARYNGEAL.match, inventory)) else words)[0]
    if " " in text or text in inventory:
        return read_form(text, SEGMENTED)
    return regroup(read_form(text, UNSEGMENTED, stress), inventory)


def as_typed(spaced: str, notation: str) -> str:
    """Join characters into a word again. Phones keep their spaces."""
    return clean(spaced.replace(" ", "").replace("_", " ")) if notation == CHARACTERS else spaced


def with_laryngeals(words: list[Phones]) -> list[Phones]:
    """Make h₂ one sound in a language whose lowered digits all follow h, and so are no tones."""
    text = "\n".join(map(" ".join, words))
    if not re.search("[₀-₉]", text) or re.search("(?<![hH]) [₀-₉]", text):
        return words
    return [tuple(line.split()) for line in re.sub(" (?=[₀-₉])", "", text).split("\n")]


def regroup(phones: Phones, inventory: Collection[str]) -> Phones:
    """Join neighbours into the longest phones that the inventory has: `t ʃ` or `t͡ʃ` into `tʃ`."""
    grouped, start = [], 0
    while start < len(phones):
        options = [
            (size, "".join(phones[start : start + size]).translate(ties))
            for size in range(LONGEST_PHONE, 0, -1)
            for ties in ({}, dict.fromkeys(map(ord, "\u035c\u0361")))
        ]
        known = (option for option in options if option[1] in inventory)
        size, phone = next(known, (1, phones[start]))
        grouped.append(phone)
        start += size
    return tuple(grouped)


@cache
def _tokenizer() -> Any:
    import segments  # slow to import, and segmented data has no use for it

    return segments.Tokenizer()


@lru_cache(2**16)
def _segment_stretch(text: str) -> Phones:
    try:
        found = _tokenizer()(text, ipa=True).split()
    except IndexError:  # at a tie bar or modifier with no letter to go on
        return (*_segment_stretch(text[:-1]), text[-1]) if any(map(letters, text)) else (text,)
    phones: list[str] = []
    for phone in found:
        if phones and phone[0] in ":˞":  # length as a keyboard types it, and the rhotic hook
            phones[-1] += phone
            continue
        # `segments` hangs prenasalisation and preaspiration on the sound before.
        if phones and len(phones[-1]) > 1 and not is_vowel(phone):
            before, mark = phones[-1][:-1], phones[-1][-1]
            if mark in _NASALS or (mark in _BREATHS and is_vowel(before)):
                phones[-1], phone = before, mark + phone
        phones.append(phone)
    return tuple(phones)
