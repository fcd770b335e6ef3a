"""Score a filled table against a table of answers, as SIGTYP 2022 does."""

from collections import defaultdict
from pathlib import Path

from jaxcog.config import Config
from jaxcog.data.corpus import UNSEGMENTED, Phones
from jaxcog.data.names import spelt_as_in
from jaxcog.data.phones import clean, read_form, segmented_votes
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.metrics.sigtyp import score
from jaxcog.reading.cells import is_gap
from jaxcog.reading.layouts.sheets import read_layout


def score_file(path: Path, reference: Path, sheet: str = "") -> dict[str, float]:
    """Return SIGTYP's scores of a filled table.

    Every form of the reference is asked for. Other cells of `path` are not looked at.
    """
    golds = _cells(reference, sheet)
    languages = {language for _, language in golds}
    given = {
        (name, spelt_as_in(languages, spelling)): f
        for (name, spelling), f in _cells(path, sheet).items()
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


def _cells(path: Path, title: str) -> dict[tuple[str, str], str]:
    _, sheet, columns, _ = read_layout(path, Config(sheet=title), with_predictions=True)
    cells, languages = {}, columns.languages(sheet)
    for line, row in sheet.rows:
        for language, index in languages.items():
            name, form = row[0], row[index]
            if index and not is_gap(form):
                if (name, language) in cells:
                    raise JaxcogError(f"{path}, line {line}: a second {language} form for {name}.")
                cells[name, language] = clean(form)
    return cells
