"""Measure how near a word is to its references. Token 0 is padding; an empty reference is none."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxcog.kernels.primitive import Kernel

ORDER = 4
# Matches for each n, then n-grams for each n, then the hypothesis's and the reference's length.
STATISTICS = 2 * ORDER + 2


def bleu_statistics(
    hypothesis: Int[Array, "length"], references: Int[Array, "reference gold_length"]
) -> Int[Array, "statistics"]:
    """Return one word's counts, to be summed over a corpus."""
    return _BLEU(hypothesis, references)[0].astype(jnp.int32)


def closest_distance(
    hypothesis: Int[Array, "length"], references: Int[Array, "reference gold_length"]
) -> Int[Array, ""]:
    """Return the Levenshtein distance to the nearest reference."""
    return _DISTANCE(hypothesis, references)[0].astype(jnp.int32)


def _same_ngrams(a: Int[Array, "a"], b: Int[Array, "b"]) -> Bool[Array, "order a b"]:
    """Tell whether the n-gram that starts at each place of `a` is the one at each place of `b`."""
    same = jnp.pad((a[:, None] == b[None]) & (a[:, None] != 0), ((0, ORDER), (0, ORDER)))
    runs = [same[: len(a), : len(b)]]
    for n in range(1, ORDER):
        runs.append(runs[-1] & same[n : n + len(a), n : n + len(b)])
    return jnp.stack(runs)


def _statistics(hypothesis: Array, references: Array) -> tuple[Array]:
    # The kth occurrence of an n-gram is a match if some reference has it k times.
    occurrence = jnp.tril(_same_ngrams(hypothesis, hypothesis)).sum(-1)
    allowed = jax.vmap(_same_ngrams, (None, 0))(hypothesis, references).sum(-1).max(0)
    is_ngram = occurrence > 0
    length, lengths = (hypothesis != 0).sum(), (references != 0).sum(-1)
    # The closest length counts, and of two as close the shorter.
    distance = jnp.where(lengths > 0, 2 * jnp.abs(lengths - length) + (lengths > length), 2**20)
    counts = jnp.concatenate([
        (is_ngram & (occurrence <= allowed)).sum(-1),
        is_ngram.sum(-1),
        jnp.stack([length, lengths[jnp.argmin(distance)]]),
    ])  # fmt: skip
    return (counts.astype(jnp.float32),)


def _edit_distance(a: Int[Array, "a"], b: Int[Array, "b"]) -> Int[Array, ""]:
    columns = jnp.arange(len(b) + 1)

    def next_row(row: Array, token: Array) -> tuple[Array, None]:
        best = jnp.minimum(row[1:] + 1, row[:-1] + (b != token).astype(row.dtype))
        best = jnp.concatenate([row[:1] + 1, best])
        # Insertions: each cell is the least of those to its left, plus one for each column between.
        return jnp.where(token == 0, row, jax.lax.cummin(best - columns) + columns), None

    return jax.lax.scan(next_row, columns, a)[0][(b != 0).sum()]


def _closest(hypothesis: Array, references: Array) -> tuple[Array]:
    distances = jax.vmap(_edit_distance, (None, 0))(hypothesis, references)
    return (jnp.where(references[:, 0] != 0, distances, 2**20).min().astype(jnp.float32),)


_BLEU = Kernel("bleu_statistics", _statistics, row_arguments=2)
_DISTANCE = Kernel("closest_distance", _closest, row_arguments=2)
