"""Compile loops with Numba. Import this late: commands that have no such loop go without Numba.

Numba's cache notices edits to a function's own file alone, so a function's entry is named after all
the source in its folder. It calls only functions of that folder, and takes other modules' constants
as arguments.
"""

import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.types import unliteral


def compiled(function: Callable, **options: Any) -> Any:
    """Compile at the first call, keep the result on disk, and let other threads run beside it."""
    function.__qualname__ += f"_{_checksum(Path(function.__code__.co_filename).parent):08x}"
    try:
        found: Any = numba.njit(function, nogil=True, cache=True, **options)
    except RuntimeError:  # neither the install nor the user's cache folder can be written
        found = numba.njit(function, nogil=True, **options)
    # Numba would compile it again for each constant that a caller passes, or starts a counter at.
    typed = found.get_call_template
    found.get_call_template = lambda given, named: typed(tuple(map(unliteral, given)), named)
    return found


def inner(function: Callable, **options: bool) -> Any:
    """Compile a function that makes no array, so that its calls count no references to any."""
    return compiled(function, _nrt=False, error_model="numpy", **options)


def inlined(function: Callable) -> Any:
    """Compile a small `inner` function into its callers, so that no tuple is handed over."""
    return inner(function, forceinline=True)


@cache
def _checksum(folder: Path) -> int:
    sources = (path.read_bytes() for path in sorted(folder.glob("*.py")))
    return zlib.crc32(b"".join(source for source in sources if b"jaxcog.compiled" in source))
