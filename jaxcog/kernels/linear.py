"""Compute a linear layer's product."""

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxcog.kernels import library
from jaxcog.kernels.primitive import Kernel


def linear(
    x: Float[Array, "*batch inputs"],
    weight: Float[Array, "outputs inputs"],
    bias: Float[Array, "outputs"],
) -> Float[Array, "*batch outputs"]:
    """Return `x @ weight.T + bias`."""
    x = jnp.asarray(x)
    if library.is_on_accelerator() and x.ndim > 1:
        return jnp.inner(*with_bias_column(x, weight, bias))
    if not (x.ndim and x.dtype == jnp.float32 and _KERNEL.is_native(x, weight, bias)):
        return _reference(x, weight, bias)[0]
    return _KERNEL.native(x.reshape(-1, x.shape[-1]), weight, bias)[0].reshape(*x.shape[:-1], -1)


def with_bias_column(
    x: Float[Array, "*batch inputs"],
    weight: Float[Array, "*layer outputs inputs"],
    bias: Float[Array, "*layer outputs"],
) -> tuple[Float[Array, "*batch wider"], Float[Array, "*layer outputs wider"]]:
    """Make the bias the weight of a constant 1, so that its gradient takes no launches of its own.

    Zeros fill the rows up to a multiple of 8, as tensor cores like.
    """
    spare = 8 - x.shape[-1] % 8
    one, column = (np.arange(spare) == 0).astype(x.dtype), jnp.asarray(bias)[..., None]
    ones = jnp.broadcast_to(one, (*x.shape[:-1], spare))
    biases = column * jnp.broadcast_to(one, (*bias.shape, spare))
    return jnp.concatenate([x, ones], -1), jnp.concatenate([weight, biases], -1)


def _reference(x: Array, weight: Array, bias: Array) -> tuple[Array]:
    y = jnp.inner(x, weight)
    return (y + jnp.broadcast_to(bias, y.shape),)


_KERNEL = Kernel("linear", _reference, row_arguments=1)
