"""This module defines how one setting is declared and checked.

Each package declares its own, in `settings.py`.
"""

import dataclasses
import math
import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from jaxcog.exceptions import JaxcogError, unknown

MAX_SEEDS = 10_000


class Condition(NamedTuple):
    """`Condition` is what must hold of a config for a setting to be read at all."""

    text: str  # it follows "is read only", as in "with joint=true"
    holds: Callable[[Any], bool]


class Code(str):
    """`Code` is the name of a class or a function that was given itself, and which it keeps."""

    given: Any

    @classmethod
    def of(cls, given: Any) -> "Code":
        named = getattr(given, "func", given)  # of a `functools.partial`
        named = named if hasattr(named, "__qualname__") else type(named)
        code = cls(f"{named.__module__}:{named.__qualname__}")
        code.given = given
        return code

    def __deepcopy__(self, _: object) -> "Code":
        return self


def setting(
    default: Any,
    help: str,
    *,
    choices: tuple[str, ...] = (),
    low: float = 0,
    high: float = math.inf,
    only: Condition | None = None,
    is_code: bool = False,
    kw_only: bool = False,
) -> Any:
    """Declare a setting. A new one is `kw_only`, so that `Config`'s arguments keep their places."""
    metadata: dict[str, Any] = {
        "help": help,
        "choices": choices,
        "range": (low, high),
        "only": only,
    }
    metadata |= {"is_code": is_code}
    return dataclasses.field(default=default, metadata=metadata, kw_only=kw_only)


def plain(value: Any) -> Any:
    """Return NumPy's numbers and arrays, and paths, as Python's numbers, lists and text."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if hasattr(value, "tolist"):
        if getattr(value, "ndim", 1):
            return list(map(plain, value))
        # By its text, a float32 of 0.1 stays 0.1.
        return float(str(value)) if value.dtype.kind == "f" else value.tolist()
    return list(map(plain, value)) if type(value) in (list, tuple) else value


def checked(spec: dataclasses.Field, value: Any) -> Any:
    """Return the value as its field's type, or raise if it is not valid."""
    value, kind = plain(value), type(spec.default)
    if spec.name == "seeds":
        return _seeds(value)
    if spec.metadata["is_code"] and (callable(value) or hasattr(value, "update")):
        return Code.of(value)
    if spec.name == "options" and isinstance(value, Mapping):
        value = [f"{name}={plain(given)}" for name, given in value.items()]
    if kind is tuple:
        items = value.split(",") if isinstance(value, str) else value
        if not isinstance(items, list | tuple) or not all(isinstance(item, str) for item in items):
            raise JaxcogError(f"{spec.name} must be a list of names, not {value!r}.")
        return tuple(dict.fromkeys(item.strip() for item in items if item.strip()))
    if type(value) is int and str(value) in spec.metadata["choices"]:
        value = str(value)
    if isinstance(value, str) and kind is not str:
        value = parse(value, kind)
    if kind is float and type(value) is int:
        value = float(value)
    if kind is int and type(value) is float and value.is_integer():
        value = int(value)
    if not isinstance(value, kind) or (isinstance(value, bool) and kind is not bool):
        wanted = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
        raise JaxcogError(f"{spec.name} must be {wanted[kind]}, not {value!r}.")
    if spec.metadata["choices"] and value not in spec.metadata["choices"]:
        raise unknown(spec.name, value, spec.metadata["choices"])
    low, high = spec.metadata["range"]
    if kind in (int, float) and not (low <= value <= high and value != math.inf):
        allowed = f"from {low} to {high}" if high < math.inf else f"finite and at least {low}"
        raise JaxcogError(f"{spec.name} must be {allowed}, not {value}.")
    return value


def parse(text: str, kind: Any) -> Any:
    try:
        return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
    except (KeyError, ValueError):
        return text


def _seeds(value: Any) -> tuple[int, ...]:
    text = str(value).replace(" ", "")
    seeds: Any = None
    if isinstance(value, list | tuple | range):
        seeds = value
    elif re.fullmatch(r"\d{1,9}", text):
        seeds = range(int(text))
    elif span := re.fullmatch(r"(\d{1,9})-(\d{1,9})", text):
        seeds = range(int(span[1]), int(span[2]) + 1)
    elif re.fullmatch(r"(\d{1,9},)+\d{0,9}", text):
        seeds = [int(seed) for seed in text.split(",") if seed]
    if (
        not seeds
        or len(seeds) > MAX_SEEDS
        or not all(type(s) is int and 0 <= s < 2**31 for s in seeds)
    ):
        raise JaxcogError(
            f"seeds must be a count (3), a range (10-19) or a list (4,7), of 1 to {MAX_SEEDS} "
            f"seeds, not {value!r}."
        )
    return tuple(sorted(set(seeds)))
