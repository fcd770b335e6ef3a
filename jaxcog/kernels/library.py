"""Choose among the built C++ libraries, and call their kernels."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import jax
from jaxtyping import Array

from jaxcog.exceptions import unknown
from jaxcog.kernels.builds import digest, instruction_sets, load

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
    target = f"jaxcog_{name}_{build}_{digest()[:12]}"
    jax.ffi.register_ffi_target(target, jax.ffi.pycapsule(load(build).jaxcog_handler), "cpu")
    return target
