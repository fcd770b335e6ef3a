"""Tell whether a grid has a row for each language, or a column."""

from itertools import pairwise
from statistics import fmean

from rapidfuzz.distance import Indel

from jaxcog.data.names import key
from jaxcog.reading.cells import is_gap
from jaxcog.reading.formats.columns import NAMES
from jaxcog.reading.layouts.rearranged import GLOSS_NAMES, Cells, names_column

SAMPLE = 60  # rows, and columns
CLEARLY = 0.1  # by so much more the words are alike in one direction than in the other


def orientations(rows: Cells) -> set[str]:
    """Return `language-rows`, `table`, or both where the labels and the words disagree.

    A concept's words are alike. So they lie in a column if each row is a language.
    """
    header, *body = ([cell.text for cell in row] for row in rows[: 1 + 4 * SAMPLE])
    labels = list(map(key, header))
    first = names_column([header])
    names = [row[first] for row in body if row[first]]
    has_roles = sum(any(label in own for own in NAMES.values()) for label in labels[first + 1 :])
    concepts = sum(map(bool, labels[first + 1 :]))
    is_listed = len(set(names)) < 0.7 * len(names) or 4 * has_roles >= concepts
    if len(names) < 2 or concepts < 3 or is_listed or not all(n[0].isalpha() for n in names):
        return {"table"}
    words = [row[first + 1 :][:SAMPLE] for row in body[:SAMPLE]]
    along, down = _likeness(words), _likeness(list(map(list, zip(*words))))
    if labels[first] in NAMES["doculect"]:
        return {"language-rows", "table"} if along > down + CLEARLY else {"language-rows"}
    # Words in different scripts are unlike along a row too.
    if down < along + CLEARLY or along < CLEARLY:
        return {"table"}
    if not labels[0]:
        return {"language-rows"}
    are_names = 2 * sum(name[0].isupper() for name in names) > len(names)
    if labels[0] in GLOSS_NAMES:
        return {"language-rows", "table"} if are_names else {"table"}
    return (
        {"language-rows"} if are_names and not any(map(str.isdigit, "".join(names))) else {"table"}
    )


def _likeness(lines: list[list[str]]) -> float:
    """Return how alike the words of one line are. Neighbours may be alike for being sorted."""
    scores = []
    for line in lines:
        words = [t.replace(" ", "") for t in line if not is_gap(t) and any(map(str.isalpha, t))]
        half = len(words) // 2
        mixed = [word for pair in zip(words[:half], words[half:]) for word in pair]
        scores += [Indel.normalized_similarity(*pair) for pair in pairwise(mixed)]
    return fmean(scores or [0])
