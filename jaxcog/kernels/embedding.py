"""Looking tokens up in a table. XLA's gradient for this is a slow scatter."""

import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxcog.kernels.primitive import Kernel


def embed(
    table: Float[Array, "vocabulary embedding"], tokens: Int[Array, "*shape"]
) -> Float[Array, "*shape embedding"]:
    """Return each token's row. A token outside the table gets the nearest one."""
    tokens = jnp.asarray(tokens, jnp.int32)
    if not _KERNEL.is_native(tokens, table):
        return _reference(tokens, table)[0]
    return _KERNEL.native(tokens.ravel(), table)[0].reshape(*tokens.shape, -1)


def _reference(tokens: Array, table: Array) -> tuple[Array]:
    rows = jnp.asarray(table).at[tokens.clip(0, len(table) - 1)]
    return (rows.get(mode="promise_in_bounds", wrap_negative_indices=False),)


_KERNEL = Kernel("embed", _reference, row_arguments=1)
