"""This module holds what jaxcog raises and warns about when the cause is in the user's hands."""

import warnings
from collections.abc import Iterable


class JaxcogError(Exception):
    """This is a mistake in the input. The message says where, what, and what to do."""


class JaxcogWarning(UserWarning):
    """This is something that the user should know, though the work goes on."""


def warn(message: str) -> None:
    warnings.warn(message, JaxcogWarning, stacklevel=3)


def unknown(kind: str, name: object, valid: Iterable[object]) -> JaxcogError:
    return JaxcogError(f"Unknown {kind} {name!r}. Choose from: {', '.join(map(str, valid))}.")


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
