"""PanPhon's features tell which phones are close, and what class a phone is in."""

import unicodedata
from functools import cache
from importlib import resources
from types import SimpleNamespace
from typing import Any
from unittest import mock

from jaxcog.data.inspection import canonical

# These follow from other features or from a transcriber's habits, so they make no phone wrong.
_IGNORED = {"long", "delrel", "distr", "tense"}


@cache
def _table() -> Any:
    import panphon

    # PanPhon opens its tables in the locale's encoding, though they are UTF-8.
    def in_package(name: str) -> SimpleNamespace:
        file = resources.files("panphon").joinpath(name)
        return SimpleNamespace(open=lambda *mode, **_: file.open(*mode, encoding="utf-8"))

    package = SimpleNamespace(joinpath=in_package)
    with mock.patch("panphon.featuretable.files", return_value=package, create=True):
        return panphon.FeatureTable()


@cache
def segments(phone: str) -> list[dict[str, int]]:
    """Return the features of a phone, or of each half of a diphthong. None for a tone or a mark."""
    text = unicodedata.normalize("NFD", canonical(phone))  # PanPhon knows neither NFC nor ASCII g
    tied = _table().word_fts(f"{text[:1]}\u0361{text[1:]}")
    found = tied if len(tied) == 1 and tied[0]["delrel"] == 1 else _table().word_fts(text)
    return [dict(segment.items()) for segment in found if segment["cons"] != 0]


@cache
def traits(phone: str) -> list[str]:
    """Return what a phone may share with others: its features' values, and the signs it is written
    in.
    """
    features = {f"{n}={v}" for segment in segments(phone) for n, v in segment.items() if v > 0}
    return [*sorted(features), *unicodedata.normalize("NFD", canonical(phone))]


@cache
def is_close(a: str, b: str) -> bool:
    """Tell whether two phones differ in at most one feature, and are both vowels or both not."""
    if canonical(a) == canonical(b):
        return True
    ours, theirs = segments(a), segments(b)
    if not ours or not theirs:
        return False
    changed = [
        {name for name in x if x[name] * y[name] < 0} - _IGNORED for x, y in zip(ours, theirs)
    ]
    return (
        not any("syl" in features for features in changed)
        and sum(map(len, changed)) + abs(len(ours) - len(theirs)) <= 1
    )


def vowel_pole(phone: str) -> str | None:
    if len(found := segments(phone)) != 1 or found[0]["syl"] != 1 or found[0]["cons"] == 1:
        return None
    if found[0]["lo"] == 1 or phone[0] == "ɐ":
        return "a"
    return {(-1, -1): "i/e", (1, 1): "u/o"}.get((found[0]["back"], found[0]["round"]))


def manner(phone: str) -> str | None:
    if not (found := segments(phone)) or found[0]["syl"] == 1:
        return None
    first = found[0]
    if first["nas"] == 1:
        return "nasal"
    if phone[0] in "hɦʔ":  # PanPhon counts glottals as sonorants
        return "stop" if phone[0] == "ʔ" else "fricative"
    if first["son"] == 1:
        return "liquid" if first["cons"] == 1 else "glide"
    return "fricative" if first["cont"] == 1 else "affricate" if first["delrel"] == 1 else "stop"


def place(phone: str) -> str | None:
    if manner(phone) is None:
        return None
    if phone[0] in "hɦʔ":
        return "glottal"
    plain = "".join(c for c in phone if unicodedata.category(c) != "Lm")  # without ʲ or ʷ
    first = (segments(plain) or segments(phone))[0]
    if first["lab"] == 1:
        return "labial"
    if first["cor"] == 1 and first["ant"] == 1:
        return "dental/alveolar"
    if first["cor"] == 1 or (first["hi"] == 1 and first["back"] == -1):
        return "postalveolar/palatal"
    return "velar/uvular"
