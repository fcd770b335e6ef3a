"""Dropout's noise is a hash here, since `jax.random` costs more than the layers that it masks."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt32

from jaxcog.kernels.primitive import Kernel


def scramble(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Apply MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def uniform(seed: UInt32[Array, ""], shape: tuple[int, ...]) -> Float[Array, "..."]:
    """Return numbers in [0, 1). Each depends on its index alone, so padding changes none."""
    for axis in range(len(shape)):
        stride = jnp.uint32(pow(0x9E3779B1, len(shape) - axis, 2**32))
        seed = seed + jax.lax.broadcasted_iota(jnp.uint32, shape, axis) * stride
    return (scramble(seed) >> 8).astype(jnp.int32).astype(jnp.float32) / 2**24


def drop(
    x: Float[Array, "*shape"], seed: UInt32[Array, ""], rate: Float[Array, ""] | float
) -> Float[Array, "*shape"]:
    """Zero the units whose `uniform` number is under `rate`, and scale the others up."""
    given = seed.astype(jnp.int32), jnp.asarray(rate, jnp.float32)
    if x.ndim not in (1, 2) or x.dtype != jnp.float32 or jnp.ndim(rate):
        return _drop(x, *given)[0]
    return _DROP(jnp.atleast_2d(x), *given)[0].reshape(x.shape)


def tanh(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Return `jnp.tanh(x)`, to within 1e-6."""
    return _TANH(x.ravel())[0].reshape(x.shape) if x.dtype == jnp.float32 else jnp.tanh(x)


def relu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Return `jax.nn.relu(x)`, in operations that two traces can be compared by."""
    return jnp.where(x <= 0, 0, x)


def _drop(x: Array, seed: Array, rate: Array) -> tuple[Array]:
    is_kept = uniform(seed.astype(jnp.uint32), x.shape) >= rate
    return (jnp.where(is_kept, x * (1 / (1 - rate)).astype(x.dtype), 0),)


_DROP = Kernel("drop", _drop, row_arguments=3, fixed=(2,))
_TANH = Kernel("tanh", lambda x: (jnp.tanh(x),), row_arguments=1, kept=(0,))
