"""Name the type of an array that NumPy fills on the host, and JAX reads on the device."""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

if TYPE_CHECKING:
    AnyArray = Any  # a type checker cannot follow a record from the one to the other
else:
    AnyArray = jax.Array | np.ndarray
