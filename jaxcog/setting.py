"""Declare a setting, and check its values. Each package has its own in a `settings.py`."""

import dataclasses
import math
import os
import re
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any, NamedTuple

import msgspec

from jaxcog.exceptions import JaxcogError, unknown

MAX_SEEDS = 10_000
_KINDS = {bool: "true or false", str: "text", tuple: "a list of names"}
_KINDS |= {int: "a whole number {span}", float: "a finite number {span}"}


class Condition(NamedTuple):
    """`Condition` is what must hold of a config for a setting to be read at all."""

    text: str  # it follows "is read only", as in "with joint=true"
    holds: Callable[[Any], bool]


class Code(str):
    """`Code` is the name of a class or a function that was given itself, and which it keeps."""

    given: Any
    source: bytes | None = None  # the file that it was loaded from, as it was then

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
) -> Any:
    """Declare a setting: its default, its line of help, and the values that it takes."""
    kind = type(default)
    if kind in (int, float):
        most = min(high, sys.maxsize if kind is int else sys.float_info.max)
        kind = Annotated[kind, msgspec.Meta(ge=low, le=most)]  # type: ignore
    metadata: dict[str, Any] = {
        "help": help,
        "choices": choices,
        "range": (low, high),
        "only": only,
    }
    metadata |= {"is_code": is_code, "type": tuple[str, ...] if kind is tuple else kind}
    return dataclasses.field(default=default, metadata=metadata)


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
    choices, (low, high) = spec.metadata["choices"], spec.metadata["range"]
    if choices and str(value) not in choices:
        raise unknown(spec.name, value, choices)
    if choices or isinstance(value, Code):
        return str(value) if choices else value
    if isinstance(value, str):
        value = value.split(",") if kind is tuple else parse(value, kind)
    try:
        value = msgspec.convert(value, spec.metadata["type"], strict=kind is not int)
    except msgspec.ValidationError:
        span = f"from {low} to {high}" if high < math.inf else f"of at least {low}"
        wanted = _KINDS[kind].format(span=span)
        raise JaxcogError(f"{spec.name} must be {wanted}, not {value!r}.") from None
    return tuple(dict.fromkeys(filter(None, map(str.strip, value)))) if kind is tuple else value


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
