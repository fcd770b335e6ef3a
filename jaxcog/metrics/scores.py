"""Compute the columns of `scores.tsv`, from predictions and gold forms as phones."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from itertools import chain
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int
from rapidfuzz.distance import Levenshtein

from jaxcog.data.corpus import Phones
from jaxcog.kernels.library import on_host
from jaxcog.kernels.words import STATISTICS, bleu_statistics
from jaxcog.metrics.bleu import bleu

_TOKENS = 8192  # of hypotheses, in one call
_statistics = jax.jit(jax.vmap(bleu_statistics))
_bleu = jax.jit(bleu)


class Scores(NamedTuple):
    n: int
    bleu: float
    bleu_nbest: float
    accuracy: float
    accuracy_nbest: float
    edit_distance: float


def power_of_two(size: int, least: int = 1) -> int:
    """Round a size up to a power of two, so that few shapes are compiled."""
    return max(least, 1 << (size - 1).bit_length())


def word_statistics(
    hypotheses: Sequence[Phones], references: Sequence[Sequence[Phones]]
) -> Int[np.ndarray, "word statistics"]:
    """Return BLEU's counts for each word.

    Phones are numbered here, so unseen ones count as any other.
    """
    number: dict[str, int] = defaultdict(lambda: len(number) + 1)
    by_shape, rounded = defaultdict(list), cache(power_of_two)
    for index, (hypothesis, golds) in enumerate(zip(hypotheses, references, strict=True)):
        longest = max(map(len, (hypothesis, *golds)))
        count = 1 if len(golds) == 1 else 10 * rounded(-(-len(golds) // 10))
        by_shape[count, rounded(longest, 16)].append(index)
    result = np.zeros((len(hypotheses), STATISTICS), np.int64)
    for (count, length), indices in by_shape.items():
        size = max(1, _TOKENS // length)
        for start in range(0, len(indices), size):
            batch = indices[start : start + size]
            words = [
                word
                for i in batch
                for word in (hypotheses[i], *references[i], *[()] * (count - len(references[i])))
            ]
            is_phone = np.arange(length) < np.array(list(map(len, words)))[:, None]
            tokens = np.zeros((size * (1 + count), length), np.int32)
            phones = chain.from_iterable(words)
            tokens[: len(words)][is_phone] = list(map(number.__getitem__, phones))
            rows = tokens.reshape(size, 1 + count, length)
            with on_host():
                result[batch] = np.asarray(_statistics(rows[:, 0], rows[:, 1:]))[: len(batch)]
    return result


def corpus_bleu(statistics: Int[np.ndarray, "*corpus statistics"]) -> Float[np.ndarray, "*corpus"]:
    with on_host():
        return np.asarray(_bleu(statistics.astype(np.float32)), np.float64)


def score(
    n_best: Sequence[Sequence[Phones]], golds: Sequence[Sequence[Phones]], groups: Sequence[int]
) -> list[Scores]:
    """Return scores for consecutive groups of words, whose sizes `groups` gives."""
    best = [words[0] if words else () for words in n_best]
    first = word_statistics(best, golds)
    # As CopperMT does: the gold form is the hypothesis, and the n-best list its references.
    swapped = word_statistics([gold[0] for gold in golds], n_best)
    others = np.array([
        (
            100 * (word in gold),
            100 * any(candidate in gold for candidate in words),
            min(Levenshtein.distance(word, form) for form in gold),
        )
        for word, words, gold in zip(best, n_best, golds)
    ])  # fmt: skip
    scores = []
    for size, end in zip(groups, np.cumsum(groups)):
        rows = slice(end - size, end)
        bleus = corpus_bleu(np.stack([first[rows].sum(0), swapped[rows].sum(0)]))
        scores.append(Scores(size, *bleus.tolist(), *others[rows].mean(0).tolist()))
    return scores
