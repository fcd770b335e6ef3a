"""Dropout from a counter hash: `jax.random.bernoulli` costs more than the layers it masks."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32


def _hash(x: UInt32[Array, "..."]) -> UInt32[Array, "..."]:
    """MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


class Dropout(NamedTuple):
    """One example's source of noise. `Dropout()` drops nothing, and is what decoding passes."""

    seed: UInt32[Array, ""] | None = None
    rate: Float[Array, ""] | None = None

    def __call__(self, x: Float[Array, "*shape"], site: int) -> Float[Array, "*shape"]:
        """Drop units of `x`. Give each place in a model its own `site`."""
        if self.rate is None:
            return x
        is_kept = self.uniform(x.shape, site) >= self.rate
        return jnp.where(is_kept, x * jnp.asarray(1 / (1 - self.rate), x.dtype), 0)

    def at(self, index: Int[Array, ""] | int) -> "Dropout":
        """Independent noise for one row, step or layer."""
        if self.seed is None:
            return self
        return self._replace(seed=_hash(self.seed ^ _hash(jnp.asarray(index, jnp.uint32) + 1)))

    def rows(self, count: int) -> "Dropout":
        """Independent noise for each row of a block, to `vmap` over."""
        return self if self.seed is None else jax.vmap(self.at)(jnp.arange(count))

    def uniform(self, shape: tuple[int, ...], site: int) -> Float[Array, "..."]:
        """Numbers in [0, 1). Each depends on its index alone, so padding changes none."""
        counter = self.at(1_000_000 + site).seed
        assert counter is not None
        for axis in range(len(shape)):
            stride = jnp.uint32(pow(0x9E3779B1, len(shape) - axis, 2**32))
            counter = counter + jax.lax.broadcasted_iota(jnp.uint32, shape, axis) * stride
        return (_hash(counter) >> 8).astype(jnp.int32).astype(jnp.float32) / 2**24

    @property
    def key(self) -> PRNGKeyArray | None:
        """A JAX key for other kinds of noise, or None when decoding."""
        return None if self.seed is None else jax.random.key(self.seed)
