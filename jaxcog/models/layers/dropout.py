"""Draw dropout masks, and other noise, for one example."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray, UInt32

from jaxcog.kernels.elementwise import drop, scramble, uniform


class Dropout(NamedTuple):
    """`Dropout` is one example's source of noise.

    `Dropout()` drops nothing, and is what decoding passes.
    """

    seed: UInt32[Array, ""] | None = None
    rate: Float[Array, ""] | None = None

    def __call__(self, x: Float[Array, "*shape"], site: int) -> Float[Array, "*shape"]:
        """Drop units of `x`. Give each place in a model its own `site`."""
        return x if self.rate is None else drop(x, self.seed_of(site), self.rate)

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
        return uniform(self.seed_of(site), shape)

    @property
    def key(self) -> PRNGKeyArray | None:
        """Return a JAX key for other kinds of noise, or None when decoding."""
        return None if self.seed is None else jax.random.key(self.seed)

    def seed_of(self, site: int) -> UInt32[Array, ""]:
        seed = self.at(1_000_000 + site).seed
        assert seed is not None
        return seed
