"""Levenshtein distance on the device. Token 0 is padding."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int


def edit_distance(a: Int[Array, "a"], b: Int[Array, "b"]) -> Int[Array, ""]:
    columns = jnp.arange(len(b) + 1)

    def next_row(row: Array, token: Array) -> tuple[Array, None]:
        best = jnp.minimum(row[1:] + 1, row[:-1] + (b != token).astype(row.dtype))
        best = jnp.concatenate([row[:1] + 1, best])
        # Insertions: each cell is the least of those to its left, plus one for each column between.
        return jnp.where(token == 0, row, jax.lax.cummin(best - columns) + columns), None

    return jax.lax.scan(next_row, columns, a)[0][(b != 0).sum()]


def closest_distance(
    hypothesis: Int[Array, "length"], references: Int[Array, "reference gold_length"]
) -> Int[Array, ""]:
    """The distance to the nearest reference that is not empty."""
    distances = jax.vmap(edit_distance, (None, 0))(hypothesis, references)
    return jnp.where(references[:, 0] != 0, distances, 2**20).min()
