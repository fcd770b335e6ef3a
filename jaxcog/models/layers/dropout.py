"""Draw dropout masks, and other noise, for one example.

The noise is a hash of a seed and an index, since `jax.random` costs more than the layers it masks.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32


def scramble(x: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """Apply MurmurHash3's finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


class Dropout(NamedTuple):
    """`Dropout` is one example's source of noise.

    `Dropout()` drops nothing, and is what decoding passes.
    """

    seed: UInt32[Array, ""] | None = None
    rate: Float[Array, ""] | None = None

    def __call__(self, x: Float[Array, "*shape"], site: int) -> Float[Array, "*shape"]:
        """Drop units of `x`. Give each place in a model its own `site`."""
        if self.rate is None:
            return x
        scale = jnp.asarray(1 / (1 - self.rate), x.dtype)
        return jnp.where(self.uniform(x.shape, site) >= self.rate, x * scale, 0)

    def at(self, index: Int[Array, ""] | int) -> "Dropout":
        """Return independent noise for one row, step or layer."""
        if self.seed is None:
            return self
        salt = scramble(jnp.asarray(index, jnp.uint32) + 1)
        return self._replace(seed=scramble(self.seed ^ salt))

    def rows(self, count: int) -> "Dropout":
        """Return independent noise for each row of a block, to `vmap` over."""
        return self if self.seed is None else jax.vmap(self.at)(jnp.arange(count))

    def uniform(self, shape: tuple[int, ...], site: int) -> Float[Array, "..."]:
        """Return numbers in [0, 1). Each depends on its index alone, so padding changes none."""
        seed = self.seed_of(site)
        for axis in range(len(shape)):
            stride = jnp.uint32(pow(0x9E3779B1, len(shape) - axis, 2**32))
            seed = seed + jax.lax.broadcasted_iota(jnp.uint32, shape, axis) * stride
        return (scramble(seed) >> 8).astype(jnp.int32).astype(jnp.float32) / 2**24

    @property
    def key(self) -> PRNGKeyArray | None:
        """Return a JAX key for other kinds of noise, or None when decoding."""
        return None if self.seed is None else jax.random.key(self.seed)

    def seed_of(self, site: int) -> UInt32[Array, ""]:
        seed = self.at(1_000_000 + site).seed
        assert seed is not None
        return seed
