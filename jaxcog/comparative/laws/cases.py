"""Spell a law out as cases, each with a target of one length and no reference left to resolve."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, product
from typing import Any, NamedTuple

from jaxcog.comparative.classes import kind_of
from jaxcog.comparative.laws.grammar import PLACE, Misread, agreeing
from jaxcog.comparative.laws.items import (
    BOUNDARIES,
    Choice,
    Item,
    Items,
    Sound,
    as_sound,
    fits,
    sounds_in,
)
from jaxcog.comparative.laws.sounds import changed, split_stress, unstressed, with_marks
from jaxcog.exceptions import JaxcogError

MOST_CASES = 2000
Context = tuple[Items, Items]
Values = Mapping[str, str | int]  # a phone for each reference, and a value's place for α, β and γ


class Rule(NamedTuple):
    """A law as items."""

    target: Items
    result: Items
    places: tuple[Context, ...]
    exceptions: tuple[Context, ...]

    @property
    def around(self) -> Items:
        """Return the items of every context and exception."""
        return tuple(chain(*chain(*self.places, *self.exceptions)))


class Made(NamedTuple):
    """One sound of a result: a phone, or the target's sound at a place with some changes."""

    sound: Sound
    place: int | None = None
    removed: str = ""  # diacritics

    def of(self, old: str) -> str:
        sound = self.sound
        stress, phone = split_stress(sound.phone if self.place is None else old)
        phone = (sound.stress or stress) + with_marks(phone, sound.marks, self.removed)
        phone = changed(phone, frozenset(sound.qualities)) if sound.qualities else phone
        return phone if kind_of(split_stress(phone)[1]) == "V" else split_stress(phone)[1]


class Case(NamedTuple):
    target: tuple[Sound, ...]
    result: tuple[Made, ...]
    places: tuple[Context, ...]
    exceptions: tuple[Context, ...]


def checked(rule: Rule, target_at: int, result_at: int) -> None:
    """Raise for a law whose sides do not fit, at the column of the one that is at fault."""
    for side, column in ((rule.target, target_at), (rule.result, result_at)):
        is_marked = any(sound in (*BOUNDARIES, PLACE) for sound in sounds_in(side))
        if is_marked or any(choice.often for choice in _choices_in(side)):
            raise Misread("Edges, stars and round brackets belong after the slash.", column)
    if not rule.target and not (rule.result and all(map(any, rule.places))):
        raise Misread("An insertion needs a sound and a context.", target_at)
    if math.prod(len(choice.members) for choice in _spread(rule)) > MOST_CASES:
        raise Misread("This law has too many cases. Divide it.", target_at)
    given = {name for items in (rule.target, *chain(*rule.places)) for name in _variables(items)}
    if unbound := _variables(rule.result).keys() - given:
        raise Misread(f"{min(unbound)} is not in the target or the context.", result_at)
    sizes = {
        (q[0], len(agreeing(q)))
        for s in sounds_in((*rule.target, *rule.result, *rule.around))
        for q in s.qualities
        if agreeing(q)
    }
    if len(dict(sizes)) < len(sizes):
        raise Misread(
            "Qualities that agree need as many values, as αplace and αplace do.", target_at
        )
    for items in (chain(*context) for context in rule.places):
        if _variables(rule.result).keys() - _variables((*rule.target, *items)).keys():
            raise Misread("Each context needs the references of the result.", result_at)
    try:
        for target, result in _alternatives(rule):
            if rule.target and not target:
                raise Misread("An insertion is a law of its own, with ∅ alone before the arrow.")
            for index in range(len(result)):
                _made(target, result, index)
    except Misread as error:
        raise Misread(str(error), result_at) from None


def expanded(rule: Rule, phones: Collection[str]) -> list[Case]:
    """Return a law's cases among some phones. Where two hold at one place, the first does."""
    cases = []
    for target, result in sorted(_alternatives(rule), key=lambda sides: -len(sides[0])):
        made = [_made(target, result, index) for index in range(len(result))]
        # A reference that only says where a sound moves to needs no case for each phone.
        shared = _variables(rule.around) | _variables(tuple(one.sound for one in made))
        once = [sound.variable for sound in target if sound.variable not in shared]
        target = tuple(s._replace(number="") if once.count(s.variable) == 1 else s for s in target)
        named = _variables((*target, *(one.sound for one in made)))
        domains = {**named, **_variables((*rule.around, *target))}
        for values in _each_value({name: domains[name] for name in named}, phones):
            contexts = (
                tuple(found for context in own for found in _each_context(context, values, phones))
                for own in (rule.places, rule.exceptions)
            )
            sounds = tuple(_bound(sound, values) for sound in target)
            results = tuple(one._replace(sound=_bound(one.sound, values)) for one in made)
            cases.append(Case(sounds, results, *contexts))
        if len(cases) > MOST_CASES:
            raise _too_many()
    return cases


def _alternatives(rule: Rule) -> Iterator[tuple[tuple[Sound, ...], tuple[Sound, ...]]]:
    """Yield each way through the sets that hold runs of sounds, or are paired with the result's."""
    spread, results = _spread(rule), [item for item in rule.result if isinstance(item, Choice)]
    paired = [choice for choice in spread if results][: len(results)]
    if [len(own.members) for own in paired] != [len(own.members) for own in results]:
        raise Misread("After the arrow, a set needs one as long before it.")
    for picks in product(*(range(len(choice.members)) for choice in spread)):

        def side(items: Items, picks: tuple[int, ...] = picks) -> tuple[Sound, ...]:
            chosen = iter(picks)
            runs = (
                item.members[next(chosen)] if _is_spread(item, bool(results)) else (item,)  # type: ignore[union-attr]
                for item in items
            )
            sounds = [as_sound(item) for item in chain(*runs)]
            if None in sounds:
                raise Misread("A set inside a set holds single sounds.")
            return tuple(filter(None, sounds))

        yield side(rule.target), side(rule.result)


def _spread(rule: Rule) -> list[Choice]:
    is_paired = any(isinstance(item, Choice) for item in rule.result)
    return [
        item for item in rule.target if isinstance(item, Choice) and _is_spread(item, is_paired)
    ]


def _is_spread(item: Item, is_paired: bool) -> bool:
    return isinstance(item, Choice) and (is_paired or not as_sound(item))


def _made(target: tuple[Sound, ...], result: tuple[Sound, ...], index: int) -> Made:
    """Find which of the target's sounds a class after the arrow stands for."""
    sound = result[index]
    if sound.phone and not sound.is_negated:
        if sound.stress and kind_of(sound.phone) != "V":
            raise Misread("Only a vowel takes a stress mark.")
        return Made(sound)
    places = [i for i, own in enumerate(target) if sound.number and own.variable == sound.variable]
    if sound.number and not places and not sound.is_negated:
        return Made(sound)  # it copies a sound of the context
    if not sound.number:
        name = sound.letter, sound.among
        places = [
            i for i, own in enumerate(target) if not any(name) or name == (own.letter, own.among)
        ]
        places = [index] if len(target) == len(result) and index in places else places
    if sound.is_negated or not places or (places[1:] and not sound.number):
        raise Misread(
            f"After the arrow, {sound} must stand for one sound of the target. Number them, as in "
            "C₁ C₂ > C₂ C₁."
        )
    own = sound._replace(number="", among=())
    return Made(own, places[0], target[places[0]].marks)


def _variables(items: Items) -> dict[str, Sound | tuple[str, ...]]:
    """Return each reference with a sound that it must fit, and α, β and γ with their values."""
    found: dict[str, Sound | tuple[str, ...]] = {}
    for sound in sounds_in(items):
        found |= {word[0]: agreeing(word) for word in sound.qualities if agreeing(word)}
        found |= {sound.variable: sound} if sound.number else {}
    return found


def _each_value(
    variables: Mapping[str, Sound | tuple[str, ...]], phones: Collection[str]
) -> Iterator[Values]:
    plain = sorted(set(unstressed(tuple(phones)))) if variables else []
    domains: list[Any] = [
        [p for p in plain if fits(Sound(letter=own.letter or "X"), p)]
        if isinstance(own, Sound)
        else range(len(own))
        for own in variables.values()
    ]
    if math.prod(map(len, domains)) > MOST_CASES:
        raise _too_many()
    return (dict(zip(variables, values)) for values in product(*domains))


def _each_context(context: Context, values: Values, phones: Collection[str]) -> Iterator[Context]:
    free = {
        name: own
        for name, own in _variables((*context[0], *context[1])).items()
        if name not in values
    }
    for more in _each_value(free, phones):
        left, right = (tuple(_bound(item, {**values, **more}) for item in side) for side in context)
        yield left, right


def _bound(item: Any, values: Values) -> Any:
    """Return an item with a phone for each reference, and a quality for each of α, β and γ."""
    if not values:
        return item
    if isinstance(item, Choice):
        members = tuple(tuple(_bound(own, values) for own in run) for run in item.members)
        return item._replace(members=members)
    return item._replace(
        phone=values[item.variable] if item.number else item.phone,
        among=tuple(_bound(own, values) for own in item.among),
        qualities=tuple(
            agreeing(q)[int(values[q[0]])] if agreeing(q) else q for q in item.qualities
        ),
        number="",
    )


def _choices_in(items: Items) -> Iterator[Choice]:
    for item in items:
        if isinstance(item, Choice):
            yield from (item, *_choices_in(tuple(chain(*item.members))))


def _too_many() -> JaxcogError:
    return JaxcogError(f"A law's references give it over {MOST_CASES:,} cases. Use fewer.")
