"""LingPy and EDICTOR wordlists: a row for each word."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

from jaxcog.data.corpus import Corpus
from jaxcog.data.draft import MISSING, Draft, Entry, alternatives, part_named, where
from jaxcog.data.formats.sheet import Sheet, write_sheet
from jaxcog.data.formats.table import GLOSS_NAMES, SET_NAMES
from jaxcog.errors import JaxcogError, some, warn

LANGUAGE_NAMES = ("doculect", "language", "taxa", "taxon", "languageid", "variety")
TOKEN_NAMES = ("tokens", "segments")
TEXT_NAMES = ("ipa", "transcription", "form", "word", "value", "counterpart")
NO_COGNATES = "Add a COGID column, or let LingPy find the sets with --cognates detect."


def is_wordlist(sheet: Sheet) -> bool:
    return sheet.find(*LANGUAGE_NAMES) is not None


def morphemes(text: str) -> list[str]:
    return [morpheme.strip() for morpheme in re.split("[+_]", text) if morpheme.strip()]


def read(sheet: Sheet, draft: Draft, keep: Sequence[str], needs_ids: bool, part: str = "") -> None:
    columns = [sheet.find(*names) for names in (LANGUAGE_NAMES, TOKEN_NAMES, TEXT_NAMES)]
    columns += [sheet.find(*GLOSS_NAMES, "parameterid"), sheet.find("split", "partition")]
    whole = sheet.find(*SET_NAMES) if needs_ids else None
    partial = sheet.find("cogids") if needs_ids and whole is None else None
    place = sheet.path, sheet.header.line
    if columns[1] is None and columns[2] is None:
        raise JaxcogError(f"{where(place)}: a wordlist needs a TOKENS or an IPA column.")
    if needs_ids and whole is None and partial is None:
        raise JaxcogError(f"{where(place)}: this wordlist has no cognate ids. {NO_COGNATES}")

    spellings, entries = _spellings(sheet), []
    for number, (line, cells) in enumerate(sheet.rows, 1):
        language, tokens, text, gloss, split, ids = (
            "" if index is None else cells[index]
            for index in (*columns, partial if whole is None else whole)
        )
        language, is_segmented = spellings[language], tokens not in MISSING
        if cells[0].startswith("#") or (keep and language and language not in keep):
            continue
        place = sheet.path, line
        for form in alternatives(tokens if is_segmented else text):
            own = part if columns[4] is None else part_named(split, place)
            words = [(form, ids)] if partial is None else _by_morpheme(form, ids.split(), place)
            for index, (word, name) in enumerate(words):
                name = re.sub(
                    r"^(-?\d+)[.,]0+$", r"\1", unicodedata.normalize("NFKC", name)
                )  # as a spreadsheet may write it
                if name in MISSING or re.fullmatch(
                    r"0+|-\d+|NaN|NA|#.*[!?]", name
                ):  # unassigned, or a loan
                    name = f"alone-{number}" + f".{index}" * bool(index)
                entries.append(
                    Entry(
                        language,
                        word,
                        f"{part}-" * bool(part) + name,
                        place,
                        gloss,
                        own,
                        is_segmented,
                    )
                )
    for entry in within_concepts(entries):
        draft.add(entry)


def write(corpus: Corpus, path: Path) -> None:
    names = dict.fromkeys(form.set for form in corpus.forms)
    is_numbered = all(re.fullmatch(r"[1-9]\d*", name) for name in names)
    ids = {name: name if is_numbered else str(index) for index, name in enumerate(names, 1)}
    rows = [["ID", "DOCULECT", "CONCEPT", "IPA", "TOKENS", "COGID", *["SPLIT"] * corpus.has_split]]
    for index, (language, phones, name, gloss, part) in enumerate(corpus.forms, 1):
        row = [
            str(index),
            language,
            gloss or f"set {name}",
            "".join(phones),
            " ".join(phones),
            ids[name],
        ]
        rows.append(row + [part] * corpus.has_split)
    write_sheet(path, rows, ".tsv")


def within_concepts(entries: list[Entry]) -> list[Entry]:
    """Some lists count their cognate ids from 1 for each concept. Set 1 then has every concept."""
    glosses = defaultdict(set)
    for entry in entries:
        glosses[entry.set].add(entry.gloss)
    concepts = len({entry.gloss for entry in entries})
    if concepts < 3 or max(map(len, glosses.values())) < 0.9 * concepts or len(glosses) == 1:
        return entries
    warn(f"{entries[0].place[0]}: cognate ids start again for each concept, and are read so.")
    return [entry._replace(set=f"{entry.gloss}-{entry.set}") for entry in entries]


def _spellings(sheet: Sheet) -> dict[str, str]:
    """From each way that a name is typed to the most common: `es`, `ES` and `es.` are one."""
    typed = Counter(sheet.column(sheet.find(*LANGUAGE_NAMES) or 0))
    plain = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in typed}
    usual = {plain[name]: name for name, _ in reversed(typed.most_common())}
    if others := [
        f"{name!r} as {usual[plain[name]]!r}" for name in typed if usual[plain[name]] != name
    ]:
        warn(f"{sheet.path}: read the language {some(others)}.")
    return {name: usual[plain[name]] for name in typed}


def _by_morpheme(form: str, ids: list[str], place: tuple[Path, int]) -> list[tuple[str, str]]:
    parts = morphemes(form)
    if len(ids) <= 1 and (len(parts) == 1 or ids in ([], ["0"])):
        return [(form, "".join(ids))]
    if len(parts) != len(ids):
        raise JaxcogError(
            f"{where(place)}: {len(parts)} morphemes, but {len(ids)} ids in COGIDS. Give one id "
            "for each part between + signs."
        )
    return list(zip(parts, ids))
