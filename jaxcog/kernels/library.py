"""These are the built C++ libraries: which one runs, and how it is called."""

import ctypes
import hashlib
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from pathlib import Path
from typing import Any

import jax
from jaxtyping import Array

from jaxcog import kernels
from jaxcog.exceptions import unknown, warn

REFERENCE = "reference"
# On an accelerator the operations are JAX. The GRU's loops are either XLA's or CUDA kernels.
XLA, CUDA = "xla", "cuda"

# JAX's caches of traced functions take this into account.
_choice = jax.make_user_context("auto")


def using(choice: str) -> AbstractContextManager:
    """Trace with `auto`, `reference`, `xla`, `cuda` or one of `instruction_sets()`."""
    if choice not in (valid := ("auto", REFERENCE, XLA, CUDA)) and choice not in instruction_sets():
        raise unknown("kernels", choice, [*valid, *instruction_sets()])
    return _choice(choice)


def on_host() -> AbstractContextManager:
    """Run small programs on the CPU, if JAX has one: they compile sooner there."""
    platforms = jax.config.values["jax_platforms"]
    return jax.default_device("cpu") if "cpu" in (platforms or "cpu") else nullcontext()


def path() -> str:
    """Return the path that what is traced now will take."""
    if _choice.value != "auto":
        return _choice.value
    return (*instruction_sets(), REFERENCE)[0] if jax.default_backend() == "cpu" else XLA


def is_on_accelerator() -> bool:
    return path() in (XLA, CUDA)


def chosen() -> str:
    """Return the instruction set of the C++ that is traced now, or `reference` if none is."""
    return REFERENCE if is_on_accelerator() else path()


@cache
def instruction_sets() -> tuple[str, ...]:
    """Return the builds that this processor can run, fastest first. Warn, once, if it has none."""
    try:
        dispatch = _open("dispatch")
        dispatch.jaxcog_digest.restype = ctypes.c_char_p
        dispatch.jaxcog_instruction_sets.restype = ctypes.c_char_p
        if dispatch.jaxcog_digest().decode() == _digest():
            return tuple(dispatch.jaxcog_instruction_sets().decode().split())
        cause = "their C++ has changed since they were built"
    except FileNotFoundError:
        cause = "they were not built when it was installed"
    except OSError as error:
        cause = str(error)
    warn(
        f"jaxcog runs without its native kernels, and so more slowly: {cause}. To build them, "
        "install it again on Linux or macOS, with GCC or Clang."
    )
    return ()


def call(
    name: str, build: str, results: Sequence[Any], *arrays: Any, **options: Any
) -> list[Array]:
    """Run a kernel of one build. `results` have the shapes and dtypes of its outputs."""
    shapes = [jax.ShapeDtypeStruct(result.shape, result.dtype) for result in results]
    return list(jax.ffi.ffi_call(_target(name, build), shapes, **options)(*arrays, kernel=name))


@cache
def _target(name: str, build: str) -> str:
    """Return the name under which JAX calls a kernel.

    JAX's compilation cache cannot see the library, so the target's name has its digest.
    """
    target = f"jaxcog_{name}_{build}_{_digest()[:12]}"
    jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(_open(build).jaxcog_handler), "cpu")
    return target


@cache
def _open(name: str) -> ctypes.CDLL:
    """Load a built library.

    An editable install keeps what it built apart from the sources, in a second `__path__`.
    """
    given = os.environ.get("JAXCOG_KERNELS_DIR")
    for folder in [Path(given)] if given else [Path(root, "built") for root in kernels.__path__]:
        if (path := folder / f"lib{name}.so").is_file():
            return ctypes.CDLL(str(path))
    raise FileNotFoundError(name)


@cache
def _digest() -> str:
    """Hash the C++ sources, as CMakeLists.txt does."""
    sources = sorted((Path(__file__).parent / "cpu").iterdir())
    digests = [
        hashlib.sha256(p.read_bytes()).hexdigest() for p in sources if p.suffix in (".cc", ".h")
    ]
    return hashlib.sha256("".join(digests).encode()).hexdigest()
