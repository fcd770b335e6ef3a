"""Declare the corpus, which is what every reader returns."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from jaxcog.data.names import spelt_as_in
from jaxcog.exceptions import some, unknown
from jaxcog.notebook import html_table

Phones = tuple[str, ...]
Word = tuple[str, Phones]  # with its language
AlignedSet = dict[Word, Phones]  # each word with its gaps
PARTS = ("train", "dev", "test")
SIDES = ["source", "target"]  # the languages of pairs that name none

# How a language's forms are written.
SEGMENTED = "segmented"  # n o tʃ e
UNSEGMENTED = "unsegmented"  # not͡ʃe, or spelling
PHONETIZED = "phonetized"  # spelling, read by eSpeak NG
CHARACTERS = "characters"  # spelling, with a symbol for each code point
TAGGED = "tagged"  # a lemma's characters, and then its tags: cantar V;PST
SENTENCES = "sentences"  # words, as Moses tokenises them


class Direction(NamedTuple):
    source: str
    target: str

    def __str__(self) -> str:
        return f"{self.source}>{self.target}"

    @property
    def is_diagonal(self) -> bool:
        return self.source == self.target


class Form(NamedTuple):
    """`Form` is a word of a corpus."""

    language: str
    phones: Phones
    set: str
    gloss: str = ""
    part: str = ""  # one of PARTS, where the data comes with a split


class Pair(NamedTuple):
    """`Pair` holds two forms that a file lists together, by their index in the corpus."""

    source: int
    target: int
    part: str = ""


class Language(NamedTuple):
    """`Language` is a row of a corpus's summary."""

    language: str
    words: int
    phones: int  # distinct ones
    notation: str  # how the file wrote them
    example: str


@dataclass(frozen=True)
class Corpus:
    """`Corpus` is data as jaxcog has read it. Get one from `jaxcog.read_corpus`.

    `forms` has a row for each word, and any two words of one `set` are cognates.

    >>> corpus = jaxcog.read_corpus(languages="es,it", ancestor="")
    >>> corpus.languages
    ('es', 'it')
    >>> list(pandas.DataFrame(corpus.forms).columns)
    ['language', 'phones', 'set', 'gloss', 'part']
    """

    languages: tuple[str, ...]
    forms: tuple[Form, ...]
    # The pairs that the data lists. With None, all the forms of a cognate set pair up.
    listed: tuple[Pair, ...] | None = None
    # How each language was written, so that later input is read alike.
    notation: dict[str, str] = field(default_factory=dict)
    # The language that the data itself names as its ancestor, as romance9 does.
    ancestor: str = field(default="", compare=False)
    # The sets whose alignment the data gives.
    aligned: tuple[AlignedSet, ...] = field(default=(), compare=False)
    # Whether it was read as a string-to-string task, which asks for one direction.
    is_one_way: bool = field(default=False, compare=False)
    _pairs: dict[Direction, np.ndarray] = field(default_factory=dict, init=False, compare=False)
    _kept: dict[frozenset, "Corpus"] = field(default_factory=dict, init=False, compare=False)

    def __post_init__(self) -> None:
        if self.ancestor not in self.languages:
            object.__setattr__(self, "ancestor", "")

    def __repr__(self) -> str:
        sets = len({form.set for form in self.forms})
        return f"<Corpus of {len(self.forms):,} forms in {sets:,} sets: {some(self.languages, 12)}>"

    def _repr_html_(self) -> str:
        return html_table(repr(self)[1:-1], [Language._fields, *self.summary()])

    def summary(self) -> list[Language]:
        """Return a row for each language."""
        rows = []
        for name in self.languages:
            words, written = self.words(name), self.notation.get(name, "")
            example = " ".join(words[len(words) // 2][:12]) if words else ""
            rows.append(Language(name, len(words), len(self.inventory(name)), written, example))
        return rows

    @property
    def directions(self) -> list[Direction]:
        return [Direction(source, target) for source in self.languages for target in self.languages]

    @property
    def own_directions(self) -> tuple[str, ...]:
        """Return the `directions` setting that the data itself asks for, which is mostly empty."""
        return (">".join(self.languages),) if self.is_one_way and len(self.languages) == 2 else ()

    @property
    def is_sentences(self) -> bool:
        """Tell whether the forms are sentences, whose "phones" are words."""
        return SENTENCES in self.notation.values()

    @property
    def is_task(self) -> bool:
        """Tell whether it turns spelling into phones or another script, or inflects a lemma."""
        notations = [self.notation.get(language) for language in self.languages]
        if [*self.languages] == SIDES and notations[0] == CHARACTERS:
            return True
        return notations in ([CHARACTERS, SEGMENTED], [TAGGED, CHARACTERS])

    @cached_property
    def has_split(self) -> bool:
        return any(item.part for item in (self.forms if self.listed is None else self.listed))

    @cached_property
    def lengths(self) -> Int[np.ndarray, "form"]:
        return np.array([len(form.phones) for form in self.forms], np.int32)

    @cached_property
    def sets(self) -> dict[str, dict[str, list[int]]]:
        """Map each language, and then each cognate set, to the indices of its forms."""
        sets: dict[str, dict[str, list[int]]] = {language: {} for language in self.languages}
        for index, form in enumerate(self.forms):
            sets[form.language].setdefault(form.set, []).append(index)
        return sets

    @cached_property
    def set_numbers(self) -> Int[np.ndarray, "form"]:
        return np.unique([form.set for form in self.forms], return_inverse=True)[1]

    @cached_property
    def word_numbers(self) -> Int[np.ndarray, "form"]:
        """Number the forms so that a word which is in several sets has one number."""
        number: dict[tuple, int] = {}
        return np.array([number.setdefault(form[:2], len(number)) for form in self.forms], int)

    def words(self, language: str) -> list[Phones]:
        """Return the phones of each of a language's words."""
        return [self.forms[i].phones for members in self.sets[language].values() for i in members]

    def inventory(self, language: str) -> list[str]:
        """Return a language's distinct phones."""
        return sorted({phone for word in self.words(language) for phone in word})

    def pairs(self, direction: Direction) -> Int[np.ndarray, "pair 3"]:
        """Return each pair's source form, target form, and index in PARTS, or -1 for no part."""
        if direction not in self._pairs and self.listed is None and not direction.is_diagonal:
            self._pairs[direction] = self._of_sets(direction)
        if direction not in self._pairs:
            rows = [
                (s, t, PARTS.index(part) if part else -1) for s, t, part in self._find(direction)
            ]
            self._pairs[direction] = np.array(rows, np.int32).reshape(-1, 3)
        return self._pairs[direction]

    def keep(self, languages: Sequence[str]) -> "Corpus":
        """Return the corpus with only these languages."""
        for language in languages:
            if language not in self.languages:
                raise unknown("language", language, self.languages)
        if (key := frozenset(languages)) not in self._kept:  # a sweep asks once for each point
            self._kept[key] = self._with_only(key)
        return self._kept[key]

    def _with_only(self, languages: frozenset[str]) -> "Corpus":
        kept = [index for index, form in enumerate(self.forms) if form.language in languages]
        new = {old: index for index, old in enumerate(kept)}
        listed = self.listed and tuple(
            Pair(new[s], new[t], part) for s, t, part in self.listed if s in new and t in new
        )
        return replace(
            self,
            languages=tuple(language for language in self.languages if language in languages),
            forms=tuple(self.forms[index] for index in kept),
            listed=listed,
            notation={key: value for key, value in self.notation.items() if key in languages},
        )

    def named_as_in(self, known: Sequence[str]) -> "Corpus":
        """Return the corpus with each language's name in the letter case that it has in `known`."""
        new = {name: spelt_as_in(known, name) for name in self.languages}
        if len(set(new.values())) < len(new) or tuple(new.values()) == self.languages:
            return self
        return replace(
            self,
            languages=tuple(new.values()),
            forms=tuple(form._replace(language=new[form.language]) for form in self.forms),
            notation={new[name]: written for name, written in self.notation.items()},
            ancestor=new.get(self.ancestor, ""),
        )

    def to_json(self) -> str:
        content = {
            name: getattr(self, name) for name in ("languages", "forms", "listed", "notation")
        }
        return json.dumps(content, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Corpus":
        content: dict[str, Any] = json.loads(text)
        forms = tuple(Form(row[0], tuple(row[1]), *row[2:]) for row in content["forms"])
        listed = None if content["listed"] is None else tuple(Pair(*p) for p in content["listed"])
        return cls(tuple(content["languages"]), forms, listed, content["notation"])

    @cached_property
    def fingerprint(self) -> str:
        return hashlib.sha256(self.to_json().encode()).hexdigest()

    @cached_property
    def _listed(self) -> dict[Direction, list[Pair]]:
        listed = defaultdict(list)
        for pair in self.listed or ():
            source, target = self.forms[pair.source], self.forms[pair.target]
            listed[Direction(source.language, target.language)].append(pair)
        return dict(listed)

    def _find(self, direction: Direction) -> Iterable[tuple[int, int, str]]:
        if direction in self._listed:
            return self._listed[direction]
        if direction.is_diagonal:
            members = self._members[direction.source].tolist()
            return ((i, i, self.forms[i].part) for i in members)
        reverse = self._listed.get(Direction(direction.target, direction.source), [])
        return ((t, s, part) for s, t, part in reverse)

    @cached_property
    def _members(self) -> dict[str, Int[np.ndarray, "form"]]:
        """Return each language's forms, set by set."""
        return {n: np.fromiter(chain(*sets.values()), int) for n, sets in self.sets.items()}

    @cached_property
    def _parts(self) -> Int[np.ndarray, "form"]:
        return np.array([PARTS.index(form.part) if form.part else -1 for form in self.forms])

    def _of_sets(self, direction: Direction) -> Int[np.ndarray, "pair 3"]:
        """Pair each source form with each target form of its set."""
        (sources, targets), sets = (self._members[name] for name in direction), self.set_numbers
        targets = targets[np.argsort(sets[targets], kind="stable")]
        first, end = (np.searchsorted(sets[targets], sets[sources], s) for s in ("left", "right"))
        sources, counts = np.repeat(sources, end - first), end - first
        at = np.arange(len(sources)) + np.repeat(end - counts.cumsum(), counts)
        return np.stack([sources, targets[at], self._parts[sources]], 1, dtype=np.int32)
