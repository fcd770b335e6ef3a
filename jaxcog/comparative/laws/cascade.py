"""Turn laws into a program over an alphabet of symbols, and follow words through them in order."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cache, reduce
from operator import or_
from typing import Any

import numpy as np
from jaxtyping import Int
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cpdist

from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.laws.cases import Case, Context, Made
from jaxcog.comparative.laws.items import Choice, Items, Sound, as_sound, fits
from jaxcog.comparative.laws.notation import Law, item_of
from jaxcog.comparative.laws.sounds import (
    PRIMARY,
    SECONDARY,
    STRESSES,
    identity,
    split_stress,
    unstressed,
)
from jaxcog.data import limits
from jaxcog.data.corpus import Phones
from jaxcog.exceptions import JaxcogError

MOST_STATES = 62  # sounds in a target, or on one side of it: each is a bit
Rows = Int[np.ndarray, "word place"]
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
        self.symbols = [EDGE, *self.phones]
        self.codes = {symbol: code for code, symbol in enumerate(self.symbols)}
        self.plain = np.array([self.codes[split_stress(s)[1]] for s in self.symbols], np.int16)
        self._spelling = {identity(phone): phone for phone in reversed(plain)}
        self.fitting = cache(lambda sound: [p for p in self.symbols if fits(sound, p)])

    @classmethod
    def for_laws(cls, laws: Sequence[Law], words: Iterable[Phones]) -> "Alphabet":
        """Return one with the words' phones, and all that the laws can make of them."""
        alphabet = cls(phone for word in words for phone in word)
        for law in laws:
            made = {
                alphabet.spelt(one.of(phone))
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

    def encode(self, words: Sequence[Phones], width: int) -> Rows:
        rows = np.zeros((len(words), width), np.int16)
        for row, word in zip(rows, words):
            row[1 : 1 + len(word)] = [self.codes[phone] for phone in word]
        return rows

    def decode(self, rows: Rows) -> list[Phones]:
        return [tuple(self.symbols[code] for code in row if code) for row in rows.tolist()]

    def spelt(self, phone: str) -> str:
        """Spell a phone as the words do, such as g for ɡ."""
        stress, own = split_stress(phone)
        return phone if phone in self.codes else stress + self._spelling.get(identity(own), own)

    def results(self, case: Case, runs: Sequence[Phones]) -> list[Phones]:
        """Return what a case makes of some runs of phones that fit its target."""
        from jaxcog.comparative.laws.rewriting import put_result

        compiler, width = Compiler(self), 2 + max(len(case.target), len(case.result))
        start, program = compiler.add([case._replace(places=(), exceptions=())]), compiler.program()
        found = np.zeros((len(runs), width), np.int16)
        for run, out in zip(self.encode(runs, width), found):
            put_result(program, start + 1, run, 1, out, 1)
        return self.decode(found)


class Compiler:
    """`Compiler` gathers the parts of a `rewriting.Program`."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet, self.code = alphabet, list[int]()
        self.sets: dict[Sound, int] = {}
        self.maps: dict[tuple[Made, Sound], int] = {}

    def add(self, cases: Sequence[Case]) -> int:
        """Add a law, and return where it starts."""
        start = len(self.code)
        self.code.append(len(cases))
        for target, result, places, exceptions in cases:
            code = [len(target), *map(self.set_of, target), len(result)]
            for made in result:
                old = Sound() if made.place is None else target[made.place]
                code += self.map_of(made, old), -1 if made.place is None else made.place
            code += len(places), len(exceptions)
            for left, right in (*places, *exceptions):
                code += self._side(left, -1) + self._side(right, 1)
            if len(target) > MOST_STATES:
                raise _too_long()
            self.code += 1 + len(code), *code
        return start

    def set_of(self, sound: Sound) -> int:
        return self.sets.setdefault(sound, len(self.sets))

    def map_of(self, made: Made, old: Sound) -> int:
        return self.maps.setdefault((made, old), len(self.maps))

    def program(self) -> Any:
        from jaxcog.comparative.laws.rewriting import Program

        alphabet, codes = self.alphabet, self.alphabet.codes
        sets = np.zeros((len(self.sets), len(codes)), bool)
        for row, sound in zip(sets, self.sets):
            row[[codes[phone] for phone in alphabet.fitting(sound)]] = True
        # A phone that is not in the alphabet would come of one that only later laws make.
        maps = np.tile(np.arange(len(codes), dtype=np.int16), (len(self.maps), 1))
        for row, (made, old) in zip(maps, self.maps):
            for phone in [EDGE] if made.place is None else {*alphabet.fitting(old)} - {EDGE}:
                row[codes[phone]] = codes.get(alphabet.spelt(made.of(phone)), codes[phone])
        syllables = np.full((4, len(codes)), (1 << len(_SYLLABLE_ENDS)) - 1)
        for way, (left, right) in enumerate(syllable_ends()):
            for place, item in enumerate((*left, *right), 1 - len(left)):
                syllables[place] -= ~np.isin([*codes], alphabet.fitting(as_sound(item))) << way
        marks, parts = ("", SECONDARY, PRIMARY), list(map(split_stress, codes))
        stresses = [marks.index(mark) if kind_of(own) == "V" else -1 for mark, own in parts]
        stressed = [[codes.get(mark + own, codes[own]) for _, own in parts] for mark in marks]
        code = np.array(self.code, np.int64)
        return Program(
            code, sets, maps, syllables, np.array(stresses), np.array(stressed, np.int16)
        )

    def _side(self, items: Items, step: int) -> list[int]:
        """Return Glushkov's automaton, which is built from its last state to its first."""
        from jaxcog.comparative.laws.rewriting import SYLLABLE

        states, loops = list[list[int]](), itertools.count(4096)

        def first_of(items: Items, then: int) -> int:
            for item in items[::-step]:
                if isinstance(item, Choice) and not as_sound(item):
                    loop = (item.often == "*") << next(loops)  # stands for its own first states
                    first = (
                        reduce(or_, (first_of(run, then | loop) for run in item.members)) & ~loop
                    )
                    for state in states:
                        state[1] = state[1] & ~loop | first if state[1] & loop else state[1]
                    then = first | then * bool(item.often)
                else:
                    states.append([self.set_of(own) if (own := as_sound(item)) else SYLLABLE, then])
                    then = 1 << len(states)
                if len(states) > MOST_STATES:
                    raise _too_long()
            return then

        first = first_of(items, 1)
        return [len(states), first, *itertools.chain(*states)]


class Cascade:
    """`Cascade` has some words as they are at first, and after each of some laws.

    `inventory` has any other phones that the words are compared with, and spells new sounds.
    """

    def __init__(
        self, laws: Sequence[Law], words: Sequence[Phones], inventory: Iterable[str] = ()
    ) -> None:
        self.laws, self.alphabet = laws, Alphabet.for_laws(laws, [*words, tuple(inventory)])
        compiler = Compiler(self.alphabet)
        self._starts = [compiler.add(law.cases(self.alphabet.phones)) for law in laws]
        self._program = compiler.program()
        self.stages = [self.alphabet.encode(words, max(map(len, words), default=0) + 8)]
        for place in range(len(laws)):
            self.stages.append(self.run([place], self.stages[-1]))

    def run(self, places: Iterable[int], forms: Rows) -> Rows:
        """Apply the laws at some places, in the order that they are given."""
        from jaxcog.comparative.laws.rewriting import ROOM, apply_to_all

        for place in places:
            width, out = forms.shape[1], np.zeros_like(forms)
            while not apply_to_all(self._program, self._starts[place], forms, out):
                if width > limits.PHONES + ROOM:
                    raise JaxcogError(
                        f"These laws make words of over {limits.PHONES} phones, the limit."
                    )
                width = min(2 * width, limits.PHONES + ROOM + 1)
                out = np.zeros((len(forms), width), np.int16)
            forms = out
        return forms

    def changed_by(self, place: int) -> Int[np.ndarray, "word"]:
        return differing(*self.stages[place : place + 2])

    def distances(self, forms: Rows, reflexes: Sequence[Phones]) -> Int[np.ndarray, "word"]:
        """Return each form's edit distance from a reflex, stress aside."""
        plain = self.alphabet.decode(self.alphabet.plain[forms])
        return cpdist(plain, list(map(unstressed, reflexes)), scorer=Levenshtein.distance).astype(
            int
        )

    def effects(
        self, place: int, reflexes: Sequence[Phones]
    ) -> tuple[Int[np.ndarray, "word"], Int[np.ndarray, "word"]]:
        """Return the words that a law changes, each with 1 if it mends it or -1 if it spoils."""
        words = self.changed_by(place)
        without = self.run(range(place + 1, len(self.laws)), self.stages[place][words])
        own = [reflexes[word] for word in words.tolist()]
        return words, np.sign(
            self.distances(without, own) - self.distances(self.stages[-1][words], own)
        )


def differing(first: Rows, second: Rows) -> Int[np.ndarray, "word"]:
    width = min(first.shape[1], second.shape[1])  # the narrower rows end in zeros
    return np.flatnonzero((first[:, :width] != second[:, :width]).any(1))


def derivations(
    laws: Sequence[Law], words: Sequence[Phones], inventory: Iterable[str] = ()
) -> list[list[Phones]]:
    """Return the words as they are at first, and after each law."""
    cascade, found = Cascade(laws, words, inventory), [list(words)]
    for place in range(len(laws)):
        changed, forms = cascade.changed_by(place), found[-1].copy()
        for word, form in zip(changed, cascade.alphabet.decode(cascade.stages[place + 1][changed])):
            forms[word] = form
        found.append(forms)
    return found


def _too_long() -> JaxcogError:
    return JaxcogError(f"A law names over {MOST_STATES} sounds on one side. Divide it.")
