"""List the classes and results that the search may use, and price laws and errors in nats."""

import itertools
import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxcog.comparative.classes import kind_of, natural_classes
from jaxcog.comparative.laws.cascade import Alphabet
from jaxcog.comparative.laws.items import Sound, as_sound
from jaxcog.comparative.laws.notation import item_of
from jaxcog.comparative.laws.sounds import (
    PRIMARY,
    SECONDARY,
    qualities_of,
    split_stress,
    unstressed,
)
from jaxcog.data.phonology import manner, vowel_pole
from jaxcog.data.sound_classes import SAME, likenesses, sound_class

# Of a law, beside the costs of the natural classes.
LAW = 4.0
STRESS, REPEAT, SYLLABLE = 1.0, 1.0, 2.5  # to name a stress, C*, and a syllable's end
MEMBER = 3.0  # of a list of sounds
UNLIKE = 1.5  # for each nat by which a result is less like its source than a sound is like itself
INSERTED, QUALITY = 5.0, 3.0  # a sound that comes from none, and a change of one quality
QUALITIES = (
    *("voiced", "voiceless", "stop", "fricative", "nasal", "oral", "long", "short"),
    *("high", "mid", "front", "back", "rounded", "unrounded"),
)
# Of a word. To lack a phone of the reflex costs more than to have one too many, and less if a like
# one stands in its place. So no law gains by destroying what a later one needs.
LACKING = 1.5, 1.2, 1.0  # the phone, its sound class, and any consonant or vowel
STRESS_WORDS = "stressed", "secondary", "unstressed", "non-tonic"
KINDS = "-VGCL?T"  # none, a vowel, glide, consonant, liquid, a sound of unknown quality, any other


def sound_of(text: str) -> Sound:
    return as_sound(item_of(text)) or Sound()


def class_prices(alphabet: Alphabet) -> dict[str, float]:
    """Return each distinct class by its cheapest name. V, C and # come first."""
    plain = set(unstressed(tuple(alphabet.phones)))
    prices = {own.name: own.cost for own in natural_classes(plain, False) if " or " not in own.name}
    prices["{[front vowel], j}"] = 4.5
    for phone in sorted(plain):
        if phone + "ː" in plain:
            prices[f"{{{phone}, {phone}ː}}"] = prices.get(phone, 3.8)
    for name, price in list(prices.items()) if len(plain) < len(alphabet.phones) else ():
        if all("vowel" in qualities_of(phone) for phone in alphabet.fitting(sound_of(name))):
            prices |= dict.fromkeys(_with_stress(name), price + STRESS)
    distinct: dict[tuple[str, ...], str] = {}
    for name in sorted(prices, key=prices.__getitem__):
        distinct.setdefault(tuple(alphabet.fitting(sound_of(name))), name)
    return dict.fromkeys(["V", "C", "#"], 1.5) | {
        n: prices[n] for own, n in distinct.items() if own
    }


def unlikeness(symbols: Sequence[str]) -> Float[np.ndarray, "new old"]:
    plain = [split_stress(symbol)[1] for symbol in symbols]
    prices = UNLIKE * (SAME - likenesses(plain))
    prices[:, 0] = INSERTED
    return prices


def credits(symbols: Sequence[str], extra: float) -> Float[np.ndarray, "form reflex"]:
    plain = [split_stress(symbol)[1] for symbol in symbols]
    levels = (np.array(list(map(level, plain))) for level in (str, _sound_class, kind_of))
    weights = LACKING[0] + extra, *LACKING[1:]
    shared = [weight * (own[:, None] == own) for weight, own in zip(weights, levels)]
    return np.array(shared, np.float32).sum(0)


def kind_number(symbol: str) -> int:
    phone = split_stress(symbol)[1]
    kind = {"glide": "G", "liquid": "L"}.get(manner(phone) or "") or kind_of(phone)
    # Such as the *S of Proto-Austronesian.
    return KINDS.index(kind or ("?" if re.match(r"\\|[A-Z]", phone) else "T"))


def natural_edits() -> np.ndarray:
    sides = (("".join(own[:2]), "".join(own[2:])) for own in itertools.product(KINDS, repeat=4))
    return np.reshape(
        [_is_natural(old.strip("-"), new.strip("-")) for old, new in sides], [len(KINDS)] * 4
    )


def _is_natural(old: str, new: str) -> bool:
    """Allow a loss, one new sound, or a change that keeps to vowels or consonants, glides aside."""
    if not old or not new:
        return len(old) + len(new) == 1
    if (old, new) == ("L", "V") or (old == "?" and len(new) == 1):
        return True
    old, new = (side.replace("L", "C").replace("?", "T") for side in (old, new))
    if len(old) == 2:
        return len(new) == 1 and (new in old or "G" in old + new) and (old[0], new) != ("V", "C")
    allowed = {"V": "V G GV VG VV", "G": "V G C", "C": "C G CG GC", "T": "T"}
    return new in allowed[old].split()


def _sound_class(phone: str) -> str:
    if kind_of(phone) == "V":
        return vowel_pole(phone) or "V"
    return "r" if manner(phone) == "liquid" or phone == "ʁ" else sound_class(phone)


def _with_stress(name: str) -> list[str]:
    if name[0] in "[{" or name == "V":
        inside = "vowel" if name == "V" else name[1:-1].replace(",", "")
        return [f"[{word} {inside}]" for word in STRESS_WORDS]
    return [PRIMARY + name, SECONDARY + name, *(f"[{word} {name}]" for word in STRESS_WORDS[2:])]
