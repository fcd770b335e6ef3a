"""Decide what each column of a table or a wordlist holds. The user's word comes before a guess."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rapidfuzz.distance import Indel
from rapidfuzz.process import cdist

from jaxcog.config import Config
from jaxcog.data.names import folded, key, spelt_as_in
from jaxcog.data.phones import segmented_votes
from jaxcog.exceptions import JaxcogError, unknown, warn
from jaxcog.reading.cells import is_gap
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.draft import PART_NAMES
from jaxcog.reading.formats.sheet import Sheet
from jaxcog.reading.judgements import has_an_id_for_each_morpheme, ids_in
from jaxcog.reading.proposals import TWIN

# The usual names of the columns of each role, the likeliest first.
_NAMES = {
    "doculect": "doculect language taxa taxon languageid variety languagename doculectid",
    "tokens": "tokens segments phones",
    "form": "ipa transcription form word value counterpart wordform phonetic rawipa reflex",
    "gloss": "gloss glosses concept meaning translation parameter definition parameterid conceptid "
    "conceptname concepticongloss concepticonid parametername glossid",
    "cognates": "cogid cognateset cognatesetid cognateid cogset setid set cognacy cognateclass "
    "cogclass cognates cognate crossid cog",
    "partial-cognates": "cogids crossids partialids partialcognacy",
    "loan": "loan loans isloan loanword borrowed borrowing isborrowed",
    "split": "split partition",
}
NAMES = {role: names.split() for role, names in _NAMES.items()}
ROLES = ("language", *NAMES, "id", "ignore")

_MEANINGS = r"gloss(es)?|concepts?|concepticon|meanings?|translation"
_REMARKS = (
    r"id|ids|index|row|number|nr|item|entry|notes?|comments?|remarks?|pos|part of speech|category"
    r"|domain|semantic field|status|unnamed|etymology"
)
_ORIGINS = r"sources?|references?|page|date|speaker"
_NOT_A_LANGUAGE = re.compile(rf"\b({_MEANINGS}|{_REMARKS}|{_ORIGINS})\b")
_MAY_BE_A_LANGUAGE = re.compile(r"^id$|\b(sources?|references?|speaker)\b")
_ENGLISH = "english", "en", "eng"
ALIKE, UNLIKE = 0.25, 0.15  # of `_kinship`: cognates lie above the one, and glosses below the other
_BRACKETS = re.compile(r"[(\[{（].*[)\]}）]")
_MAY_BE_WORDS = "cognate", "cognates", "cog"
_STARLING = "#", "cognates"
_HAN = re.compile("[\u3400-\u9fff\uf900-\ufaff\U00020000-\U000323af]")


class Columns(NamedTuple):
    roles: dict[int, str]  # a column that has none is ignored
    # In a table, the columns of cognate ids or loans that are about one language, by its column.
    about: dict[tuple[str, int], int]

    def find(self, role: str) -> int | None:
        return next((index for index, its_role in self.roles.items() if its_role == role), None)

    @property
    def is_wordlist(self) -> bool:
        return self.find("doculect") is not None

    def languages(self, sheet: Sheet) -> dict[str, int]:
        found: dict[str, int] = {}
        for index, name in enumerate(sheet.header.cells):
            if self.roles.get(index) == "language":
                if name in found or not name:
                    fault = f"two columns are called {name!r}"
                    raise JaxcogError(
                        f"{sheet.path}, line {sheet.header.line}: "
                        f"{fault if name else f'column {index + 1} has no name'}. Name each once, "
                        f"or add --column {index + 1}=ignore."
                    )
                found[name] = index
        return found

    def extras(self, sheet: Sheet, *roles: str) -> dict[str, int]:
        """Return the columns that are ignored or have one of some roles, by a name of their own."""
        ids = {index for (role, _), index in self.about.items() if role == "cognates"}
        kept = [index for index in range(len(sheet.header.cells)) if index not in ids]
        names = _labels(sheet)
        return {names[i]: i for i in kept if self.roles.get(i, "ignore") in ("ignore", *roles)}

    @property
    def has_ids(self) -> bool:
        roles = [*self.roles.values(), *(role for role, _ in self.about)]
        return "cognates" in roles or "partial-cognates" in roles

    def record(self, sheet: Sheet, decisions: Decisions) -> None:
        names = _labels(sheet)
        about = {at: f"{role} of {names[language]}" for (role, language), at in self.about.items()}
        decisions.columns[sheet.path.name] = {
            name: about.get(index) or self.roles.get(index, "ignore")
            for index, name in enumerate(names)
        }
        if sheet.title:
            decisions.sheets[sheet.path.name] = sheet.title


def given_roles(
    names: Sequence[str], config: Config, source: object, must_exist: bool = True
) -> dict[int, str]:
    """Return the roles that the `columns` setting gives, to columns by name or by number."""
    roles: dict[int, str] = {}
    for text in config.columns:
        name, _, role = (piece.strip() for piece in text.rpartition("="))
        if not name or role.lower() not in ROLES:
            raise JaxcogError(f"--column takes NAME=ROLE. {unknown('role', role, ROLES)}")
        is_named = (name := spelt_as_in(names, name)) in names
        if is_named or (name.isdecimal() and 1 <= int(name) <= len(names)):
            index = names.index(name) if is_named else int(name) - 1
            if roles.setdefault(index, role.lower()) != role.lower():
                raise JaxcogError(f"--column gives {name} two roles. Keep one.")
        elif must_exist:
            raise JaxcogError(f"{source}: {unknown('column', name, names)}")
    return roles


def columns_of(sheet: Sheet, config: Config, is_by_word: bool | None = None) -> Columns:
    """Return each column's role. Unless told, a column that names languages makes a wordlist."""
    roles = given_roles(sheet.header.cells, config, sheet.path)
    if is_by_word is None:
        is_by_word = not {"form", "tokens", "doculect"}.isdisjoint(roles.values())
        is_by_word |= any(roles.get(i, "language") == "language" for i in _named(sheet, "doculect"))
    if not is_by_word:
        return _of_table(sheet, roles, config)
    roles = {index: "doculect" if role == "language" else role for index, role in roles.items()}
    roles = wordlist_roles(sheet, roles)
    ids = [index for index, role in roles.items() if config.detects and role.endswith("cognates")]
    unread = [index for index in ids if not _is_to_be_completed(sheet, index, roles[index], config)]
    return Columns({index: role for index, role in roles.items() if index not in unread}, {})


def wordlist_roles(
    sheet: Sheet, given: Mapping[int, str], needs_ids: bool = True
) -> dict[int, str]:
    roles = dict(given)
    _assign(roles, "split", _of_parts(sheet, "part"))
    for role in ("doculect", "tokens", "form", "gloss", "loan", "split"):
        _assign(roles, role, _filled_first(sheet, _named(sheet, role)))
    if needs_ids and {"cognates", "partial-cognates"}.isdisjoint(roles.values()):
        kinds = {i: role for role in ("cognates", "partial-cognates") for i in _named(sheet, role)}
        free = [index for index in kinds if index not in roles]
        forms = [
            i for role in ("tokens", "form") for i, its_role in roles.items() if its_role == role
        ]
        counts = {i: sum(any(ids_in(cell)) for cell in sheet.column(i)[:5000]) for i in free}
        # A column with a few stray ids gives way to a full one.
        for index in sorted(free, key=lambda index: 4 * counts[index] <= max(counts.values()))[:1]:
            roles[index] = kinds[index]
            if forms and has_an_id_for_each_morpheme(sheet.column(forms[0]), sheet.column(index)):
                roles[index] = "partial-cognates"
    return roles


def _is_to_be_completed(sheet: Sheet, index: int, role: str, config: Config) -> bool:
    """Tell whether detection goes on from ids: of its own kind, and proposed or not all given."""
    is_open = sheet.find(key(TWIN + sheet.header.cells[index])) is not None
    is_open |= not all(any(ids_in(cell)) for cell in sheet.column(index))
    return (
        is_open and _has_ids(sheet, index) and (role == "cognates") == (config.cognates == "detect")
    )


def is_a_remark(name: str) -> bool:
    """Tell whether a column's name says that it holds no forms."""
    is_telling = _NOT_A_LANGUAGE.search(_BRACKETS.sub("", name.casefold().replace("_", " ")))
    return bool(is_telling) and not any(key(name) in names for names in NAMES.values())


def _of_table(sheet: Sheet, roles: dict[int, str], config: Config) -> Columns:
    names = sheet.header.cells
    wanted = {spelt_as_in(names, name) for name in config.languages}
    roles = {i: "language" for i, name in enumerate(names) if name in wanted} | roles
    about = _about_one_language(sheet, roles)
    roles |= dict.fromkeys(about.values(), "ignore")
    ids = sorted(_named(sheet, "cognates"), key=lambda index: not _has_ids(sheet, index))
    ids += [i for i in _named(sheet, "partial-cognates") if _has_ids(sheet, i)]
    parts = [i for i, name in enumerate(names) if key(name) == "part"]
    _assign(
        roles, "split", [*_of_parts(sheet, *NAMES["cognates"]), *_named(sheet, "split"), *parts]
    )
    # A column that is called "cognate" may well hold the cognates themselves.
    ids = [i for i in ids if key(names[i]) not in _MAY_BE_WORDS or _has_codes(sheet, i)]
    _assign(roles, "cognates", sorted(ids, key=lambda index: not _has_ids(sheet, index)))
    roles = dict.fromkeys(ids, "ignore") | roles
    _assign(roles, "loan", _named(sheet, "loan"))
    _assign(roles, "gloss", _filled_first(sheet, _named(sheet, "gloss")))
    likely = [
        index
        for index, name in enumerate(map(folded, names))
        if roles.get(index, "language") == "language" and name not in ("", *_ENGLISH)
        if (_MAY_BE_A_LANGUAGE.search(name) or not is_a_remark(name))
        and _share(r"[^\W\d]", _cells(sheet, index))
    ]
    is_id_first = _is_first_an_id(sheet) or (
        key(names[0]) == "id" and 0 not in roles and not _holds_forms(sheet, 0, likely)
    )
    merged = set().union(*sheet.merged.values())
    numbers = [i for i, name in enumerate(names) if key(name) in ("id", "no", "nr", "number")]
    numbers = [i for i in numbers if _has_digits(sheet, i) and merged & set(sheet.column(i))]
    if "cognates" not in roles.values():
        _assign(roles, "id", [*numbers, 0] if is_id_first else numbers)
    if len(names) > 2 and not (names[0] or is_id_first or _kinship(sheet, 0, likely) > ALIKE):
        _assign(roles, "gloss", [0])

    candidates = [i for i in range(len(names)) if i not in roles and _holds_forms(sheet, i, likely)]
    is_starling = bool(about)
    sure = [index for index, role in roles.items() if role == "language"]
    for index in candidates:
        others = [other for other in (*sure, *candidates) if other != index]
        if not _means_the_set(sheet, index, others, is_starling, config):
            roles[index] = "language"
            continue
        is_character = bool(_HAN.search("".join(sheet.column(index))))
        free = [role for role in ("id", "gloss")[not is_character :] if role not in roles.values()]
        free = [role for role in free if role != "id" or "cognates" not in roles.values()]
        roles[index] = free[0] if free else "ignore"
        if not is_starling and not config.languages:
            warn(
                f"{sheet.path}: took {names[index]!r} for a gloss. If it is a language, add "
                f"--column {index + 1}=language."
            )
    return Columns(roles, about)


def _about_one_language(sheet: Sheet, roles: Mapping[int, str]) -> dict[tuple[str, int], int]:
    """Find columns such as Starling's `Latin #`, or `Latin cogid` and `Latin loan`."""
    names, found = [folded(name) for name in sheet.header.cells], {}
    for index, name in enumerate(names):
        after = re.fullmatch(r"(?P<of>.+?)[ _.:-]*(?P<what>#|(?<=[ _.:-])\(?[a-z]+\)?\??)", name)
        before = re.fullmatch(r"(?P<what>[a-z]+)\??[ _.:-]+\(?(?P<of>.+?)\)?", name)
        for parts in filter(None, (after, before) if index not in roles else ()):
            for role in ("cognates", "loan"):
                is_role = key(parts["what"]) in NAMES[role] or (parts["what"], role) == _STARLING
                if is_role and parts["of"] in names:
                    found[role, names.index(parts["of"])] = index
    return found


def _labels(sheet: Sheet) -> list[str]:
    names = sheet.header.cells
    return [
        name if name and names.index(name) == index else f"{name} column {index + 1}".strip()
        for index, name in enumerate(names)
    ]


def _named(sheet: Sheet, role: str) -> list[int]:
    header = [key(name) for name in sheet.header.cells]
    return [header.index(name) for name in NAMES[role] if name in header]


def _of_parts(sheet: Sheet, *names: str) -> list[int]:
    """Return the columns with one of some names that hold train, dev and test."""
    named = [index for index, name in enumerate(sheet.header.cells) if key(name) in names]
    return [i for i in named if set() < {*map(str.lower, _cells(sheet, i))} <= {*PART_NAMES}]


def _filled_first(sheet: Sheet, indices: list[int]) -> list[int]:
    return sorted(indices, key=lambda index: all(is_gap(row.cells[index]) for row in sheet.rows))


def _assign(roles: dict[int, str], role: str, candidates: Iterable[int]) -> None:
    """Give a role to the first column that has none, unless another column has that role."""
    free = [index for index in candidates if index not in roles]
    if free and role not in roles.values():
        roles[free[0]] = role


def _cells(sheet: Sheet, index: int) -> list[str]:
    return [cell for cell in sheet.column(index) if not is_gap(cell)]


def _has_ids(sheet: Sheet, index: int) -> bool:
    return any(any(ids_in(row.cells[index])) for row in sheet.rows)


def _share(pattern: str | re.Pattern, cells: Sequence[str]) -> float:
    return sum(bool(re.search(pattern, cell)) for cell in cells) / max(len(cells), 1)


def _has_digits(sheet: Sheet, index: int) -> bool:
    return _share("[0-9]", _cells(sheet, index)) > 0.9


def _has_codes(sheet: Sheet, index: int) -> bool:
    return _share(r"[0-9]|^[A-Z]{1,2}\b", _cells(sheet, index)) > 0.9


def _is_first_an_id(sheet: Sheet) -> bool:
    """Tell whether the first column holds ids.

    The first column's cells have digits, such as `above-14`, and those are no tone numbers.
    """
    if not any(character.isalpha() for cell in sheet.column(0) for character in cell):
        return any(sheet.column(0))
    others = [cell for row in sheet.rows[:2000] for cell in row.cells[1:] if not is_gap(cell)]
    return _has_digits(sheet, 0) and _share("[0-9]", others) < 0.5


def _holds_forms(sheet: Sheet, index: int, others: Sequence[int]) -> bool:
    """Tell whether a column is a language's. Its cells outvote a name such as `Speaker A`."""
    name, cells = sheet.header.cells[index].casefold().replace("_", " "), _cells(sheet, index)
    if not any(character.isalpha() for cell in cells for character in cell):
        return False
    if not _NOT_A_LANGUAGE.search(name) or (name == "source" and sheet.find("target") is not None):
        return True
    is_segmented, bare = segmented_votes(cells) > len(cells) / 2, _BRACKETS.sub("", name).strip()
    is_prose = not is_segmented and _share(r" \w{3}|\d{4}", cells) > 0.5
    if is_prose or re.search(rf"\b({_MEANINGS})\b|^notes?:", name):
        return False
    if bare and not _NOT_A_LANGUAGE.search(bare) and bare not in map(folded, sheet.header.cells):
        return True  # only its brackets speak against it, as in `Latin (speaker 1)`
    others = [other for other in others if other != index]
    is_segmented &= all(segmented_votes(_cells(sheet, other)) >= 0 for other in others)
    # Numbers, etyma and names are written unlike the others' words, which may have tones or stars.
    for sign in ("[0-9]", "[*<]", "^[A-Z]"):
        ours, *theirs = (_share(sign, _cells(sheet, own)) > 0.5 for own in (index, *others))
        if ours and not (is_segmented or any(theirs)):
            return False
    lead, is_unlike = _kinship(sheet, index, others), _is_spelling_beside_ipa(sheet, index, others)
    is_alike = is_segmented or (lead > ALIKE and not is_unlike)
    if not _MAY_BE_A_LANGUAGE.search(name):
        if not is_alike or 2 * len(cells) <= len(sheet.rows):
            return False
    elif is_alike:
        if "speaker" in name or not any(_repeats(sheet, index, other) for other in others):
            return True
    elif (
        2 * len(set(cells)) <= len(cells)
        or not others
        or (lead <= ALIKE and is_unlike)
        or (lead < UNLIKE and _kinship(sheet, others[0], others[1:]) > ALIKE)
    ):
        return False
    raise _unclear(sheet, index, "ignore")


def _repeats(sheet: Sheet, index: int, other: int) -> bool:
    both = [(row[index], row[other]) for _, row in sheet.rows[:2000] if row[index] and row[other]]
    return sum(theirs in ours for ours, theirs in both) > 0.9 * len(both) > 0


def _unclear(sheet: Sheet, index: int, role: str) -> JaxcogError:
    return JaxcogError(
        f"{sheet.path}: the column {sheet.header.cells[index]!r} may or may not be a language. Add "
        f"--column {index + 1}=language or --column {index + 1}={role}."
    )


def _kinship(sheet: Sheet, index: int, others: Iterable[int]) -> float:
    """Return how much more a column's cells are like another's in their own row than elsewhere."""
    leads = [0.0]
    for other in others:
        both = ((cells[index], cells[other]) for _, cells in sheet.rows[:2000])
        pairs = [[c.replace(" ", "").lower() for c in p] for p in both if not any(map(is_gap, p))]
        if count := len(pairs := pairs[:200]):
            ours, theirs = zip(*pairs)
            scores = cdist(ours, theirs, scorer=Indel.normalized_similarity)
            # A few rows tell little, so they are pulled towards what is usual.
            chance = (scores.sum() - scores.trace() + 0.5) / (count * (count - 1) + 2)
            leads.append(float(scores.trace() - count * chance) / (count + 1))
    return max(leads)


def _is_spelling_beside_ipa(sheet: Sheet, index: int, others: Sequence[int]) -> bool:
    rest = [cell for row in sheet.rows[:2000] for i in others if (cell := row.cells[i])]
    is_ipa = segmented_votes(rest) > 0 or _share("[ɐ-˿]", rest) > 0.2
    return is_ipa and _is_plain(_cells(sheet, index))


def _is_plain(cells: Sequence[str]) -> bool:
    has_phones = _share("[æðŋθɐ-˿]", cells) > 0  # A gloss may be "café", or quote another script.
    return _share("[^ -~‘’]", cells) < (0.1 if has_phones else 0.3) and segmented_votes(cells) < 0


def _is_in_characters(sheet: Sheet, index: int) -> bool:
    cells = [cell for row in sheet.rows[:2000] if not is_gap(cell := row.cells[index])]
    return sum(bool(_HAN.match(cell)) for cell in cells) > 0.8 * len(cells)


def _means_the_set(
    sheet: Sheet, index: int, others: Sequence[int], is_starling: bool, config: Config
) -> bool:
    """Tell whether words that could be a language's only say what the others' words mean."""
    name = key(sheet.header.cells[index])
    if name == "word":
        return is_starling or len(others) > 1
    if config.phonetize:
        return False
    if _is_in_characters(sheet, index):
        return sum(not _is_in_characters(sheet, other) for other in others) > 1
    if name not in _ENGLISH or not _is_plain(_cells(sheet, index)):
        return False
    if any(key(sheet.header.cells[other]).startswith("english") for other in others):
        return True
    lead, is_ipa = _kinship(sheet, index, others), _is_spelling_beside_ipa(sheet, index, others)
    if is_ipa and UNLIKE < lead <= ALIKE:
        raise _unclear(sheet, index, "gloss")
    return lead <= UNLIKE and (is_ipa or len(others) > 1)
