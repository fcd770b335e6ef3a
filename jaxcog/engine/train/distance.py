"""Measure edit distance on the device, for dev scores and rewards. Token 0 is padding.

The host asks RapidFuzz, which a compiled step cannot call.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int


def closest_distance(
    hypotheses: Int[Array, "length word"], references: Int[Array, "gold_length reference word"]
) -> Int[Array, "word"]:
    """Return the Levenshtein distance to the nearest reference. An empty reference is none."""
    columns = jnp.arange(len(references) + 1)[:, None, None]

    def has_more(at: tuple[Array, Array]) -> Array:
        return (at[0] < len(hypotheses)) & hypotheses[at[0]].any()

    def next_row(at: tuple[Array, Array]) -> tuple[Array, Array]:
        place, row = at
        token = hypotheses[place][None, None]
        best = jnp.minimum(row[1:] + 1, row[:-1] + (references != token).astype(row.dtype))
        best = jnp.concatenate([row[:1] + 1, best])
        # Insertions: each cell is the least of those to its left, plus one for each column between.
        best = jax.lax.associative_scan(jnp.minimum, best - columns) + columns
        return place + 1, jnp.where(token == 0, row, best)

    first = jnp.broadcast_to(columns, (len(columns), *references.shape[1:]))
    last = jax.lax.while_loop(has_more, next_row, (jnp.int32(0), first))[1]
    lengths = (references != 0).sum(0, keepdims=True)
    return jnp.where((columns == lengths) & (lengths > 0), last, 2**20).min((0, 1))
