"""Run the loops of `recurrence.py` as CUDA kernels. They are opt-in, and built on first use.

On a CPU the same source is built for the host, which is how the tests reach its arithmetic.
"""

import ctypes
import hashlib
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import jax
import jax.numpy as jnp
import jaxlib
import platformdirs
from jax.custom_batching import custom_vmap
from jaxtyping import Array

from jaxcog.exceptions import JaxcogError
from jaxcog.kernels.recurrence import Loops, Recurrence, Slopes, States, Weight

SOURCES = Path(__file__).parent / "cuda"
MOST_HIDDEN = 68  # whose weights fit in `kMostSharedBytes`
COMPILERS = {
    "cuda": ["nvcc", "-x", "cu", "-arch=all-major", "-Xcompiler", "-fPIC"],
    "cpu": ["c++", "-fPIC"],
}


def build(platform: str) -> Path:
    """Return the library for `cuda` or `cpu`, which is kept in the user's cache folder."""
    compiler, *flags = COMPILERS[platform]
    folder = platformdirs.user_cache_path("jaxcog", ensure_exists=True)
    path = folder / f"recurrence-{platform}-{_digest()}.so"
    if path.exists():
        return path
    if not shutil.which(compiler):
        raise JaxcogError(
            f"kernels=cuda needs {compiler} on the PATH. Install it, or set kernels=auto."
        )
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        built = Path(scratch, path.name)
        flags += ["-std=c++17", "-O2", "-shared", "-isystem", jax.ffi.include_dir()]
        command = [compiler, *flags, str(SOURCES / "handlers.cc"), "-o", str(built)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise JaxcogError(
                f"{compiler} could not build the CUDA recurrence. Set kernels=auto.\n"
                f"{done.stderr[-1000:]}"
            )
        return built.replace(path)


@cache
def _digest() -> str:
    sources = b"".join(path.read_bytes() for path in sorted(SOURCES.iterdir()))
    return hashlib.sha256(sources + jaxlib.__version__.encode()).hexdigest()[:12]


@cache
def register(platform: str) -> None:
    """Build the loops for `cuda` or `cpu`, and offer them to XLA."""
    library = ctypes.CDLL(str(build(platform)))
    for name in ("forward", "backward"):
        handler = jax.ffi.pycapsule(getattr(library, f"jaxcog_{name}"))
        jax.ffi.register_ffi_target(_target(name), handler, {"cuda": "CUDA"}.get(platform, "cpu"))


def _target(name: str) -> str:
    return f"jaxcog_recurrence_{name}_{_digest()}"


def _for_one_word(name: str, words: tuple[Array, ...], weights: tuple[Array, ...]) -> States:
    def call(words: tuple[Array, ...], weights: tuple[Array, ...]) -> Array:
        shape = (*words[1].shape[:-1], weights[0].shape[-1])
        result = jax.ShapeDtypeStruct(shape, jnp.float32)
        return jax.ffi.ffi_call(_target(name), result)(*words, *weights)  # type: ignore[return-value]

    given = tuple(x[None, None] for x in words), tuple(x[None] for x in weights)
    return _folding(call)(*given).squeeze((0, 1))


def _folding(call: Callable) -> Callable:
    """Make `vmap` add to a call's rows, or to its groups if the weights differ."""
    folded = custom_vmap(call)

    @folded.def_vmap
    def _(size: int, is_batched: list, words: tuple, weights: tuple) -> tuple[Array, bool]:
        def spread(x: Array, is_batched: bool) -> Array:
            return x if is_batched else jnp.broadcast_to(x, (size, *x.shape))

        words = jax.tree.map(spread, words, is_batched[0])
        _, groups, rows = words[0].shape[:3]
        if groups == 1 and not any(is_batched[1]):
            found = folded(tuple(x.reshape(1, -1, *x.shape[3:]) for x in words), weights)
        else:
            weights = jax.tree.map(spread, weights, is_batched[1])
            found = folded(
                *jax.tree.map(
                    partial(jax.lax.collapse, start_dimension=0, stop_dimension=2), (words, weights)
                )
            )
        return found.reshape(size, groups, rows, *found.shape[2:]), True

    return folded


def _forward(word: Recurrence) -> States:
    return _for_one_word("forward", word[:3], word[3:])


def _backward(slopes: Slopes, d_states: States, weight: Weight) -> States:
    return _for_one_word("backward", (slopes, d_states), (weight,))


CUDA = Loops(_forward, _backward)
