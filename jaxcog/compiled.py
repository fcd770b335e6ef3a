"""Compile loops with Numba. Import this late: commands that have no such loop go without Numba.

Numba's cache notices edits to a function's own file alone. So a compiled function calls only those
beside it, and takes other modules' constants as arguments.
"""

from collections.abc import Callable
from typing import Any

import numba


def compiled(function: Callable) -> Any:
    """Compile at the first call, keep the result on disk, and let other threads run beside it."""
    try:
        return numba.njit(function, nogil=True, cache=True)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        return numba.njit(function, nogil=True)
