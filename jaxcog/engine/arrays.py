"""Name the arrays that NumPy fills on the host and JAX reads on the device, and size them."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

if TYPE_CHECKING:
    AnyArray = Any  # a type checker cannot follow a record from the one to the other
else:
    AnyArray = jax.Array | np.ndarray


def power_of_two(size: int, least: int = 1) -> int:
    """Round a size up to a power of two, so that few shapes are compiled."""
    return max(least, 1 << (size - 1).bit_length())
