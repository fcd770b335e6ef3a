"""Look up tokens in a table, and slots in a bank."""

import itertools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxcog.kernels import library
from jaxcog.kernels.primitive import Kernel


def embed(
    table: Float[Array, "vocabulary embedding"], tokens: Int[Array, "*shape"]
) -> Float[Array, "*shape embedding"]:
    """Return each token's row. A token outside the table gets the nearest one."""
    tokens = jnp.asarray(tokens, jnp.int32)
    if not _KERNEL.is_native(tokens, table):
        return _reference(tokens, table)[0]
    return _KERNEL.native(tokens.ravel(), table)[0].reshape(*tokens.shape, -1)


def pieces(
    bank: Float[Array, "slot parameter"], slot: Int[Array, ""], sizes: Sequence[int]
) -> list[Float[Array, "_size"]]:
    """Cut a slot into pieces, outside `grad`. XLA would wake its threads to share the cuts out."""
    if (build := library.chosen()) == library.REFERENCE or 0 in sizes:
        return jnp.split(bank[slot], list(itertools.accumulate(sizes))[:-1])
    results = [jax.ShapeDtypeStruct((size,), jnp.float32) for size in sizes]
    return library.call("pieces", build, results, bank, slot)


def _reference(tokens: Array, table: Array) -> tuple[Array]:
    rows = jnp.asarray(table).at[tokens.clip(0, len(table) - 1)]
    return (rows.get(mode="promise_in_bounds", wrap_negative_indices=False),)


_KERNEL = Kernel("embed", _reference, row_arguments=1)
