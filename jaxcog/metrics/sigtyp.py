"""Compute the scores of the SIGTYP 2022 task on reflex prediction (List et al. 2022)."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from jaxcog.data.corpus import Phones
from jaxcog.data.sound_classes import lingpy

KEYS = ("ed", "ned", "bcubed_f", "bleu")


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
    """Return how often two columns that are alike on one side are alike on the other too.

    LingPy's function for this takes quadratic time.
    """
    sizes = Counter(column[side] for column in columns)
    return sum(n * n / sizes[column[side]] for column, n in Counter(columns).items()) / len(columns)
