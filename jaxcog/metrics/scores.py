"""Compute the columns of `scores.tsv`, from predictions and gold forms as phones."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from jaxtyping import Int
from rapidfuzz.distance import Levenshtein

from jaxcog.data.corpus import Phones
from jaxcog.metrics.bleu import STATISTICS, bleu, bleu_statistics

COMPARISONS = 2**22  # of phones, in one batch


class Scores(NamedTuple):
    n: int
    bleu: float
    swapped_bleu_nbest: float
    accuracy: float
    accuracy_nbest: float
    edit_distance: float


def word_statistics(
    hypotheses: Sequence[Sequence[str]], references: Sequence[Sequence[Sequence[str]]]
) -> Int[np.ndarray, "word statistics"]:
    """Return BLEU's counts for each word.

    Phones are numbered here, so unseen ones count as any other.
    """
    number: dict[str, int] = defaultdict(lambda: len(number) + 1)
    by_shape = defaultdict(list)
    for index, (hypothesis, golds) in enumerate(zip(hypotheses, references, strict=True)):
        by_shape[len(golds), max(map(len, (hypothesis, *golds)))].append(index)
    result = np.zeros((len(hypotheses), STATISTICS), np.int64)
    for (count, length), indices in by_shape.items():
        count, size = max(count, 1), 1 + COMPARISONS // max(1, count * length**2)
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            words = [word for i in batch for word in (hypotheses[i], *(references[i] or [()]))]
            is_phone = np.arange(length) < np.array(list(map(len, words)))[:, None]
            tokens = np.zeros(is_phone.shape, np.int32)
            tokens[is_phone] = list(map(number.__getitem__, chain.from_iterable(words)))
            rows = tokens.reshape(len(batch), 1 + count, length).T.copy()
            result[batch] = bleu_statistics(rows[:, 0], rows[:, 1:])
    return result


def edits_to_nearest(word: Phones, golds: Sequence[Phones]) -> int:
    """Return the edit distance to the nearest gold form. A word is right if that is 0."""
    return min(Levenshtein.distance(word, gold) for gold in golds)


def score(
    n_best: Sequence[Sequence[Phones]], golds: Sequence[Sequence[Phones]], groups: Sequence[int]
) -> list[Scores]:
    """Return scores for consecutive groups of words, whose sizes `groups` gives."""
    best = [words[0] if words else () for words in n_best]
    first = word_statistics(best, golds)
    # As CopperMT does: the gold form is the hypothesis, and the n-best list its references.
    swapped = word_statistics([gold[0] for gold in golds], n_best)
    edits = np.array(list(map(edits_to_nearest, best, golds)))
    is_listed = np.array([any(word in gold for word in own) for own, gold in zip(n_best, golds)])
    others = np.column_stack([100 * (edits == 0), 100 * is_listed, edits])
    scores = []
    for size, end in zip(groups, np.cumsum(groups)):
        rows = slice(end - size, end)
        bleus = bleu(np.stack([first[rows].sum(0), swapped[rows].sum(0)]))
        scores.append(Scores(size, *bleus.tolist(), *others[rows].mean(0).tolist()))
    return scores
