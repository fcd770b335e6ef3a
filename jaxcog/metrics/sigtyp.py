"""These are the scores of the SIGTYP 2022 task on reflex prediction (List et al. 2022)."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from jaxcog.data.cells import is_gap
from jaxcog.data.cognacy import lingpy
from jaxcog.data.corpus import Phones
from jaxcog.data.formats.columns import columns_of
from jaxcog.data.formats.sheet import read_sheet
from jaxcog.data.names import spelt_as_in
from jaxcog.data.phones import UNSEGMENTED, clean, read_form, segmented_votes
from jaxcog.exceptions import JaxcogError, some, warn

KEYS = ("ed", "ned", "bcubed_f", "bleu")


def score_file(path: Path, reference: Path) -> dict[str, float]:
    """Return SIGTYP's scores of a filled table.

    Every form of the reference is asked for. Other cells of `path` are not looked at.
    """
    golds = _cells(reference)
    languages = {language for _, language in golds}
    given = {
        (name, spelt_as_in(languages, spelling)): f for (name, spelling), f in _cells(path).items()
    }
    if not golds.keys() & given.keys():
        raise JaxcogError(f"{path} has none of the cells of {reference}. Compare their ids.")
    if missing := [f"{language} in {name}" for name, language in golds.keys() - given.keys()]:
        warn(
            f"{path} lacks {len(missing)} forms, which count as wrong: {some(sorted(missing), 3)}."
        )
    by_language = defaultdict(list)
    for cell, gold in golds.items():
        by_language[cell[1]].append((given.get(cell, ""), gold))
    return score([_phones(forms, f"{path}: {name}") for name, forms in by_language.items()])


def score(languages: Sequence[Sequence[tuple[Phones, Phones]]]) -> dict[str, float]:
    """Return the mean over languages, from each one's predictions and gold forms."""
    return dict(zip(KEYS, map(fmean, zip(*map(_of_language, languages)))))


def _of_language(words: Sequence[tuple[Phones, Phones]]) -> tuple[float, ...]:
    """Score one language's words.

    The gold form goes first, to the aligner and to BLEU, as in the task's published tables.
    """
    with lingpy() as library:
        from lingrex.util import bleu_score

        aligned = [list(zip(*library.nw_align(list(b), list(a))[:2])) for a, b in words]
    edits = [sum(a != b for a, b in columns) for columns in aligned]
    pairs = [column for columns in aligned for column in columns]
    precision, recall = _bcubed(pairs, 0), _bcubed(pairs, 1)
    return (
        fmean(edits),
        fmean(count / len(columns) for count, columns in zip(edits, aligned)),
        2 * precision * recall / (precision + recall),
        fmean(bleu_score(list(gold), list(word), n=4, trim=False) for word, gold in words),
    )


def _bcubed(columns: list[tuple[str, str]], side: int) -> float:
    """Return how often two columns that are alike on one side are alike on the other too."""
    sizes = Counter(column[side] for column in columns)
    return sum(n * n / sizes[column[side]] for column, n in Counter(columns).items()) / len(columns)


def _phones(forms: list[tuple[str, str]], where: str) -> list[tuple[Phones, Phones]]:
    """Spaced forms are split as the task splits them, with no regard for LingPy's notation."""
    given_votes, gold_votes = map(segmented_votes, zip(*forms))
    if given_votes * gold_votes < 0:
        raise JaxcogError(
            f"{where} is spaced unlike the reference. Put spaces between phones in both or neither."
        )

    def read(form: str) -> Phones:
        if given_votes + gold_votes < 0:
            return read_form(form, UNSEGMENTED) or (form,)
        return tuple(form.split())

    return [(read(a) if a else ("Ø",) * 2 * len(read(b)), read(b)) for a, b in forms]


def _cells(path: Path) -> dict[tuple[str, str], str]:
    sheet = read_sheet(path, with_predictions=True)
    cells, languages = {}, columns_of(sheet).languages(sheet)
    for line, row in sheet.rows:
        for language, index in languages.items():
            name, form = row[0], row[index]
            if index and not is_gap(form):
                if (name, language) in cells:
                    raise JaxcogError(f"{path}, line {line}: a second {language} form for {name}.")
                cells[name, language] = clean(form)
    return cells
