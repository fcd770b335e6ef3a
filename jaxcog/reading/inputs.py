"""Words that a user types are read as the training data was."""

import re
from collections.abc import Sequence

from jaxcog.config import Config
from jaxcog.data import limits
from jaxcog.data.corpus import CHARACTERS, PHONETIZED, TAGGED, Phones
from jaxcog.data.phones import TAGS, as_tags, clean, read_input
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.reading import espeak
from jaxcog.reading.cells import is_gap


def read_words(
    words: Sequence[str], language: str, notation: str, inventory: set[str], config: Config
) -> list[Phones]:
    """Return each word's phones. A blank word has none, and neither has one that is too long."""
    if notation in (CHARACTERS, TAGGED):
        words = [_source_in(word, notation) for word in words]
    texts = [clean(word) if len(word) <= limits.CHARACTERS else "" for word in words]
    if notation in TASKS:
        read = TASKS[notation].tokenise(texts, language)
    elif notation == PHONETIZED:
        read = espeak.phonetize(texts, language, config.voices)
    else:
        read = [read_input(text, notation, inventory, config.stress) for text in texts]
    read = [phones if len(phones) <= limits.PHONES else () for phones in read]
    if lost := [
        repr(word[:30]) for word, phones in zip(words, read) if word.strip() and not phones
    ]:
        warn(f"No prediction for {some(lost)}: a word needs 1 to {limits.PHONES} phones.")
    unseen = dict.fromkeys(p for phones in read for p in phones if p not in inventory)
    if unseen and not config.pieces:
        warn(f"Phones that {language} did not have in training: {some(unseen, 30)}.")
    return read


def _source_in(line: str, notation: str) -> str:
    """Return a word with its tags. It may be a line of a task's file, with the answer in it."""
    if notation == TAGGED:
        line = re.sub(r"\S*[;=]\S*", lambda part: as_tags(part[0]), line)
    word, *rest = line.split("\t")
    tags = [as_tags(cell) for cell in rest if TAGS.fullmatch(cell.replace(" ", "").strip())]
    text = " ".join([word, *tags[-1:]])
    if notation != TAGGED or not text.strip():
        return word
    if not re.search(rf"\S +({TAGS.pattern}|\[\S+\])$", text.strip()):
        raise JaxcogError(f"{line[:60]!r} needs its tags after a space or a tab: 'cantar V;PST'.")
    return text


def forms_by_language(words: Sequence[str], sources: Sequence[str]) -> list[Sequence[str]]:
    """Return each source language's forms."""
    if len(sources) == 1:
        return [words]
    rows = [re.split("\t" if "\t" in word else ",", word) for word in words]
    for word, row in zip(words, rows):
        if word.strip() and len(row) != len(sources):
            raise JaxcogError(
                f"{word[:60]!r} must hold a form for each of {', '.join(sources)}, between commas "
                "or tabs. Leave an unknown one empty."
            )
    cells = [[cell.strip() for cell in row] + [""] * len(sources) for row in rows]
    return [["" if is_gap(row[i]) else row[i] for row in cells] for i in range(len(sources))]
