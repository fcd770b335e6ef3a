"""LingPy's sound classes say which phones are alike."""

import contextlib
import importlib.util
import io
import logging
import sys
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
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
def _sca() -> tuple[dict[str, str], dict[tuple[str, str], float]]:
    """Read the classes and their scores from LingPy's files: to import it takes over a second."""
    spec: Any = importlib.util.find_spec("lingpy")
    classes, scores = (
        Path(spec.origin).with_name("data").joinpath("models/sca", name).read_text("utf-8")
        for name in ("converter", "matrix")
    )
    members = (line.split(" : ") for line in unicodedata.normalize("NFC", classes).splitlines())
    rows = [line.split("\t") for line in scores.splitlines()]
    return (
        {phone: name for name, phones in members for phone in phones.strip().split(", ")},
        {(row[0], other[0]): float(x) for row in rows for other, x in zip(rows, row[1:])},
    )


@cache
def sound_class(phone: str) -> str:
    """Return the class of a phone, or of its first letter. An unknown one has 0."""
    phone, classes = canonical(phone), _sca()[0]
    is_marked = phone and unicodedata.category(phone[0]) not in ("Ll", "Lu", "Lo")  # as ˈa or ⁿd is
    tried = phone, phone[:1], *((phone[1:], phone[1:2]) if is_marked else ())
    return next((classes[own] for own in tried if own in classes), "0")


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
    return -0.5 if "0" in (a, b) else max(_sca()[1][a, b] / 5 - 0.3, -4.0)
