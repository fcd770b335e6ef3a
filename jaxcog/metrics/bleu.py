"""Compute corpus BLEU, equal to sacreBLEU's with `tokenize="none"`.

These functions take NumPy's arrays or JAX's, so that training scores dev words on the device by the
code that scores test words on the host. Words lie along the last axis, and token 0 is padding.
"""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

ORDER = 4
# Matches for each n, then n-grams for each n, then the hypothesis's and the reference's length.
STATISTICS = 2 * ORDER + 2


def bleu_statistics(
    hypotheses: Int[Any, "length word"], references: Int[Any, "gold_length reference word"]
) -> Int[Any, "word statistics"]:
    """Return each word's counts, to be summed over a corpus. An empty reference is none."""
    xp, words = hypotheses.__array_namespace__(), hypotheses[:, None]
    own, gold = _same_ngrams(words, words)[..., 0, :], _same_ngrams(words, references)
    # The kth occurrence of an n-gram is a match if some reference has it k times.
    is_earlier = np.tri(len(words), dtype=bool)[..., None]
    occurrence = xp.stack([((own > n) & is_earlier).sum(1, dtype=xp.int32) for n in range(ORDER)])
    allowed = xp.stack([(gold > n).sum(1, dtype=xp.int32).max(1) for n in range(ORDER)])
    matches, ngrams = ((occurrence > 0) & (occurrence <= allowed)).sum(1), (occurrence > 0).sum(1)
    length, lengths = (hypotheses != 0).sum(0), (references != 0).sum(0)
    # The closest length counts, and of two as close the shorter.
    distance = xp.where(lengths > 0, abs(lengths - length[None]), 2**20)
    closest = xp.where(distance == distance.min(0, keepdims=True), lengths, 2**20).min(0)
    return xp.stack([*matches, *ngrams, length, closest], axis=1)


def _same_ngrams(
    a: Int[Any, "a 1 word"], b: Int[Any, "b reference word"]
) -> Int[Any, "a b reference word"]:
    """Return the length of the longest n-gram that begins at each place of `a` and each of `b`."""
    xp, after = a.__array_namespace__(), ((0, ORDER), (0, 0), (0, 0))
    left, right = xp.pad(xp.where(a == 0, -1, a), after, constant_values=-1), xp.pad(b, after)
    run = xp.int8(0)
    for n in reversed(range(ORDER)):
        run = (left[n : n + len(a), None] == right[None, n : n + len(b)]) * (run + 1)
    return run


def bleu(statistics: Float[Any, "*corpus statistics"]) -> Float[Any, "*corpus"]:
    """Return BLEU from 0 to 100, smoothed as by sacreBLEU. It is 0 if no word has four phones."""
    xp, statistics = statistics.__array_namespace__(), statistics * 1.0
    matches, ngrams = statistics[..., :ORDER], statistics[..., ORDER : 2 * ORDER]
    length, gold_length = statistics[..., -2], statistics[..., -1]
    smoothed = xp.where(matches > 0, matches, 0.5 ** xp.cumsum(matches == 0, -1, matches.dtype))
    log_precision = xp.log(smoothed / xp.maximum(ngrams, 1)).mean(-1)
    log_brevity = xp.minimum(0, 1 - gold_length / xp.maximum(length, 1))
    is_defined = (ngrams[..., -1] > 0) & (matches[..., 0] > 0)
    return xp.where(is_defined, 100 * xp.exp(log_precision + log_brevity), 0)
