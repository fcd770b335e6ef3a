"""Set up Python and JAX so that a job starts sooner."""

import atexit
import contextlib
import gc
import os
import sys
from collections.abc import Iterator

import platformdirs

# Importing and tracing JAX make millions of objects and little garbage.
OBJECTS_BETWEEN_COLLECTIONS = 2_000_000


def tune_process() -> None:
    """Do for the rest of the process what `tuned` does, without importing JAX."""
    if "jax" in sys.modules:  # a program is calling, and has set JAX up in its own way
        return
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ and (folder := _cache_folder()):
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder


@contextlib.contextmanager
def tuned() -> Iterator[None]:
    """Collect garbage rarely, and keep compiled programs on disk. A user's own cache is kept."""
    with contextlib.ExitStack() as undo:
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS if gc.get_threshold()[0] else 0)
        import jax
        from jax.experimental.compilation_cache.compilation_cache import reset_cache

        def change(name: str, value: object) -> None:
            undo.callback(jax.config.update, name, getattr(jax.config, name))
            jax.config.update(name, value)

        if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
            change("jax_persistent_cache_min_compile_time_secs", 0)
        if jax.config.values["jax_compilation_cache_dir"] is None and (folder := _cache_folder()):
            change("jax_compilation_cache_dir", folder)
            reset_cache()  # JAX looks for its cache only once
            undo.callback(reset_cache)
        yield


def _cache_folder() -> str | None:
    with contextlib.suppress(OSError):  # a read-only home only means compiling each time
        return platformdirs.user_cache_dir("jaxcog", ensure_exists=True)
    return None
