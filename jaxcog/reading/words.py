"""A reader only finds the cells of a file's words, and this one place reads those."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from jaxcog.config import Config
from jaxcog.data.corpus import Form
from jaxcog.data.phones import segment
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading.cells import QUESTION, Style, forms_in, morphemes, style_of
from jaxcog.reading.decisions import Decisions, Place
from jaxcog.reading.judgements import Judgement, Slicing, slicing_of, start_again

LOAN = "loans put in no pair"
UNASSIGNED = "words without a cognate id put in no pair"
MISFIT = "words put in no pair, since their COGIDS or slices do not fit their morphemes"


class Word(NamedTuple):
    language: str
    cell: str
    place: Place
    row: str  # names its set, where no judgement does
    gloss: str = ""
    part: str = ""
    # None where the file's layout alone says what is cognate, as a table's rows do.
    judgements: tuple[Judgement, ...] | None = None
    is_loan: bool = False
    is_segmented: bool = False  # the format says so
    shares_its_row: bool = False  # with the words of other languages
    scope: str = ""  # comes before its sets' names, since each file of a split may count from 1
    extras: Mapping[str, str] = MappingProxyType({})  # its row's other cells, by column
    column: int | None = None  # its index in the file
    is_proposed: bool = False  # by `reconstruct`
    has_proposed_set: bool = False  # by detection


class Entry(NamedTuple):
    """`Entry` is one variant of a word, or a part of that, in one set."""

    word: Word
    text: str
    set: str
    is_alone: bool = False  # its set is one that the file does not have
    loan: str | None = None  # for a loan, the id that the file gives it


class Record(NamedTuple):
    """`Record` is a form, and what the file said of it. A repeated form has several records."""

    form: Form
    entry: Entry


def styles_of(words: Sequence[Word], question_mark: str) -> dict[str, Style]:
    """Return each language's style. One whose own cells do not tell is spaced like the others."""
    cells, known = defaultdict(list), Counter(w.language for w in words if w.is_segmented)
    for word in words:
        cells[word.language].append(word)
    styles = {}
    for language, its_words in cells.items():
        styles[language] = style_of([word.cell for word in its_words], question_mark)
        if known[language]:
            votes = style_of([word.cell for word in its_words if not word.is_segmented]).votes
            styles[language] = styles[language]._replace(votes=known[language] + votes)
    total = sum(style.votes for style in styles.values())
    return {name: style._replace(votes=style.votes or total) for name, style in styles.items()}


def refuse_unclear_question_marks(decisions: Decisions) -> None:
    if places := decisions.changes.get(QUESTION):
        lines = some(dict.fromkeys(p.line for p in places if p.file == places[0].file), 3)
        raise JaxcogError(
            f"{places[0].file}, line {lines}: ? could be a glottal stop, or mark a doubtful form. "
            "Add --set question_mark=letter or --set question_mark=doubt."
        )


def _parted(word: Word, form: str) -> Word:
    """Return a word with a judgement for each morpheme, of no set if it has none."""
    count = len(morphemes(form))
    if word.judgements and word.judgements[0].morphemes == count:
        return word
    judgements = tuple(Judgement("", str(place + 1), True, count) for place in range(count))
    return word._replace(judgements=judgements, gloss=word.gloss or word.scope + word.row)


class Interpreter:
    """This turns words into entries, by conventions that it first settles for the whole data."""

    def __init__(
        self, words: Sequence[Word], styles: dict[str, Style], config: Config, decisions: Decisions
    ) -> None:
        self.config, self.decisions, self.styles = config, decisions, styles
        judged = [(word, judgement) for word in words for judgement in word.judgements or ()]
        # In a column of numbers, ABVD's `x` marks a word that is left out.
        names = {judgement.set for _, judgement in judged}
        is_numbered = all(name.lstrip("-").isdecimal() for name in names - {"", "x", "X"})
        self.unassigned = {"", "x", "X"} if is_numbered and names - {"x", "X"} else {""}
        judged = [pair for pair in judged if pair[1].set not in self.unassigned]
        self.is_by_concept = self._ids_start_again(judged)
        self.slicing = self._slicing([p for p in judged if p[1].spans and not p[1].morphemes])

    def entries(self, word: Word) -> list[Entry]:
        forms, changes = self._forms(word)
        if self.config.cognates == "partial":
            entries = [
                e for form in forms for e in self._judged(_parted(word, form), form, changes)
            ]
        elif word.judgements is None and not word.is_loan:
            entries = [Entry(word, form, word.scope + word.row) for form in forms]
        else:
            entries = [entry for form in forms for entry in self._judged(word, form, changes)]
        for kind in sorted(changes):
            self.decisions.note(kind, word.place)
        return entries

    def _forms(self, word: Word) -> tuple[list[str], set[str]]:
        style = self.styles[word.language]
        return forms_in(word.cell, style._replace(votes=1) if word.is_segmented else style)

    def _judged(self, word: Word, form: str, changes: set[str]) -> Iterator[Entry]:
        prefix = f"{word.gloss}-{word.scope}" if self.is_by_concept else word.scope
        alone = f"alone-{word.row}-{word.language}" if word.shares_its_row else f"alone-{word.row}"
        judgements = word.judgements or (Judgement(""),)
        parts = [self._cut(word, form, each) if each.spans else form for each in judgements]
        if None in parts:
            changes.add(MISFIT)
        if not any(parts):
            yield Entry(word, form, prefix + alone, True)
        for index, (judgement, part) in enumerate(zip(judgements, parts)):
            set_name = prefix + alone + (f".{index}" if index else "")
            if not part:
                continue
            if word.is_loan or judgement.is_loan:
                changes.add(LOAN)
                yield Entry(word, part, set_name, True, judgement.set)
            elif judgement.set in self.unassigned:
                changes |= set() if self.config.detects else {UNASSIGNED}
                yield Entry(word, part, set_name, True)
            else:
                yield Entry(word, part, prefix + judgement.set)

    def _cut(self, word: Word, form: str, judgement: Judgement) -> str | None:
        return self.slicing.cut(form, self._segments(word, form), judgement)

    def _segments(self, word: Word, form: str) -> Sequence[str]:
        if word.is_segmented and len(self._forms(word)[0]) == 1:
            return word.cell.split()  # as the slices count them, with every mark
        is_spaced = word.is_segmented or self.styles[word.language].votes > 0
        return form.split() if is_spaced else segment(form)

    def _ids_start_again(self, judged: list[tuple[Word, Judgement]]) -> bool:
        if not judged:
            return False
        choice = self.config.ids
        if choice == "auto":
            members = ((word.gloss, word.scope + j.set) for word, j in judged if not j.is_loan)
            choice = "concept" if start_again(members) else "global"
            if choice == "concept":
                warn(
                    f"{judged[0][0].place.file}: cognate ids start again for each concept, and "
                    "are read so. If they do not, add --set ids=global."
                )
        self.decisions.choices["ids"] = choice
        return choice == "concept"

    def _slicing(self, judged: list[tuple[Word, Judgement]]) -> Slicing:
        sliced = [
            (form, self._segments(word, form), judgement)
            for word, judgement in judged
            for form in self._forms(word)[0]
        ]
        slicing = slicing_of(sliced, self.config.first_slice)
        if self.config.slices != "auto":
            slicing = slicing._replace(unit=self.config.slices)
        if sliced:
            self.decisions.choices |= {"slices": slicing.unit, "first_slice": str(slicing.first)}
        return slicing
