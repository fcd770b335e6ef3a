"""Settings of Python and JAX that shorten a job's start. They are put back when it ends."""

import contextlib
import gc
import os
from collections.abc import Iterator

import platformdirs


@contextlib.contextmanager
def tuned() -> Iterator[None]:
    """Collect garbage rarely, and keep compiled programs on disk. A user's own cache is kept."""
    with contextlib.ExitStack() as undo:
        # Importing and tracing JAX make millions of objects and little garbage.
        undo.callback(gc.set_threshold, *gc.get_threshold())
        gc.set_threshold(500_000 if gc.get_threshold()[0] else 0)
        import jax
        from jax.experimental.compilation_cache.compilation_cache import reset_cache

        def change(name: str, value: object) -> None:
            undo.callback(jax.config.update, name, getattr(jax.config, name))
            jax.config.update(name, value)

        if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
            change("jax_persistent_cache_min_compile_time_secs", 0)
        if jax.config.values["jax_compilation_cache_dir"] is None:
            with contextlib.suppress(OSError):  # a read-only home only means compiling each time
                folder = platformdirs.user_cache_dir("jaxcog", ensure_exists=True)
                change("jax_compilation_cache_dir", folder)
                reset_cache()  # JAX looks for its cache only once
                undo.callback(reset_cache)
        yield
