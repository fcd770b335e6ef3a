"""Find the class or the function that a setting names. This runs a user's code."""

import hashlib
import pkgutil
import sys
import types
from pathlib import Path
from typing import Any

from jaxcog.config import CODE, Config
from jaxcog.exceptions import JaxcogError, unknown
from jaxcog.models.base import Model
from jaxcog.models.settings import ARCHITECTURES
from jaxcog.setting import Code


def architecture(name: str, copy: Path | None = None) -> type[Model]:
    """Return the class of an architecture's name.

    `copy`, if it exists, stands in for the file that `name` gives.
    """
    location = ARCHITECTURES[name].location if name in ARCHITECTURES else name
    place, _, attribute = location.rpartition(":")
    if not place:
        raise unknown("architecture", name, [*ARCHITECTURES, "FILE.py:Class", "module:Class"])
    found = load_code("architecture", location, copy)
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise JaxcogError(f"{place} has no class {attribute} that subclasses jaxcog.models.Model.")
    return found


def load_code(setting: str, location: str, copy: Path | None = None) -> Any:
    """Return what `FILE.py:name` or `module:name` stands for, or None if that has no such name."""
    if isinstance(location, Code):
        return location.given
    place, _, attribute = location.rpartition(":")
    found = getattr(_module(setting, location, copy), attribute, None)
    if found is None and (place == "__main__" or "<" in attribute):
        raise JaxcogError(
            f"The {setting} {attribute} was defined in a script or a notebook. Define it again, "
            f"and give it in Python as {setting}={attribute.rpartition('.')[2]}."
        )
    return found


def with_code_loaded(config: Config) -> Config:
    """Read each file that a config names, once, so that an edit cannot change a job under way."""
    for setting in CODE:
        location = getattr(config, setting)
        file, _, name = location.rpartition(":")
        if file.endswith(".py") and not isinstance(location, Code):
            module = _module(setting, location)
            if (given := getattr(module, name, None)) is not None:
                code = Code(location)
                code.given, code.source = given, module.__source__
                config = config.replace(**{setting: code})
    return config


def source_of(model: type[Model]) -> bytes | None:
    """Return the file that a class was loaded from, as it was then, if it came from one."""
    return getattr(sys.modules.get(model.__module__), "__source__", None)


def _module(setting: str, location: str, copy: Path | None = None) -> types.ModuleType:
    place = location.rpartition(":")[0]
    try:
        if place.endswith(".py"):
            return _run(copy if copy and copy.exists() else Path(place))
        return pkgutil.resolve_name(f"{place}:")
    except (OSError, ImportError, SyntaxError, ValueError) as error:
        raise JaxcogError(
            f"Could not load the {setting} {location}: {error}. Name a file, as in "
            "my_model.py:MyModel, or an installed module."
        ) from None


def _run(path: Path) -> types.ModuleType:
    source = path.read_bytes()
    name = f"architecture_{hashlib.sha256(source).hexdigest()[:16]}"
    module = sys.modules[name] = types.ModuleType(name)
    vars(module).update(__file__=str(path), __source__=source)
    exec(compile(source, path, "exec"), vars(module))
    return module
