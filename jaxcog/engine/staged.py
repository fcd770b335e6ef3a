"""This module holds the array type of records that NumPy fills on the host and JAX then reads on
the device.
"""

from typing import TYPE_CHECKING, Any

import jax
import numpy as np

if TYPE_CHECKING:
    Staged = Any  # a type checker cannot follow a record from the one to the other
else:
    Staged = jax.Array | np.ndarray
