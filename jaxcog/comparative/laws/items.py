"""Declare the items that a law is made of, and tell which phones each stands for."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.laws.sounds import identity, marks_of, qualities_of, split_stress
from jaxcog.data.phones import GAP

SYLLABLE_END = "$"
LETTERS = {"V": {"vowel"}, "C": {"consonant"}, "N": {"nasal", "consonant"}, "X": set()}


class Sound(NamedTuple):
    """One sound that meets all of some conditions, such as `k`, `ˈV`, `C[voiced]₁` or `!{p, t}`."""

    phone: str = ""  # or else EDGE, or SYLLABLE_END
    stress: str = ""
    letter: str = ""  # one of LETTERS
    among: tuple["Sound", ...] = ()
    qualities: tuple[str, ...] = ()
    marks: str = ""  # diacritics
    number: str = ""  # sounds with the same letter and number are the same sound
    is_negated: bool = False

    def __str__(self) -> str:
        text, among = self.stress + self.phone + self.letter, list(map(str, self.among))
        if self.qualities:
            text += f"[{' '.join([*self.qualities, *among])}]"
        elif among:
            text += f"{{{', '.join(among)}}}"
        return "!" * self.is_negated + text + self.number + self.marks

    @property
    def variable(self) -> str:
        return self.number and self.letter + self.number


class Choice(NamedTuple):
    """Any of some runs of items. It may stand once or not at all (`?`), or any number of times."""

    members: tuple[tuple["Item", ...], ...]
    often: str = ""

    def __str__(self) -> str:
        texts = [" ".join(map(str, member)) or GAP for member in self.members]
        if self.often:
            return f"({texts[0]})" if self.often == "?" else f"{texts[0]}*"
        return f"{{{', '.join(texts)}}}"


Item = Sound | Choice
Items = tuple[Item, ...]
BOUNDARIES = Sound(EDGE), Sound(SYLLABLE_END)


@cache
def as_sound(item: Item) -> Sound | None:
    """Return an item as one sound, if it never stands for more or fewer."""
    if isinstance(item, Sound):
        return None if item.phone == SYLLABLE_END else item
    if item.often or any(len(member) != 1 for member in item.members):
        return None
    members = tuple(filter(None, (as_sound(only) for (only,) in item.members)))
    return Sound(among=members) if len(members) == len(item.members) else None


def sounds_in(items: Items) -> Iterator[Sound]:
    """Yield every sound of some items, however deep it lies."""
    for item in items:
        if isinstance(item, Sound):
            yield from (item, *sounds_in(item.among))
        else:
            yield from (sound for member in item.members for sound in sounds_in(member))


@cache
def fits(sound: Sound, phone: str) -> bool:
    if sound.is_negated:
        return not fits(sound._replace(is_negated=False), phone)
    if EDGE in (sound.phone, phone):
        return sound.phone == phone or any(fits(member, phone) for member in sound.among)
    stress, own = split_stress(phone)
    letters, marks = marks_of(own)
    without = stress + letters + "".join(mark for mark in marks if mark not in sound.marks)
    return (
        sound.stress in ("", stress)
        and (not sound.phone or identity(sound.phone) == identity(own))
        and {*sound.qualities, *LETTERS.get(sound.letter, ())} <= qualities_of(phone)
        and set(sound.marks) <= set(marks)
        and (
            not sound.among
            or any(fits(one, without if sound.marks else phone) for one in sound.among)
        )
    )
