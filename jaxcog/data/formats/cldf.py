"""CLDF Wordlists, through pycldf: the metadata says what each file and column is called."""

import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import MISSING, Draft, Entry, part_named, where
from jaxcog.data.formats.text import check_size
from jaxcog.data.formats.wordlist import NO_COGNATES, morphemes
from jaxcog.data.phones import clean
from jaxcog.errors import JaxcogError

TERMS = "http://cldf.clld.org/v1.0/terms.rdf#"
Rows = list[dict[str, Any]]


def find(folder: Path) -> Path | None:
    """The metadata file of a data set in this folder, or its bare `forms.csv`."""
    for pattern in ("*metadata.json", "forms.csv"):
        for path in (*sorted(folder.glob(f"cldf/{pattern}")), *sorted(folder.glob(pattern))):
            if path.suffix == ".csv" or b"cldf.clld.org" in path.read_bytes():
                return path
    return None


def read(path: Path, draft: Draft, keep: Sequence[str], needs_ids: bool) -> None:
    tables, forms_file = _tables(path)
    # An id is easier to type than a name, unless it is a bare number.
    names = {
        row["id"]: row.get("name") for row in tables["LanguageTable"] if str(row["id"]).isdigit()
    }
    names = names if len(set(names.values())) == len(names) else {}
    glosses = {row["id"]: row.get("name") or "" for row in tables["ParameterTable"]}
    loans = {row.get("targetFormReference") for row in tables["BorrowingTable"]}
    judgements = defaultdict(list)
    for row in tables["CognateTable"]:
        judgements[row.get("formReference")].append(row)
    has_ids = judgements or any(_set_of(row) for row in tables["FormTable"])
    if needs_ids and not has_ids:
        raise JaxcogError(f"{path}: this data set has no cognate judgements. {NO_COGNATES}")

    for line, row in enumerate(tables["FormTable"], 2):
        language = clean(str(names.get(row["languageReference"]) or row["languageReference"] or ""))
        segments = clean(
            " ".join(filter(None, _listed(row.get("segments") or row.get("Segments"))))
        )
        text, place = segments or clean(row.get("form") or ""), (forms_file, line)
        if text in MISSING or (keep and language not in keep):
            continue
        concept = next(iter(_listed(row.get("parameterReference"))), "")
        part = part_named(row["Split"], place) if row.get("Split") else ""
        is_loan = row["id"] in loans or str(row.get("Loan")).lower() == "true"
        own = [
            j for j in judgements.get(row["id"], [row]) if _set_of(j) and needs_ids and not is_loan
        ]
        words = [(_slice(text, judgement, place), _set_of(judgement)) for judgement in own]
        for word, name in words or [(text, f"alone-{line}")]:
            gloss = clean(str(glosses.get(concept, concept)))
            draft.add(Entry(language, word, name, place, gloss, part, bool(segments)))


def write(corpus: Corpus, folder: Path) -> None:
    import pycldf

    are_ids = all(re.fullmatch(r"(?!\d+$)[\w-]+", name, re.ASCII) for name in corpus.languages)
    ids = {name: name if are_ids else str(index) for index, name in enumerate(corpus.languages, 1)}
    concepts = {g: str(i) for i, g in enumerate(dict.fromkeys(f.gloss for f in corpus.forms), 1)}
    dataset = pycldf.Wordlist.in_dir(folder)
    for component in ("LanguageTable", "ParameterTable", "CognateTable"):
        dataset.add_component(component)
    if corpus.has_split:
        dataset.add_columns("FormTable", "Split")
    numbered = [(str(index), form) for index, form in enumerate(corpus.forms, 1)]
    dataset.write(
        LanguageTable=[{"ID": id, "Name": name} for name, id in ids.items()],
        ParameterTable=[{"ID": id, "Name": gloss} for gloss, id in concepts.items()],
        CognateTable=[
            {"ID": id, "Form_ID": id, "Cognateset_ID": form.set} for id, form in numbered
        ],
        FormTable=[
            {
                "ID": id,
                "Language_ID": ids[form.language],
                "Parameter_ID": concepts[form.gloss],
                "Form": "".join(form.phones),
                "Segments": list(form.phones),
                "Split": form.part,
            }
            for id, form in numbered
        ],
    )


def _tables(path: Path) -> tuple[dict[str, Rows], Path]:
    """Each component's rows, keyed by CLDF's terms as well as by the data set's own names."""
    import pycldf

    tables: dict[str, Rows] = defaultdict(list)
    try:
        with warnings.catch_warnings(action="ignore"):
            is_bare = path.suffix != ".json"
            dataset = (
                pycldf.Dataset.from_data(path) if is_bare else pycldf.Dataset.from_metadata(path)
            )
            forms_file = path.parent / str(dataset["FormTable"].url)
            for name in ("Form", "Language", "Parameter", "Cognate", "Borrowing"):
                if (table := dataset.get(f"{name}Table")) is None:
                    continue
                if "://" in str(table.url):
                    raise JaxcogError(
                        f"{path}: the table {table.url} is not a local file. Download it."
                    )
                if (file := path.parent / str(table.url)).is_file():
                    check_size(file, file.stat().st_size)
                columns = [column for column in table.tableSchema.columns if column.propertyUrl]
                terms = {
                    column.propertyUrl.uri.removeprefix(TERMS): column.name for column in columns
                }
                tables[f"{name}Table"] = [
                    row | {t: row.get(n) for t, n in terms.items()} for row in table
                ]
            for row in tables["FormTable"][:1]:
                row["id"], row["languageReference"]
    except JaxcogError:
        raise
    except UnicodeDecodeError:
        raise JaxcogError(
            f"{path}: a file of this data set is not UTF-8. Save it as UTF-8."
        ) from None
    except Exception as error:  # pycldf passes on whatever its JSON, CSV and zip readers raise
        raise JaxcogError(f"{path}: not a readable CLDF Wordlist ({error}).") from None
    return tables, forms_file


def _listed(value: Any) -> list:
    return value if isinstance(value, list) else str(value).split() if value else []


def _set_of(row: dict[str, Any]) -> str:
    return clean(str(row.get("cognatesetReference") or row.get("Cognateset_ID") or ""))


def _slice(text: str, judgement: dict[str, Any], place: tuple[Path, int]) -> str:
    """The part of a form that a partial cognate judgement is about."""
    by_morpheme = _listed(judgement.get("Morpheme_Index"))
    spans = _listed(judgement.get("segmentSlice") or judgement.get("Segment_Slice")) or by_morpheme
    if not spans:
        return text
    bounds = [re.fullmatch(r"([1-9]\d{0,3})(?::([1-9]\d{0,3}))?", str(span)) for span in spans]
    indices = [i for b in bounds if b for i in range(int(b[1]) - 1, int(b[2] or b[1]))]
    # Lexibank counts morphemes, though the ontology says segments: those only when they must be.
    for units, joint in ((morphemes(text), " + "), (text.split(), " ")):
        if all(bounds) and indices and max(indices) < len(units):
            return joint.join(units[index] for index in indices)
    raise JaxcogError(
        f"{where(place)}: the slice {' '.join(map(str, spans))} does not fit {text!r}."
    )
