"""A linear layer's product."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.kernels.primitive import Kernel


def linear(
    x: Float[Array, "*batch inputs"],
    weight: Float[Array, "outputs inputs"],
    bias: Float[Array, "outputs"],
) -> Float[Array, "*batch outputs"]:
    """Return `x @ weight.T + bias`."""
    x = jnp.asarray(x)
    if not (x.ndim and x.dtype == jnp.float32 and _KERNEL.is_native(x, weight, bias)):
        return _reference(x, weight, bias)[0]
    return _KERNEL.native(x.reshape(-1, x.shape[-1]), weight, bias)[0].reshape(*x.shape[:-1], -1)


def _reference(x: Array, weight: Array, bias: Array) -> tuple[Array]:
    y = jnp.inner(x, weight)
    return (y + jnp.broadcast_to(bias, y.shape),)


_KERNEL = Kernel("linear", _reference, row_arguments=1)
