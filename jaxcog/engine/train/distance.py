"""Measure edit distance on the device, for dev scores and rewards. Token 0 is padding."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int


def closest_distance(
    hypotheses: Int[Array, "length word"], references: Int[Array, "gold_length reference word"]
) -> Int[Array, "word"]:
    """Return the Levenshtein distance to the nearest reference. An empty reference is none."""
    columns = jnp.arange(len(references) + 1)[:, None, None]

    def next_row(place: Int[Array, ""], row: Array) -> Array:
        token = hypotheses[place][None, None]
        best = jnp.minimum(row[1:] + 1, row[:-1] + (references != token).astype(row.dtype))
        best = jnp.concatenate([row[:1] + 1, best])
        # Insertions: each cell is the least of those to its left, plus one for each column between.
        best = jax.lax.associative_scan(jnp.minimum, best - columns) + columns
        return jnp.where(token == 0, row, best)

    first = jnp.broadcast_to(columns, (len(columns), *references.shape[1:]))
    last = jax.lax.fori_loop(0, (hypotheses != 0).any(1).sum(), next_row, first)
    lengths = (references != 0).sum(0, keepdims=True)
    return jnp.where((columns == lengths) & (lengths > 0), last, 2**20).min((0, 1))
