"""Collect the user's own code behind a config, so that a run can keep it and notice an edit."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

import jax
import numpy as np

from jaxcog.config import CODE, Config
from jaxcog.models.registry import load_code

_INSTALLED = (
    Path(__file__).parents[1],
    *(Path(sysconfig.get_path(name)) for name in ("stdlib", "purelib", "platlib")),
)


def user_code(config: Config) -> dict[str, bytes]:
    """Return the code of the `architecture`, `loss` and `optimiser` settings, by file name.

    `SETTING.py` is a file that a setting names, and `module-NAME.py` one of the user's modules that
    it uses. What was defined in a script or a notebook is described in `SETTING.txt`.
    """
    files: dict[str, bytes] = {}
    for setting in CODE:
        if ":" not in (location := getattr(config, setting)):
            continue
        modules: dict[str, ModuleType] = {}
        lines = list(_describe(load_code(setting, location), modules, set()))
        if source := getattr(location, "source", None):
            files[f"{setting}.py"] = source
        elif lines:
            files[f"{setting}.txt"] = "\n".join(lines).encode()
        for name, module in modules.items():
            if not hasattr(module, "__source__"):  # as a file that a setting names has
                files[f"module-{name}.py"] = _source_of(module)
    return files


def _describe(thing: Any, modules: dict[str, ModuleType], seen: set[int]) -> Iterator[str]:
    """Yield the constants and the script's source that a thing rests on. Note its `modules`."""
    if isinstance(thing, int | float | str):
        yield repr(thing)
    elif isinstance(thing, np.ndarray | jax.Array) and not isinstance(thing, jax.core.Tracer):
        yield hashlib.sha256(np.asarray(thing).tobytes()).hexdigest()
    elif id(thing) not in seen:
        seen.add(id(thing))
        if _is_in_script(thing):
            with contextlib.suppress(OSError, TypeError):  # a notebook keeps no class's source
                yield inspect.getsource(thing)
        for part in _parts_of(thing, modules):
            yield from _describe(part, modules, seen)


def _parts_of(thing: Any, modules: dict[str, ModuleType]) -> list:
    if isinstance(thing, tuple | list):  # an Optax optimiser is a tuple of closures
        return list(thing)
    if isinstance(thing, dict):
        return [*thing, *thing.values()]
    if isinstance(thing, functools.partial):
        return [thing.func, *thing.args, *thing.keywords.values()]
    _note_module(thing if isinstance(thing, ModuleType) else inspect.getmodule(thing), modules)
    if inspect.isclass(thing) and _is_in_script(thing):
        members = (getattr(member, "__func__", member) for member in vars(thing).values())
        return [*thing.__bases__, *filter(inspect.isfunction, members)]
    if not inspect.isfunction(thing):
        return []
    captured = inspect.getclosurevars(thing)
    used = captured.globals if _is_in_script(thing) else {}
    return [value for _, value in sorted((dict(used) | dict(captured.nonlocals)).items())]


def _note_module(module: ModuleType | None, modules: dict[str, ModuleType]) -> None:
    """Add a module if it is the user's own, and then those of the user's that it imports."""
    file = getattr(module, "__file__", None) or ""
    if not module or module.__name__ in (*modules, "__main__") or not file.endswith(".py"):
        return
    path = Path(file).resolve()
    if "site-packages" in path.parts or any(map(path.is_relative_to, _INSTALLED)):
        return
    modules[module.__name__] = module
    for node in ast.walk(ast.parse(getattr(module, "__source__", None) or _source_of(module))):
        base = "." * node.level + (node.module or "") if isinstance(node, ast.ImportFrom) else ""
        base = base and importlib.util.resolve_name(base, module.__package__)
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            for name in (base or alias.name, f"{base}.{alias.name}"):
                _note_module(sys.modules.get(name), modules)


def _is_in_script(thing: Any) -> bool:
    return callable(thing) and getattr(thing, "__module__", None) == "__main__"


@functools.cache
def _source_of(module: ModuleType) -> bytes:
    """Return a module's file as it was when first asked for, as Python keeps the module too."""
    return Path(str(module.__file__)).read_bytes()
