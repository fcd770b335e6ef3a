"""Forms as a file has them. Every reader fills a draft, and one place turns it into phones."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.data import espeak, limits
from jaxcog.data.corpus import Corpus, Form, Pair, Phones
from jaxcog.data.phones import PHONETIZED, SEGMENTED, UNSEGMENTED, read_form, segmented_votes
from jaxcog.data.splits import components
from jaxcog.errors import JaxcogError, some, warn

MISSING = {"", "-", "–", "—", "Ø", "∅", "?", "？", "n/a", "N/A", "#N/A"}
PART_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation", "fine_tune"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
_ALTERNATIVES = re.compile(r" ?[,;] ?| [/~] ")


class Entry(NamedTuple):
    language: str
    text: str
    set: str
    place: tuple[Path, int]  # file and line
    gloss: str = ""
    part: str = ""
    is_segmented: bool = False  # the format says so


def where(place: tuple[Path, int]) -> str:
    return f"{place[0]}, line {place[1]}"


def part_named(name: str, place: tuple[Path, int]) -> str:
    if name.lower() not in PART_NAMES:
        raise JaxcogError(f"{where(place)}: the split is {name!r}. Write train, dev or test.")
    return PART_NAMES[name.lower()]


def alternatives(cell: str) -> list[str]:
    """The forms in a cell: `a, b`, `a; b`, `a / b`, `a ~ b`, or unsegmented `a/b`."""
    texts = _ALTERNATIVES.split(cell)
    if "/" in cell:
        texts = [
            t
            for text in texts
            for t in (text.split("/") if re.fullmatch(r"[^ /]{2,}(/[^ /]{2,})+", text) else [text])
        ]
    return [text for text in texts if text not in MISSING]


class Draft:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.languages: dict[str, None] = {}
        self.entries: list[Entry] = []
        self.links: list[Pair] | None = None  # between entries, for files that list pairs

    def add_language(self, language: str, place: tuple[Path, int]) -> None:
        if language in self.languages:
            return
        if not language or ">" in language:
            raise JaxcogError(
                f"{where(place)}: a language needs a name, without '>'; this is {language!r}."
            )
        if len(self.languages) == limits.LANGUAGES:
            raise JaxcogError(
                f"{where(place)}: {language!r} is past the limit of {limits.LANGUAGES} languages. "
                "Choose some with --languages."
            )
        self.languages[language] = None

    def add(self, entry: Entry) -> int:
        self.add_language(entry.language, entry.place)
        if len(self.entries) == limits.FORMS:
            raise JaxcogError(f"{where(entry.place)}: past the limit of {limits.FORMS:,} forms.")
        if len(entry.text) > limits.CHARACTERS or entry.text.count(" ") >= limits.PHONES:
            raise _too_long(entry)
        if entry.text in ("#NAME?", "#REF!", "#VALUE!"):
            raise JaxcogError(
                f"{where(entry.place)}: {entry.text} is a spreadsheet's error. Type the form "
                "again, in a cell formatted as text."
            )
        self.entries.append(entry)
        return len(self.entries) - 1

    def finish(self, phonetize: bool = False, voices: Sequence[str] = ()) -> Corpus:
        by_language = defaultdict(list)
        for entry in self.entries:
            by_language[entry.language].append(entry)
        notation = dict.fromkeys(by_language, PHONETIZED) if phonetize else _notations(by_language)
        phones: dict[tuple[str, str, bool], Phones] = {}
        for language, entries in by_language.items():
            texts = list(
                dict.fromkeys((language, entry.text, entry.is_segmented) for entry in entries)
            )
            if phonetize:
                words = espeak.phonetize([text for _, text, _ in texts], language, voices)
            else:
                words = [
                    read_form(t, SEGMENTED if known else notation[language])
                    for _, t, known in texts
                ]
            phones.update(zip(texts, words))
            if len({phone for word in words for phone in word}) > limits.INVENTORY:
                raise JaxcogError(
                    f"{self.path}: {language} has over {limits.INVENTORY:,} distinct phones, the "
                    "limit. Are these words, or sentences?"
                )
        forms = [
            self._form(entry, phones[entry.language, entry.text, entry.is_segmented])
            for entry in self.entries
        ]
        if lost := [entry for entry, form in zip(self.entries, forms) if not form.phones]:
            places = some((f"{entry.text!r} (line {entry.place[1]})" for entry in lost), 3)
            warn(f"{self.path}: left out {len(lost)} forms that gave no phones: {places}.")
        kept, listed = _distinct(forms) if self.links is None else _linked(forms, self.links)
        if not kept:
            raise JaxcogError(f"{self.path}: found no forms.")
        present = {form.language for form in kept}
        languages = tuple(language for language in self.languages if language in present)
        return Corpus(
            languages, kept, listed, {language: notation[language] for language in languages}
        )

    def _form(self, entry: Entry, phones: Phones) -> Form:
        if len(phones) > limits.PHONES:
            raise _too_long(entry)
        return Form(entry.language, phones, entry.set, entry.gloss, entry.part)


def _too_long(entry: Entry) -> JaxcogError:
    return JaxcogError(
        f"{where(entry.place)}: the {entry.language} form {entry.text[:20]!r}… is past the limit "
        f"of {limits.PHONES} phones."
    )


def _notations(by_language: dict[str, list[Entry]]) -> dict[str, str]:
    """A language whose own forms do not tell is written like the others."""
    votes = {
        language: sum(e.is_segmented for e in own)
        + segmented_votes(e.text for e in own if not e.is_segmented)
        for language, own in by_language.items()
    }
    total = sum(votes.values())
    return {
        language: SEGMENTED if (own or total) > 0 else UNSEGMENTED
        for language, own in votes.items()
    }


def _distinct(forms: list[Form]) -> tuple[tuple[Form, ...], None]:
    first: dict[tuple, Form] = {}
    parts: dict[str, str] = {}
    for form in forms:
        if parts.setdefault(form.set, form.part) != form.part:
            raise JaxcogError(
                f"Cognate set {form.set!r} is in both {parts[form.set]} and {form.part}. Give all "
                "its forms the same split."
            )
        if form.phones:
            first.setdefault(form[:3], form)
    return tuple(first.values()), None


def _linked(forms: list[Form], links: list[Pair]) -> tuple[tuple[Form, ...], tuple[Pair, ...]]:
    """Each word once. A cognate set is a group of words that pairs link."""
    number: dict[tuple[str, Phones], int] = {}

    def word(index: int) -> int:
        return number.setdefault(forms[index][:2], len(number))

    listed = [
        Pair(word(source), word(target), part)
        for source, target, part in links
        if forms[source].phones and forms[target].phones
    ]
    sets = components(len(number), [pair[:2] for pair in listed]) + 1
    # For monolingual use, a word is held out unless a training pair has it.
    parts: dict[int, str] = {}
    for pair in sorted(listed, key=lambda pair: pair.part == "train"):
        parts[pair.source] = parts[pair.target] = pair.part
    words = tuple(
        Form(*word, str(sets[index]), part=parts[index]) for word, index in number.items()
    )
    return words, tuple(listed)
