"""Read and write CLDF Wordlists through pycldf. The metadata names each file and column."""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.data.corpus import Corpus
from jaxcog.data.names import key
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading import judgements
from jaxcog.reading.decisions import Place
from jaxcog.reading.draft import Draft
from jaxcog.reading.formats import wordlist
from jaxcog.reading.formats.columns import Columns, given_roles, wordlist_roles
from jaxcog.reading.formats.sheet import Row, Sheet, read_sheet
from jaxcog.reading.formats.text import check_size
from jaxcog.reading.judgements import Judgement
from jaxcog.reading.words import Record

TERMS = "http://cldf.clld.org/v1.0/terms.rdf#"
# The tables that are read, each with the file that it may be in though no metadata names it.
_COMPONENTS = {
    "Form": "forms.csv",
    "Language": None,
    "Parameter": None,
    "Cognate": "cognates.csv",
    "Borrowing": "borrowings.csv",
}
_USUAL_NAMES = {
    "formReference": "formid",
    "targetFormReference": "targetformid",
    "cognatesetReference": "cognatesetid",
    "segmentSlice": "segmentslice",
    "morphemeIndex": "morphemeindex",
}
_ROLES = {
    "languageReference": "doculect",
    "segments": "tokens",
    "form": "form",
    "parameterReference": "gloss",
}
STRAY = "judgements skipped whose Form_ID is that of no form"
Judged = dict[str, list[Judgement]]  # by a form's id


class Table(NamedTuple):
    sheet: Sheet
    terms: Mapping[str, int]  # the column of each of CLDF's terms

    def values(self, term: str) -> list[str]:
        index = self.column_of(term)
        return [""] * len(self.sheet.rows) if index is None else self.sheet.column(index)

    def column_of(self, term: str) -> int | None:
        return self.terms.get(term, self.sheet.find(_USUAL_NAMES.get(term, key(term))))


def find(folder: Path) -> Path | None:
    """Return the metadata file of a data set in this folder, or its bare `forms.csv`."""
    for pattern in ("*metadata.json", "forms.csv"):
        for path in (*sorted(folder.glob(f"cldf/{pattern}")), *sorted(folder.glob(pattern))):
            if path.suffix == ".csv" or b"cldf.clld.org" in path.read_bytes():
                return path
    return None


def read(path: Path, draft: Draft) -> None:
    """Read the table of forms as a wordlist, with what the other tables say of its words."""
    tables = _tables(path)
    forms = tables["Form"]
    is_given = not draft.config.detects
    judged = _judgements(tables["Cognate"], forms) if is_given and "Cognate" in tables else {}
    if judged:
        _warn_of_strays(tables["Cognate"], forms, draft)
    loans = set(tables["Borrowing"].values("targetFormReference") if "Borrowing" in tables else ())

    given = given_roles(forms.sheet.header.cells, draft.config, forms.sheet.path)
    if {"cognates", "partial-cognates"} & set(given.values()):
        judged = {}
    terms = _ROLES | ({"cognatesetReference": "cognates"} if is_given and not judged else {})
    roles = {forms.terms[t]: role for t, role in terms.items() if t in forms.terms}
    roles = {index: role for index, role in roles.items() if role not in given.values()} | given
    sheet = _with_names(tables, roles)
    columns = Columns(wordlist_roles(sheet, roles, is_given and not judged), {})
    _record(tables, columns, draft)

    words = list(wordlist.words_of(sheet, columns, draft))
    if is_given and not judged and not any(word.judgements for word in words):
        raise JaxcogError(
            f"{path}: this data set has no cognate judgements. {wordlist.NO_COGNATES}"
        )
    id_of = {row.line: form_id for row, form_id in zip(sheet.rows, forms.values("id"))}
    for word in words:
        form_id = id_of[word.place.line]
        draft.add(
            word._replace(
                row=str(word.place.line),
                judgements=tuple(judged.get(form_id, word.judgements or ())),
                is_loan=word.is_loan or form_id in loans,
            )
        )


def write(corpus: Corpus, folder: Path, records: Sequence[Record]) -> None:
    import pycldf

    forms, extras = [record.form for record in records], wordlist.extra_columns(records)
    given = {key(name): name for name in extras}
    are_ids = all(re.fullmatch(r"(?!\d+$)[\w-]+", name, re.ASCII) for name in corpus.languages)
    codes = {name: name if are_ids else str(i) for i, name in enumerate(corpus.languages, 1)}
    concepts = {g: str(i) for i, g in enumerate(dict.fromkeys(form.gloss for form in forms), 1)}
    spelt = extras.pop(given["form"]) if "form" in given else [""] * len(forms)
    columns: dict[str, list] = {
        "ID": _distinct(extras[given["id"]] if "id" in given else [""] * len(forms)),
        "Language_ID": [codes[form.language] for form in forms],
        "Parameter_ID": [concepts[form.gloss] for form in forms],
        "Form": [spelling or "".join(form.phones) for spelling, form in zip(spelt, forms)],
        "Segments": [list(form.phones) for form in forms],
    }
    if corpus.has_split:
        columns["Split"] = [form.part for form in forms]
    columns = dict(wordlist.beside(columns, records, extras))
    columns = {"Loan" if name == "LOAN" else name: values for name, values in columns.items()}

    dataset = pycldf.Wordlist.in_dir(folder)
    for component in ("LanguageTable", "ParameterTable", "CognateTable"):
        dataset.add_component(component)
    dataset.remove_columns("FormTable", "Source", "Comment")  # the source's own may take the names
    dataset.add_columns("FormTable", *list(columns)[5:])
    dataset.write(
        LanguageTable=[{"ID": id, "Name": name} for name, id in codes.items()],
        ParameterTable=[{"ID": id, "Name": gloss} for gloss, id in concepts.items()],
        CognateTable=[
            {"ID": id, "Form_ID": id, "Cognateset_ID": name}
            for id, (form, entry) in zip(columns["ID"], records)
            if (name := entry.loan if entry.is_alone else re.sub("^-", "set-", form.set))
        ],
        FormTable=[dict(zip(columns, row)) for row in zip(*columns.values())],
    )


def _distinct(ids: Sequence[str]) -> list[str]:
    """Keep each id that CLDF allows, and number the others and the repeats."""
    used = set(ids)
    found: dict[str, None] = {}
    for number, name in enumerate(ids, 1):
        if name in found or not re.fullmatch(r"[\w-]+", name, re.ASCII):
            name = f"{name}-{number}" if name in found else str(number)
            while name in used:
                name += "-1"
            used.add(name)
        found[name] = None
    return list(found)


def _judgements(cognates: Table, forms: Table) -> Judged:
    concepts = dict(zip(forms.values("id"), forms.values("parameterReference")))
    terms = "formReference", "cognatesetReference", "segmentSlice", "morphemeIndex"
    rows = list(zip(*map(cognates.values, terms)))
    # A table may count its sets from 0. The 0 that LingPy gives to the unassigned spans concepts.
    is_zero_a_set = len({concepts.get(form) for form, name, *_ in rows if name == "0"}) == 1
    judged = defaultdict(list)
    for form, name, spans, index in rows:
        of_cell = [Judgement(name)] if name == "0" and is_zero_a_set else judgements.of_word(name)
        for judgement in of_cell:
            judged[form].append(judgement._replace(spans=spans or index, is_by_morpheme=not spans))
    return dict(judged)


def _warn_of_strays(cognates: Table, forms: Table, draft: Draft) -> None:
    known = set(forms.values("id"))
    for row, form in zip(cognates.sheet.rows, cognates.values("formReference")):
        if form not in known:
            draft.decisions.note(STRAY, Place(cognates.sheet.path, row.line))
    draft.decisions.warn_of(STRAY)


def _with_names(tables: Mapping[str, Table], roles: Mapping[int, str]) -> Sheet:
    """Return the forms, with each concept's name in place of its id."""

    def names(component: str) -> dict[str, str]:
        table = tables.get(component)
        return dict(zip(table.values("id"), table.values("name"))) if table else {}

    # A language's id is easier to type than its name, unless it is a bare number.
    languages = {id: name for id, name in names("Language").items() if id.isdigit() and name}
    languages = languages if len(set(languages.values())) == len(languages) else {}
    concepts, counts = names("Parameter"), Counter(names("Parameter").values())
    glosses = {id: f"{n} ({id})" if n and counts[n] > 1 else n for id, n in concepts.items()}
    renamed = {"doculect": languages, "gloss": glosses}
    for index, role in roles.items():
        for _, cells in tables["Form"].sheet.rows if role in renamed else ():
            cell = cells[index].split("\n")[0]  # of several concepts, the first
            cells[index] = renamed[role].get(cell, cell)
    return tables["Form"].sheet


def _record(tables: Mapping[str, Table], columns: Columns, draft: Draft) -> None:
    columns.record(tables["Form"].sheet, draft.decisions)
    read = {"id": "id", "name": "name", "formReference": "form", "targetFormReference": "loan"}
    read |= {"cognatesetReference": "cognates", "segmentSlice": "slice", "morphemeIndex": "slice"}
    for component, table in tables.items():
        if component != "Form":
            sheet, roles = table.sheet, {table.column_of(term): role for term, role in read.items()}
            role_of = {name: roles.get(i, "ignore") for i, name in enumerate(sheet.header.cells)}
            draft.decisions.columns[sheet.path.name] = role_of
            if component in ("Language", "Parameter") and table.values("id") != table.values(
                "name"
            ):
                is_by_name = component == "Parameter" or all(map(str.isdigit, table.values("id")))
                roles.pop(table.column_of("id" if is_by_name else "name"), None)
            draft.decisions.unread += [
                f"{name} of {sheet.path.name}"
                for index, name in enumerate(sheet.header.cells)
                if index not in roles and any(sheet.column(index))
            ]


def _tables(path: Path) -> dict[str, Table]:
    import pycldf

    tables = {}
    try:
        with warnings.catch_warnings(action="ignore"):
            dataset = pycldf.Dataset.from_metadata(path) if path.suffix.lower() == ".json" else None
            for component, usual in _COMPONENTS.items():
                if dataset is not None and (table := dataset.get(f"{component}Table")) is not None:
                    tables[component] = _described(path, table)
                elif usual and (file := path.with_name(usual)).is_file() and file.stat().st_size:
                    tables[component] = _bare(file)
        if None in map(tables["Form"].column_of, ("id", "languageReference")):
            raise ValueError("its forms need an ID and a Language_ID")
    except JaxcogError:
        raise
    except UnicodeDecodeError:
        raise JaxcogError(
            f"{path}: a file of this data set is not UTF-8. Save it as UTF-8."
        ) from None
    except Exception as error:  # pycldf passes on whatever its JSON, CSV and zip readers raise
        raise JaxcogError(f"{path}: not a readable CLDF Wordlist ({error}).") from None
    return tables


def _bare(file: Path) -> Table:
    sheet = read_sheet(file)
    usual = {"languageReference": "languageid", "parameterReference": "parameterid"}
    usual |= {"segments": "segments", "form": "form", "cognatesetReference": "cognatesetid"}
    terms = {term: index for term, name in usual.items() if (index := sheet.find(name)) is not None}
    return Table(sheet, terms)


def _described(metadata: Path, table: Any) -> Table:
    if "://" in str(table.url):
        raise JaxcogError(f"{metadata}: the table {table.url} is not a local file. Download it.")
    if (file := metadata.parent / str(table.url)).is_file():
        check_size(file, file.stat().st_size)
    rows, described = list(table), {column.name: column for column in table.tableSchema.columns}
    names = list(dict.fromkeys([*described, *(rows[0] if rows else ())]))
    terms = {
        column.propertyUrl.uri.removeprefix(TERMS): index
        for index, column in enumerate(described.values())
        if column.propertyUrl
    }
    joints = [getattr(described.get(name), "separator", None) or " " for name in names]
    for term, index in terms.items():
        if term == "segments":  # where + divides them, each item is a morpheme
            joints[index] = " + " if joints[index].strip() == "+" else " "
        elif term == "parameterReference":
            joints[index] = "\n"
    cells = [[_text(row.get(name), joint) for name, joint in zip(names, joints)] for row in rows]
    numbered = [Row(line, row) for line, row in enumerate(cells, 2)]
    return Table(Sheet(file, Row(1, names), numbered), terms)


def _text(value: Any, joint: str) -> str:
    if isinstance(value, list):
        return joint.join(filter(None, (_text(item, joint) for item in value)))
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    return "\n".join(filter(None, map(clean, text.split("\n")))) if text else ""
