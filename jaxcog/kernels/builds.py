"""Find and load the libraries that were built from `cpu/`. This needs no JAX."""

import ctypes
import hashlib
import os
from functools import cache
from pathlib import Path

from jaxcog import kernels
from jaxcog.exceptions import warn


@cache
def instruction_sets() -> tuple[str, ...]:
    """Return the builds that this processor can run, fastest first. Warn, once, if it has none."""
    try:
        dispatch = load("dispatch")
        dispatch.jaxcog_digest.restype = ctypes.c_char_p
        dispatch.jaxcog_instruction_sets.restype = ctypes.c_char_p
        if dispatch.jaxcog_digest().decode() == digest():
            return tuple(dispatch.jaxcog_instruction_sets().decode().split())
        cause = "their C++ has changed since they were built"
    except FileNotFoundError:
        cause = "they were not built when it was installed"
    except OSError as error:
        cause = str(error)
    warn(
        f"jaxcog runs without its native kernels, and so more slowly: {cause}. To build them, "
        "install it again on Linux or macOS, with GCC or Clang, and with pip's build isolation "
        "or else Pythran's headers."
    )
    return ()


@cache
def load(name: str) -> ctypes.CDLL:
    """Load a built library.

    An editable install keeps what it built apart from the sources, in a second `__path__`.
    """
    given = os.environ.get("JAXCOG_KERNELS_DIR")
    for folder in [Path(given)] if given else [Path(root, "built") for root in kernels.__path__]:
        if (path := folder / f"lib{name}.so").is_file():
            return ctypes.CDLL(str(path))
    raise FileNotFoundError(name)


@cache
def digest() -> str:
    """Hash the C++ sources, as CMakeLists.txt does."""
    sources = sorted((Path(__file__).parent / "cpu").iterdir())
    digests = [
        hashlib.sha256(p.read_bytes()).hexdigest() for p in sources if p.suffix in (".cc", ".h")
    ]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
