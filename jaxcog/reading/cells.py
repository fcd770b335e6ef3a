"""Read a cell of forms, whatever format it comes from."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel

from jaxcog.data.phones import is_vowel, letters, segmented_votes

# What a reading may drop or mend.
GAP = "gap marks read as no form"
NUMBER = "bare numbers read as no form"
NOTE = "notes dropped"
OPTIONAL = "forms in brackets or with sounds in brackets, read without the brackets"
MARK = "marks of doubt, age or reconstruction dropped"
QUESTION = "question marks that could be a glottal stop"
BOUNDARY = "boundary marks dropped that divide nothing"
VARIANTS = "cells divided into variants"

_GAP = re.compile(r"[-‐-―−_?？… ]*|[Ø∅]|\.{2,}|[nN]/[aA]|#N/A|<NA>")
_NUMBER = re.compile(r"-?[0-9]+([.,][0-9]+)?")
_PLAIN = re.compile(r"[^][(){}<>（）⟨⟩‘“'\",;，；/／~∼|&⪤\n?？†*+_=-]*")
_TAGGED = re.compile(r"(\S )+(\[[A-Z][^] ]*\] )+\[[^] ]+\]")  # a lemma, as a corpus holds it
_CLOSERS = dict(zip("([{<（⟨‘“", ")]}>）⟩’”"))
_BRACKET = re.compile(r"[][(){}<>（）⟨⟩]|(?<=\s)[‘“]|[’”](?!\w)")
_DIVIDER = re.compile(r"(?<! )[,;]|[,;](?!/[\w+](?!\S))|[，；／\n]| [/~] ")
_QUOTED = re.compile(r"""(?<=\S\s)(["'])(\w[^"'\n]{0,80}\w)\1(?![^\s,;])""")
_NO_WORD = re.compile(r"(no|not) \w{3}.*|none|unknown|missing", re.IGNORECASE)
_BETWEEN_SLASHES = re.compile(r"(?<!\S)/([^/ ][^/]*)(?<! )/(?!\S)")
_INNER_QUESTION = re.compile(r"[^\W\d](\?| \? )[^\W\d]")
_SOUNDS = re.compile(r"[^][(){}.;?!0-9\n]+")
_LABEL = re.compile(
    "nouns?|verbs?|adj|adv|pron|prep|intr|trans|sing|plur|dual|masc|fem|neut|incl|excl|old|rare|loan"
    "|male|poss|obs|arch|dial|slang",
    re.IGNORECASE,
)
_TONE_CLASS = re.compile(r"^([^ /]{2,})/\d+$")
_EDGE = re.compile(r"^[-=+_ ]+|(?<![-=+_ /])[-=+_ ]+$")


class Style(NamedTuple):
    """`Style` is how a language's cells are written. No cell decides this for itself."""

    votes: int = 0  # above 0 where spaces divide phones
    question_mark: str = "doubt"  # or `letter`, as typed for ʔ, or `either`
    has_capitals: bool = False  # `NA` is a word, and not R's missing value
    letters: frozenset[str] = frozenset()  # of its forms, outside brackets
    signs: str = ""  # those of | and ~ that it has at a word's edge, and so are letters
    ends_in_question: bool = False  # too many forms do so to be doubtful


def style_of(cells: Sequence[str], question_mark: str = "auto") -> Style:
    texts = [
        _TONE_CLASS.sub(r"\1", text) for cell in cells for text in _variants(cell, Style(), set())
    ]
    texts = [text for text in texts if not is_gap(text)]
    asked, every = [text for text in texts if "?" in text], "\n".join(texts)
    if question_mark == "auto":
        inner = sum(bool(_INNER_QUESTION.search(text)) for text in asked)
        question_mark = (
            "letter" if 3 * inner >= len(asked) > 0 else "doubt" if "ʔ" in every else "either"
        )
    final = [is_vowel(text[-2:]) for text in asked if text.endswith("?")]
    return Style(
        segmented_votes(texts),
        question_mark,
        2 * sum(map(str.isupper, texts)) > len(texts),
        frozenset(re.sub(r"\(.*?\)", "", "\n".join(cells))),
        "".join(sign for sign in "|~" if re.search(rf"(?m)^\*?[{sign}]|[{sign}]$|\|\|", every)),
        len(final) >= max(10, len(texts) / 10) and all(final),
    )


def is_gap(cell: str) -> bool:
    """Tell whether a cell is empty, or only says that there is nothing to put in it."""
    return cell == "NA" or bool(_GAP.fullmatch(cell))


def forms_in(cell: str, style: Style) -> tuple[list[str], set[str]]:
    """Return a cell's forms as bare text, and the kinds of thing that were dropped or mended."""
    if cell == "NA" and style.has_capitals:
        return [cell], set()
    if is_gap(cell) or _NUMBER.fullmatch(cell):
        return [], {GAP if is_gap(cell) else NUMBER} if cell else set()
    if _PLAIN.fullmatch(cell) or _TAGGED.fullmatch(cell):
        return [cell], set()
    changes: set[str] = set()
    forms = [
        _unmarked(form, style, changes)
        for text in _variants(_with_plain_dividers(cell, style), style, changes)
        if not is_gap(text)
        for form in _between_slashes(text, style, changes)
    ]
    changes |= {NUMBER} if any(map(_NUMBER.fullmatch, forms)) else set()
    forms = [form for form in forms if not is_gap(form) and not _NUMBER.fullmatch(form)]
    return forms, changes | ({VARIANTS} if len(forms) > 1 else set() if forms else {GAP})


def morphemes(form: str, marks: str = "+_") -> list[str]:
    """Cut a form at its boundary marks. In LingPy's `_/+`, the mark is what follows the slash."""
    parts = re.split(rf"(?<!\S)\S*/[{marks}](?!\S)|[{marks}](?!/)", form)
    return [part.strip() for part in parts if part.strip()]


def without_outer_boundaries(form: str) -> str:
    return _EDGE.sub("", form)


def _with_plain_dividers(cell: str, style: Style) -> str:
    """Write a comma for each other sign that stands between two whole words."""

    def divider(match: re.Match) -> str:
        before, sign = re.split("[,;|~∼&⪤]", cell[: match.start()])[-1], match[1].replace("∼", "~")
        after = re.split("[,;|~∼&⪤]", cell[match.end() :])[0]
        shorter, is_spaced = min(map(letters, (before, after))), " " in match[0]
        is_alike = before != after and Indel.normalized_similarity(before, after) >= 0.5
        if sign in "&⪤":  # SAMPA has & for a vowel
            divides = sign == "⪤" or (is_spaced and style.votes <= 0) or (shorter > 2 and is_alike)
        elif style.votes > 0 or sign in style.signs:
            divides = shorter > 2 and is_alike
        else:
            divides = shorter > 1 and (sign == "|" or is_spaced or is_alike)
        return ", " if divides else match[0]

    return re.sub(" ?([|~∼&⪤]) ?", divider, cell)


def _variants(cell: str, style: Style, changes: set[str], depth: int = 0) -> list[str]:
    """Divide a cell where no bracket is open, and resolve each part's brackets."""
    if _PLAIN.fullmatch(cell):
        return [cell]
    parts: list[list[tuple[str, str]]] = [[]]
    for bracket, text in _pieces(_QUOTED.sub(r"“\2”", cell)):
        first, *others = [text] if bracket else _DIVIDER.split(text)
        parts[-1].append((bracket, first))
        parts += [[("", other)] for other in others]
    found: list[str] = []
    for pieces in parts:
        inside = sorted((piece for piece in pieces if piece[0]), key=lambda piece: piece[0] != "[")
        if not inside or any(letters(text) for bracket, text in pieces if not bracket):
            found.append(_without_notes(pieces, style, changes))
        elif depth < 3 and _is_a_word(pieces, inside[0], found):
            changes |= {OPTIONAL, NOTE} if inside[1:] else {OPTIONAL}
            found += _variants(inside[0][1], style, changes, depth + 1)
        else:
            changes.add(NOTE)
    return [text.strip() for text in found]


def _is_a_word(pieces: list[tuple[str, str]], first: tuple[str, str], before: list[str]) -> bool:
    """Tell a word in brackets from a note on a gap, or on the variant before it."""
    bracket, text = first
    if bracket in "{‘“" or _NO_WORD.fullmatch(text):
        return False
    if any(piece.strip() and piece.endswith(" ") for mark, piece in pieces if not mark):
        return False  # as in `--- (never heard)`
    last = before[-1].replace(" ", "") if before and bracket != "[" else ""
    return not last or Indel.normalized_similarity(last, text.replace(" ", "")) >= 0.4


def _pieces(cell: str) -> Iterator[tuple[str, str]]:
    """Yield the stretches of a cell, each with the outermost bracket that it is in, or none."""
    opener, depth, start = "", 0, 0
    marks = list(_BRACKET.finditer(cell))
    last = {match[0]: match.start() for match in marks}
    for match in marks:
        mark, at = match[0], match.start()
        if not opener and mark in _CLOSERS:
            # Left open, these are letters: of SAMPA, and Polynesian's glottal stop.
            is_note = mark in "([（" or cell[at - 1 : at + 2] == " < "
            if is_note or last.get(_CLOSERS[mark], 0) > at:
                yield "", cell[start:at]
                opener, start = mark, at + 1
        depth += mark == opener
        if opener and mark == _CLOSERS[opener] and not (depth := depth - 1):
            yield opener, cell[start:at]
            opener, start = "", at + 1
    yield opener, cell[start:]


def _without_notes(pieces: list[tuple[str, str]], style: Style, changes: set[str]) -> str:
    """Return a form with the sounds that its brackets hold, and without their notes."""
    outside = {index: text for index, (bracket, text) in enumerate(pieces) if not bracket}
    last = max((index for index, text in outside.items() if letters(text)), default=0)
    is_spaced = style.votes > 0 and any(" " in text.strip() for text in outside.values())
    form = ""
    for index, (bracket, text) in enumerate(pieces):
        if not bracket:
            form += re.sub(r"[])）]", "", text)
            continue
        is_attached = bool(form[-1:].strip() or letters(outside.get(index + 1, "")[:1]))
        if is_spaced:  # everything is set off here, so only a bracket at the end looks like a note
            is_phones = all(letters(token) <= 2 - token.isascii() for token in text.split())
            is_sounds = is_phones and (is_attached or index < last or _is_one_spaced(text))
        else:
            is_sounds = is_attached and " " not in text and not _is_a_note(text, form, style)
        is_sounds &= bracket not in "{‘“" and bool(_SOUNDS.fullmatch(text))
        changes.add(OPTIONAL if is_sounds else NOTE)
        form += re.split("[,/~]", text)[0] if is_sounds else ""
    return " ".join(form.split())


def _is_a_note(text: str, form: str, style: Style) -> bool:
    """Tell a word such as `noun` from sounds that are optional, at the end of a form."""
    if not form or not re.fullmatch("[A-Za-z]{3,}", text) or text in form:
        return bool(form) and text in ("pl", "sg", "tr", "vt")
    is_foreign = bool(style.letters) and not style.letters >= set(text)
    return bool(_LABEL.fullmatch(text)) or len(text) > 5 or (len(text) > 3 and is_foreign)


def _is_one_spaced(text: str) -> bool:
    return text[:1] == " " and len(text.split()) <= 2  # LingPy's `( a )`


def _between_slashes(text: str, style: Style, changes: set[str]) -> list[str]:
    """Return the forms that slashes mark or divide.

    `/a/` is a form, and `a/b` two. Among spaced phones, `a/b` is LingPy's way to write `b`.
    """
    if "/" not in text:
        return [text]
    if enclosed := _BETWEEN_SLASHES.search(text):
        outside = _BETWEEN_SLASHES.sub("", text)
        changes |= {NOTE} if letters(outside) else set()
        text = outside if letters(outside) else enclosed[1]
    if style.votes <= 0 or _TONE_CLASS.match(text) or re.fullmatch(r"[^ /]{2,}(/[^ /]{2,})+", text):
        return text.split("/")
    return [text]


def _may_be_glottal(form: str, style: Style) -> bool:
    if style.question_mark != "either":
        return False
    if style.votes > 0:
        return "?" in form.split() and " " in form.strip("? ")
    return (form[:1] == "?" and is_vowel(form[1:])) or (form[-1:] == "?" and style.ends_in_question)


def _unmarked(form: str, style: Style, changes: set[str]) -> str:
    bare = form.strip("*† " if style.question_mark == "letter" else "*†?？ ")
    if bare != form.strip():
        changes.add(QUESTION if _may_be_glottal(form.strip("*† "), style) else MARK)
    form = without_outer_boundaries(bare)
    form = re.sub(r"(?<!\S)([+_])( [+_](?!\S))+", r"\1", form)
    if form != bare:
        changes.add(BOUNDARY)
    if style.votes > 0 and " " in form:
        return " ".join(re.sub(r"(?<!/)\+(?!/)", " + ", form).split())
    return form
