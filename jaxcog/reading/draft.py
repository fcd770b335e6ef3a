"""A draft turns the words that a reader finds into a corpus of phones."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data import limits
from jaxcog.data.corpus import (
    CHARACTERS,
    PHONETIZED,
    SEGMENTED,
    SIDES,
    TAGGED,
    UNSEGMENTED,
    Corpus,
    Form,
    Pair,
    Phones,
)
from jaxcog.data.names import folded, one_of, spelt_as_in
from jaxcog.data.phones import read_form, segmented_votes, with_laryngeals
from jaxcog.data.splits import components
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading import espeak
from jaxcog.reading.cells import Style
from jaxcog.reading.decisions import Decisions, Place
from jaxcog.reading.proposals import PROPOSED_FORMS, given_alignments
from jaxcog.reading.words import (
    MISFIT,
    Entry,
    Interpreter,
    Record,
    Word,
    refuse_unclear_question_marks,
    styles_of,
)

PART_NAMES = {
    **dict.fromkeys(["train", "training"], "train"),
    **dict.fromkeys(["dev", "development", "val", "valid", "validation", "fine_tune"], "dev"),
    **dict.fromkeys(["test", "testing"], "test"),
}
ASKED = "?", "？"
DETECTED = "The cognate sets were detected by jaxcog, so some of them are wrong."
SILENT = "forms left out that gave no phones"
REPEATED = "repeats of a form in its set counted once"
HALF = "pairs left out that lack one side"


class Reading(NamedTuple):
    corpus: Corpus
    decisions: Decisions
    records: Sequence[Record] = ()
    name: str = "data"  # what a run calls it
    is_detected: bool = False  # its cognate sets
    has_ids: bool = True  # that say which words are cognates
    proposed: Sequence[Record] = ()  # the proto-forms that `reconstruct` wrote, which are no data
    asked: Collection[str] = ()  # the languages that have a ? for some word


def bare_records(forms: Iterable[Form]) -> list[Record]:
    """Return the records of forms that no file says more about."""
    nowhere = Place(Path(), 0)
    return [Record(f, Entry(Word(f.language, "", nowhere, ""), "", f.set)) for f in forms]


def part_named(name: str, place: Place) -> str:
    if name.lower() not in PART_NAMES:
        raise JaxcogError(f"{place}: the split is {name!r}. Write train, dev or test.")
    return PART_NAMES[name.lower()]


class Draft:
    """`Draft` is what the readers fill.

    It takes every language, so that `languages` changes no decision.
    """

    def __init__(self, path: Path, config: Config) -> None:
        self.path, self.config, self.decisions = path, config, Decisions()
        self.languages: dict[str, bool] = {}  # whether each is wanted
        self.words: list[Word] = []
        self.links: list[Pair] | None = None  # between words, for files that list pairs
        self.has_ids = True  # that say which words are cognates
        self._wanted = {folded(name) for name in (*config.languages, config.ancestor)}

    def is_wanted(self, language: str) -> bool:
        return not self.config.languages or folded(language) in self._wanted

    def add_language(self, language: str, place: Place) -> None:
        is_wanted = self.is_wanted(language)
        if not language or (is_wanted and ">" in language):
            raise JaxcogError(
                f"{place}: a language needs a name, without '>'; this is {language!r}."
            )
        self.languages[language] = is_wanted
        if is_wanted and sum(self.languages.values()) > limits.LANGUAGES:
            raise JaxcogError(
                f"{place}: {language!r} is past the limit of {limits.LANGUAGES} languages. "
                "Choose some with --languages."
            )

    def spelt(self, language: str) -> str:
        """Return a language's name as an earlier file of the data set has it."""
        return spelt_as_in(self.languages, language)

    def add(self, word: Word) -> int:
        if word.language not in self.languages:
            self.add_language(word.language, word.place)
        if len(self.words) == limits.FORMS and not self.config.languages:
            raise _too_many(word)
        if len(word.cell) > limits.CELL:
            raise _too_long(word, word.cell)
        if word.cell in ("#NAME?", "#REF!", "#VALUE!") and self.languages[word.language]:
            raise JaxcogError(
                f"{word.place}: {word.cell} is a spreadsheet's error. Type the form again, in a "
                "cell formatted as text."
            )
        self.words.append(word)
        return len(self.words) - 1

    def finish(self) -> Reading:
        try:
            asked = {one_of(self.languages, name) for name in self.config.languages}
        except JaxcogError as error:
            raise JaxcogError(f"{self.path}: {error}") from None
        asked.add(self.spelt(self.config.ancestor))
        styles = styles_of(self.words, self.config.question_mark)
        task = self._task(styles)
        if task or set(self.decisions.layouts.values()) == {"pairs"}:
            self.words = list(_by_spelling(self.words, next(iter(self.languages))))
        interpreter = Interpreter(self.words, styles, self.config, self.decisions)
        entries: list[Entry] = []
        ends = [0]  # of each word's entries
        for word in self.words:
            if not self.config.languages or word.language in asked:
                # A dictionary's unspaced answers have slashes, and commas between variants.
                is_cell = not task or (word.language == SIDES[1] and task[SIDES[1]] == UNSEGMENTED)
                entries += interpreter.entries(word) if is_cell else _as_written(word)
            if len(entries) > limits.FORMS:
                raise _too_many(word)
            ends.append(len(entries))
        self.decisions.warn_of(MISFIT, "Give one id for each part between + signs.")
        if not task:
            refuse_unclear_question_marks(self.decisions)
        notation = task or {name: self._notation(style) for name, style in styles.items()}
        records = self._records(entries, notation)
        aligned = given_alignments(records, self.decisions)
        proposed = [record for record in records if record.entry.word.is_proposed]
        records = [record for record in records if not record.entry.word.is_proposed]
        for _, entry in proposed:
            self.decisions.note(PROPOSED_FORMS, entry.word.place)
        if self.links is None:
            forms, listed = self._distinct(records), None
        else:
            forms, listed = _linked(records, self._pairs(self.links, ends))
        if not forms:
            raise JaxcogError(f"{self.path}: found no forms.")
        present = {form.language for form in forms}
        languages = tuple(language for language in self.languages if language in present)
        notation = {name: notation[name] for name in languages}
        corpus = Corpus(languages, forms, listed, notation, aligned=aligned, is_one_way=bool(task))
        kept = [record for record in records if record.form.phones] if listed is None else []
        lacking = {word.language for word in self.words if word.cell in ASKED}
        reading = Reading(corpus, self.decisions, kept)
        return reading._replace(proposed=proposed, asked=lacking)

    def _notation(self, style: Style) -> str:
        if self.config.phonetize:
            return PHONETIZED
        unspaced = CHARACTERS if self.config.spelling == "characters" else UNSEGMENTED
        return SEGMENTED if style.votes > 0 else unspaced

    def _task(self, styles: dict[str, Style]) -> dict[str, str]:
        """Return the notations of a string-to-string task, whose cells hold nothing but words."""
        layouts = set(self.decisions.layouts.values())
        if (
            len(styles) != 2
            or self.config.phonetize
            or not layouts & {"pairs", "inflection", "table"}
        ):
            return {}
        spelling = UNSEGMENTED if self.config.spelling == "clusters" else CHARACTERS
        source, target = (name for name in self.languages if name in styles)
        if layouts == {"inflection"}:
            return {source: TAGGED, target: CHARACTERS}
        head = self.words[:2000]
        spelt, said = ([w.cell for w in head if w.language == name] for name in (source, target))
        is_ipa, is_unnamed = _is_ipa(spelt), [source, target] == SIDES
        if layouts == {"pairs"} and segmented_votes(spelt) <= 0:
            if styles[target].votes > 0:
                return {source: spelling, target: SEGMENTED}
            if is_unnamed and (all(c[0] in "/[" for c in said) or (_is_ipa(said) and not is_ipa)):
                return {source: spelling, target: UNSEGMENTED}
            if is_unnamed and not {*filter(str.isalpha, "".join(spelt[:9]))} & {*"".join(said[:9])}:
                return {source: spelling, target: spelling}  # another script
        if styles[source].votes < 0 < styles[target].votes and not (is_ipa or self.has_ids):
            return {source: spelling, target: SEGMENTED} if spelling == CHARACTERS else {}
        return {}

    def _records(self, entries: list[Entry], notation: dict[str, str]) -> list[Record]:
        texts: dict[str, dict[tuple[str, bool], None]] = defaultdict(dict)
        for word, text, *_ in entries:
            if len(text) > limits.CHARACTERS or text.count(" ") >= limits.PHONES:
                raise _too_long(word, text)
            texts[word.language][text, word.is_segmented] = None
        phones = {
            name: dict(zip(its_texts, self._phones(name, list(its_texts), notation[name])))
            for name, its_texts in texts.items()
        }
        records = []
        for entry in entries:
            word = entry.word
            segments = phones[word.language][entry.text, word.is_segmented]
            if len(segments) > limits.PHONES:
                raise _too_long(word, entry.text)
            if not segments:
                self.decisions.note(SILENT, word.place)
            kept = Form(word.language, segments, entry.set, word.gloss, word.part)
            records.append(Record(kept, entry))
        if lost := [entry for form, entry in records if not form.phones]:
            places = some((f"{empty.text!r} (line {empty.word.place.line})" for empty in lost), 3)
            warn(f"{self.path}: left out {len(lost)} forms that gave no phones: {places}.")
        return records

    def _phones(self, language: str, texts: list[tuple[str, bool]], notation: str) -> list[Phones]:
        if notation == PHONETIZED:
            words = espeak.phonetize([text for text, _ in texts], language, self.config.voices)
        else:
            words = [
                read_form(text, SEGMENTED if known else notation, self.config.stress)
                for text, known in texts
            ]
            words = with_laryngeals(words) if notation == UNSEGMENTED else words
        if len({phone for word in words for phone in word}) > limits.INVENTORY:
            raise JaxcogError(
                f"{self.path}: {language} has over {limits.INVENTORY:,} distinct phones, the "
                "limit. Are these words, or sentences?"
            )
        return words

    def _distinct(self, records: list[Record]) -> tuple[Form, ...]:
        first: dict[tuple, Form] = {}
        parts: dict[str, str] = {}
        for form, entry in records:
            if parts.setdefault(form.set, form.part) != form.part:
                raise JaxcogError(
                    f"Cognate set {form.set!r} is in both {parts[form.set]} and {form.part}. Give "
                    "all its forms the same split."
                )
            if form.phones and first.setdefault(form[:3], form) is not form:
                self.decisions.note(REPEATED, entry.word.place)
        return tuple(first.values())

    def _pairs(self, links: list[Pair], ends: list[int]) -> list[Pair]:
        """Turn links between words into pairs between their variants."""
        pairs = []
        for source, target, part in links:
            sources, targets = (range(ends[side], ends[side + 1]) for side in (source, target))
            if bool(sources) != bool(targets):
                self.decisions.note(HALF, self.words[source].place)
            is_itself = self.words[source].language == self.words[target].language
            pairs += [
                Pair(s, t, part)
                for s in sources
                for t in targets
                if not is_itself or s - sources[0] == t - targets[0]
            ]
        self.decisions.warn_of(HALF)
        return pairs


def usual_spellings(typed: Sequence[str], path: Path) -> dict[str, str]:
    """Map each way that a language's name is typed to the most common: `es`, `ES` and `es.`."""
    counts = Counter(typed)
    usual = {folded(name): name for name, _ in reversed(counts.most_common())}
    if others := [f"{n!r} as {usual[folded(n)]!r}" for n in counts if usual[folded(n)] != n]:
        warn(f"{path}: read the language {some(others)}.")
    return {name: usual[folded(name)] for name in counts}


def _is_ipa(cells: Sequence[str]) -> bool:
    return sum(bool(re.search("[ɐ-˿]", cell)) for cell in cells) > len(cells) / 5


def _by_spelling(words: Sequence[Word], source: str) -> Iterator[Word]:
    """Put the rows of one spelling in one set, as one word's answers. `word(2)` is `word`."""
    first: dict[tuple[str, str], str] = {}
    rows: dict[tuple[str, str], str] = {}
    for word in words:
        if word.language == source:
            word = word._replace(cell=re.sub(r"(?<=\S)\([0-9]+\)$", "", word.cell))
            rows[word.scope, word.row] = first.setdefault((word.part, word.cell), word.row)
        yield word._replace(row=rows.get((word.scope, word.row), word.row))


def _as_written(word: Word) -> list[Entry]:
    return [Entry(word, word.cell, word.scope + word.row)]


def _too_long(word: Word, text: str) -> JaxcogError:
    return JaxcogError(
        f"{word.place}: the {word.language} form {text[:20]!r}… is past the limit of "
        f"{limits.PHONES} phones."
    )


def _too_many(word: Word) -> JaxcogError:
    return JaxcogError(f"{word.place}: past the limit of {limits.FORMS:,} forms.")


def _linked(records: list[Record], links: list[Pair]) -> tuple[tuple[Form, ...], tuple[Pair, ...]]:
    """Return each word once, and the pairs. A cognate set is a group of words that pairs link."""
    forms = [record.form for record in records]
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
