"""Apply laws in order. Each phone is a character, so that a law is a regular expression."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import regex

from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.laws.cases import Case, Context
from jaxcog.comparative.laws.items import Choice, Items, as_sound, fits
from jaxcog.comparative.laws.notation import Law, item_of, matches
from jaxcog.comparative.laws.sounds import STRESSES, identity, split_stress, unstressed
from jaxcog.data import limits
from jaxcog.data.corpus import Phones
from jaxcog.exceptions import JaxcogError

FIRST_CODE = 0x100
Step = Callable[[str], str]  # on words between edges, one on each line
# Where a syllable ends. One begins with a vowel, a consonant, or an obstruent and a liquid.
_SYLLABLE_ENDS = (
    ("", "#"),
    ("", "[obstruent] [liquid] V"),
    ("![obstruent]", "C V"),
    ("", "{[obstruent],N,[glide]} V"),
    ("V", "V"),
)


def syllable_ends() -> list[Context]:
    def items(text: str) -> Items:
        return tuple(map(item_of, text.split()))

    return [(items(left), items(right)) for left, right in _SYLLABLE_ENDS]


class Alphabet:
    """`Alphabet` has some phones, and their vowels with each stress if any phone has one."""

    def __init__(self, phones: Iterable[str]) -> None:
        given = sorted(set(phones))
        marks = ["", *(mark for mark in STRESSES if any(mark in phone for phone in given))]
        plain = dict.fromkeys(unstressed(tuple(given)))
        self.phones = [m + p for p in plain for m in (marks if kind_of(p) == "V" else [""])]
        self.codes = {phone: chr(FIRST_CODE + i) for i, phone in enumerate(self.phones)}
        self._spelling = {identity(phone): phone for phone in reversed(plain)}
        self.step, self._pattern = cache(self._step), cache(self._pattern_of)
        self.fitting = cache(lambda sound: [p for p in (*self.phones, EDGE) if fits(sound, p)])
        self.members = cache(lambda item: [p for p in (*self.phones, EDGE) if matches(item, p)])

    @classmethod
    def for_laws(cls, laws: Sequence[Law], words: Iterable[Phones]) -> "Alphabet":
        """Return one with the words' phones, and all that the laws can make of them."""
        alphabet = cls(phone for word in words for phone in word)
        for law in laws:
            made = {
                alphabet.spelt(one.of((phone,) * len(case.target)))
                for case in law.cases(alphabet.phones)
                for one in case.result
                for phone in (
                    [""] if one.place is None else alphabet.fitting(case.target[one.place])
                )
                if phone != EDGE
            }
            if not made <= alphabet.codes.keys():
                alphabet = cls([*alphabet.phones, *made])
            if len(alphabet.phones) > limits.INVENTORY:
                raise JaxcogError(f"By {law}, the laws make over {limits.INVENTORY:,} sounds.")
        return alphabet

    def encode(self, word: Phones) -> str:
        return EDGE + "".join(map(self.codes.__getitem__, word)) + EDGE

    def decode(self, text: str) -> Phones:
        return tuple(self.phones[ord(code) - FIRST_CODE] for code in text[1:-1])

    def spelt(self, phone: str) -> str:
        """Spell a phone as the words do, such as g for ɡ."""
        stress, own = split_stress(phone)
        return phone if phone in self.codes else stress + self._spelling.get(identity(own), own)

    def result(self, case: Case, run: Phones) -> Phones:
        return tuple(map(self.spelt, case.of(run)))

    def rewriter(self, case: Case) -> Callable[[str], str]:
        """Return a function from an encoded run of phones to what a case makes of it."""
        return cache(lambda run: self.encode(self.result(case, self.decode(f"#{run}#")))[1:-1])

    def _pattern_of(self, items: Items) -> str:
        parts = []
        for item in items:
            if sound := as_sound(item):
                parts.append(
                    f"[{''.join(self.codes.get(p, p) for p in self.fitting(sound)) or ' '}]"
                )
            elif isinstance(item, Choice):
                parts.append(f"(?:{'|'.join(map(self._pattern, item.members))}){item.often}")
            else:
                parts.append(f"(?:{self._anywhere(syllable_ends(), '')})")
        return "".join(parts)

    def _anywhere(self, contexts: Iterable[Context], target: str) -> str:
        """Return a pattern that holds just after a target that stands in any of some contexts."""
        return "|".join(
            f"(?<={self._pattern(left)}{target})" * bool(left)
            + f"(?={self._pattern(right)})" * bool(right)
            for left, right in contexts
        )

    def _step(self, law: Law) -> Step:
        """A law changes all its places at once, from the left, by the word as it was before."""
        cases, patterns = law.cases(self.phones), []
        for case in cases:
            # With its target first, a pattern is quick to scan for.
            target = self._pattern(case.target).replace(EDGE, " ")
            pattern = f"({target})" if cases[1:] else target
            pattern += f"(?:{self._anywhere(case.places, target)})" if case.places else "(?!)"
            pattern += f"(?!{self._anywhere(case.exceptions, target)})" if case.exceptions else ""
            patterns.append(pattern + ("" if target else "(?<=[^\n])(?=[^\n])"))
        lefts = (left for case in cases for left, _ in (*case.places, *case.exceptions))
        is_elastic = not all(as_sound(item) for left in lefts for item in left)  # too much for `re`
        substitute = (regex if is_elastic else re).compile("|".join(patterns) or "(?!)").sub
        rewriters, has_stress = (
            list(map(self.rewriter, cases)),
            len(self._spelling) < len(self.phones),
        )
        if len(cases) != 1:
            return partial(substitute, lambda match: rewriters[match.lastindex - 1](match[0]))
        if any(
            one.place is not None or (has_stress and kind_of(one.sound.phone) == "V")
            for one in cases[0].result
        ):
            return partial(substitute, lambda match: rewriters[0](match[0]))
        return partial(substitute, rewriters[0](""))


def run(steps: Iterable[Step], words: Sequence[str]) -> list[str]:
    text = "\n".join(words)
    for step in steps:
        if len(text := step(text)) > len(words) * 2 * limits.PHONES:
            raise JaxcogError(f"These laws make words of over {limits.PHONES} phones, the limit.")
    return text.split("\n") if words else []


def derivations(
    laws: Sequence[Law], words: Sequence[Phones], inventory: Iterable[str] = ()
) -> list[list[Phones]]:
    """Return the words as they are at first, and after each law. `inventory` spells new sounds."""
    alphabet = Alphabet.for_laws(laws, [*words, tuple(inventory)])
    stages, decode = [list(map(alphabet.encode, words))], cache(alphabet.decode)
    for law in laws:
        stages.append(run([alphabet.step(law)], stages[-1]))
    return [list(map(decode, stage)) for stage in stages]
