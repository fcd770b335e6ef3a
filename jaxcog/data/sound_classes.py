"""LingPy's sound classes say which phones are alike."""

import contextlib
import importlib.util
import io
import logging
import sys
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxcog.data.phones import canonical

SAME = 2.5  # the likeness of a phone to itself


@contextlib.contextmanager
def lingpy() -> Iterator[Any]:
    """Give LingPy, and keep its progress bars and its warnings quiet."""
    with contextlib.redirect_stderr(io.StringIO()), warnings.catch_warnings(action="ignore"):
        yield sys.modules.get("lingpy") or _import_lingpy()


def _import_lingpy() -> Any:
    """Hand LingPy a silent logger first. It would set logging up anew, and close a user's logs."""
    spec: Any = importlib.util.find_spec("lingpy")
    package = sys.modules["lingpy"] = importlib.util.module_from_spec(spec)
    silent = logging.Logger("lingpy", logging.CRITICAL)
    vars(importlib.import_module("lingpy.log"))["_logger"] = silent
    spec.loader.exec_module(package)
    return package


@cache
def _sca() -> tuple:
    with lingpy() as library:
        return library.sequence.sound_classes.token2class, library.rc("sca")


@cache
def sound_class(phone: str) -> str:
    token2class, model = _sca()
    return token2class(canonical(phone), model)


def likeness(a: str, b: str) -> float:
    """Score two phones for standing together in cognates, in about nats."""
    return SAME if a == b else _class_score(sound_class(a), sound_class(b))


def likenesses(phones: Sequence[str]) -> Float[np.ndarray, "phone phone"]:
    classes, numbers = np.unique(list(map(sound_class, phones)), return_inverse=True)
    scores = np.array([[_class_score(a, b) for b in classes] for a in classes], np.float32)
    return np.where(np.eye(len(phones)), SAME, scores[numbers][:, numbers])


@cache
def _class_score(a: str, b: str) -> float:
    """Return SCA's score of two sound classes, brought from its -10 to 10."""
    return -0.5 if "0" in (a, b) else max(_sca()[1].scorer[a, b] / 5 - 0.3, -4.0)
