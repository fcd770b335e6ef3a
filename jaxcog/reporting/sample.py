"""Choose the predictions that the report lists."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.splits import rng_for
from jaxcog.predicting.answers import Answer
from jaxcog.predicting.run import Run
from jaxcog.reading.formats.sheet import read_sheet
from jaxcog.reading.read import ROMANCE9

SAMPLE_CHARACTERS = 4_000_000


def sample(runs: Sequence[Run], answers: Sequence[Sequence[Answer]]) -> tuple[list[list], str]:
    """Return a row for each word, with every system's answer, and a label that says which they are.

    An answer is a wrong form, the index of the right form that it equals, or else None.
    """
    words: dict[tuple, list[Any]] = {}
    for system, (run, of_run) in enumerate(zip(runs, answers)):
        corpus = run.corpus
        spellings = _spellings() if run.manifest["data"]["name"] == ROMANCE9.name else {}
        for answer in of_run:
            golds = list(map(" ".join, answer.golds))
            key = str(answer.direction), " ".join(answer.input), answer.seed, *golds, answer.set
            if key not in words:
                note = _note(corpus, spellings, answer.set, answer.direction)
                words[key] = [answer.seed, *key[:2], " / ".join(golds), note, [None] * len(runs)]
            form = " ".join(answer.prediction)
            words[key][-1][system] = golds.index(form) if form in golds else form
    share = SAMPLE_CHARACTERS / max(sum(len(str(row)) for row in words.values()), 1)
    # A word that is listed is listed for every seed and direction.
    is_kept = cache(lambda name: share >= 1 or rng_for("sample", name).random() < share)
    rows = [words[key] for key in sorted(words) if is_kept(key[-1])]
    shown = sum(answer is not None for row in rows for answer in row[-1])
    tests = (score for run in runs for score in run.scores if score.split == "test")
    total = sum(score.n for score in tests if score.source != score.target)
    if shown == total:
        return rows, f"All {total:,} best predictions for test words."
    return rows, (
        f"A random sample of {shown:,} of the {total:,} best predictions for test words. Each "
        "run's predictions.tsv has them all."
    )


def _note(corpus: Corpus, spellings: dict, name: str, direction: Direction) -> str:
    """Return a pair's spelling where that is known, and else its gloss."""
    if spelt := [spellings[name, end] for end in direction if (name, end) in spellings]:
        return " > ".join(spelt)
    return "".join(corpus.forms[i].gloss for i in corpus.sets[direction.source].get(name, [])[:1])


@cache
def _spellings() -> dict[tuple[str, str], str]:
    sheet = read_sheet(ROMANCE9 / "spelling.tsv")
    return {
        (row.cells[0], language): cell
        for row in sheet.rows
        for language, cell in zip(sheet.header.cells, row.cells)
        if cell
    }
