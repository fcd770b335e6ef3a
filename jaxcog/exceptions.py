"""Raise an error, or warn, when the cause is in the user's hands."""

import warnings
from collections.abc import Iterable
from difflib import get_close_matches


class JaxcogError(Exception):
    """`JaxcogError` is a mistake in the input. The message says where, what, and what to do."""


class JaxcogWarning(UserWarning):
    """`JaxcogWarning` is something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    warnings.warn(message, JaxcogWarning, stacklevel=3)


def unknown(kind: str, name: object, valid: Iterable[object]) -> JaxcogError:
    names = list(map(str, valid))
    hint = "".join(f" Did you mean {near}?" for near in get_close_matches(str(name), names, n=1))
    return JaxcogError(f"Unknown {kind} {name!r}. Choose from: {', '.join(names)}.{hint}")


def some(items: Iterable[object], most: int = 8) -> str:
    """Return a list short enough for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


class Stopped(KeyboardInterrupt):
    """A signal ended training, after a checkpoint was saved."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal
