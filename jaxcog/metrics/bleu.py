"""Corpus BLEU on the device, equal to sacreBLEU's with `tokenize="none"`. Token 0 is padding."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

ORDER = 4
# Matches for each n, then n-grams for each n, then the hypothesis's and the reference's length.
STATISTICS = 2 * ORDER + 2


def _same_ngrams(a: Int[Array, "a"], b: Int[Array, "b"]) -> Bool[Array, "order a b"]:
    """Whether the n-gram that starts at each place of `a` is the one at each place of `b`."""
    same = jnp.pad((a[:, None] == b[None]) & (a[:, None] != 0), ((0, ORDER), (0, ORDER)))
    runs = [same[: len(a), : len(b)]]
    for n in range(1, ORDER):
        runs.append(runs[-1] & same[n : n + len(a), n : n + len(b)])
    return jnp.stack(runs)


def bleu_statistics(
    hypothesis: Int[Array, "length"], references: Int[Array, "reference gold_length"]
) -> Int[Array, "statistics"]:
    """One word's counts, to be summed over a corpus. An empty reference is no reference."""
    # The kth occurrence of an n-gram is a match if some reference has it k times.
    occurrence = jnp.tril(_same_ngrams(hypothesis, hypothesis)).sum(-1)
    allowed = jax.vmap(_same_ngrams, (None, 0))(hypothesis, references).sum(-1).max(0)
    is_ngram = occurrence > 0
    length, lengths = (hypothesis != 0).sum(), (references != 0).sum(-1)
    # The closest length counts, and of two as close the shorter.
    distance = jnp.where(lengths > 0, 2 * jnp.abs(lengths - length) + (lengths > length), 2**20)
    return jnp.concatenate([
        (is_ngram & (occurrence <= allowed)).sum(-1),
        is_ngram.sum(-1),
        jnp.stack([length, lengths[jnp.argmin(distance)]]),
    ])  # fmt: skip


def bleu(statistics: Float[Array, "*corpus statistics"]) -> Float[Array, "*corpus"]:
    """From 0 to 100, with sacreBLEU's default smoothing. It is 0 if no word has four phones."""
    statistics = jnp.asarray(statistics, jnp.float32)
    matches, ngrams = statistics[..., :ORDER], statistics[..., ORDER : 2 * ORDER]
    length, gold_length = statistics[..., -2], statistics[..., -1]
    smoothed = jnp.where(matches > 0, matches, 0.5 ** jnp.cumsum(matches == 0, -1, jnp.float32))
    log_precision = jnp.log(smoothed / jnp.maximum(ngrams, 1)).mean(-1)
    log_brevity = jnp.minimum(0, 1 - gold_length / jnp.maximum(length, 1))
    is_defined = (ngrams[..., -1] > 0) & (matches[..., 0] > 0)
    return jnp.where(is_defined, 100 * jnp.exp(log_precision + log_brevity), 0)
