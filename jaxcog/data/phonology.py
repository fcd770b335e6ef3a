"""PanPhon's features tell which phones are close, and what class a phone is in."""

import csv
import gzip
import unicodedata
from functools import cache
from pathlib import Path

from jaxcog.data.phones import canonical

TABLE = Path(__file__).with_name("panphon") / "ipa_all.csv.gz"
_VALUES = {"+": 1, "0": 0, "-": -1}
# These follow from other features or from a transcriber's habits, so they make no phone wrong.
_IGNORED = {"long", "delrel", "distr", "tense"}
_IGNORED_IN_VOWELS = _IGNORED | {
    "lab"
}  # PanPhon's u is labial and its o is not, though both are round


@cache
def _table() -> dict[str, dict[str, str]]:
    with gzip.open(TABLE, "rt", encoding="utf-8") as file:
        return {unicodedata.normalize("NFD", row.pop("ipa")): row for row in csv.DictReader(file)}


def _features(text: str) -> list[dict[str, int]]:
    """Return the features of the longest segments that PanPhon knows. Other signs are skipped."""
    for end in range(len(text), 0, -1):
        if row := _table().get(text[:end]):
            return [{name: _VALUES[sign] for name, sign in row.items()}, *_features(text[end:])]
    return _features(text[1:]) if text else []


@cache
def segments(phone: str) -> list[dict[str, int]]:
    """Return the features of a phone, or of each half of a diphthong. None for a tone or a mark."""
    text = unicodedata.normalize("NFD", canonical(phone))  # PanPhon knows neither NFC nor ASCII g
    tied = _features(unicodedata.normalize("NFD", f"{text[:1]}\u0361{text[1:]}"))
    found = tied if len(tied) == 1 and tied[0]["delrel"] == 1 else _features(text)
    return [segment for segment in found if segment["cons"] != 0]


@cache
def traits(phone: str) -> list[str]:
    """Return what a phone may share with others: its features, and the signs that write it."""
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
        {name for name in x if x[name] * y[name] < 0}
        - (_IGNORED_IN_VOWELS if x["syl"] > 0 else _IGNORED)
        for x, y in zip(ours, theirs)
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
