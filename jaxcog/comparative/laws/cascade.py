"""Apply laws in order. Each phone is a character, so that a law is a regular expression."""

import itertools
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial

import regex

from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.laws.notation import SYLLABLE_END, Law, bare, phones_named
from jaxcog.comparative.laws.sounds import (
    STRESSES,
    changed,
    matches,
    members_of,
    split_stress,
    unstressed,
)
from jaxcog.data.corpus import Phones

FIRST_CODE = 0x100
Step = Callable[[str], str]  # on words between edges, one on each line


class Alphabet:
    """`Alphabet` has some phones, and their vowels with each stress if any phone has one."""

    def __init__(self, phones: Iterable[str]) -> None:
        given = sorted(set(phones))
        marks = ["", *(mark for mark in STRESSES if any(mark in phone for phone in given))]
        plain = dict.fromkeys(unstressed(tuple(given)))
        self.phones = [m + p for p in plain for m in (marks if kind_of(p) == "V" else [""])]
        self.codes = {phone: chr(FIRST_CODE + i) for i, phone in enumerate(self.phones)}
        self.step = cache(self._step)
        self.table = cache(self._table)
        self.members = cache(lambda item: [p for p in (*self.phones, EDGE) if matches(item, p)])

    @classmethod
    def for_laws(cls, laws: Sequence[Law], words: Iterable[Phones]) -> "Alphabet":
        """Return one with the words' phones, and all that the laws can make of them."""
        phones = {phone for word in words for phone in word}
        phones |= {item for law in laws for item in law.result if item[0] in STRESSES}
        phones |= phones_named(item for law in laws for item in law.result)
        for law in laws:
            if law.result and law.result[0][0] == "[":
                own = [phone for phone in phones if matches(law.target[0], phone)]
                phones |= {changed(phone, law.result[0], phones) for phone in own}
        return cls(phones)

    def encode(self, word: Phones) -> str:
        return EDGE + "".join(map(self.codes.__getitem__, word)) + EDGE

    def decode(self, text: str) -> Phones:
        return tuple(self.phones[ord(code) - FIRST_CODE] for code in text[1:-1])

    def changes(self, law: Law) -> dict[Phones, Phones]:
        """Return what a law makes of each run of phones that it can apply to."""
        runs = itertools.product(
            *([p for p in self.members(item) if p != EDGE] for item in law.target)
        )
        return {run: self.result(law, run) for run in runs}

    def rights(self, law: Law) -> list[tuple[str, ...]]:
        """Return the ways to meet a law's right context, with a syllable's end spelt out."""
        if law.right[-1:] != (SYLLABLE_END,):
            return [law.right]
        *rest, _ = law.right
        before = self.members(bare([*law.left, *law.target, *rest, "V"][-2:][0])[0])
        onsets = [(EDGE,), ("[obstruent]", "[liquid]", "V"), ("C", "V")]
        if all(matches("V", phone) for phone in before):
            onsets.append(("V",))
        elif all(matches("[obstruent]", phone) for phone in before):
            onsets[-1] = "{[obstruent], [nasal consonant], [glide]}", "V"
        return [(*rest, *onset) for onset in onsets]

    def result(self, law: Law, run: Phones) -> Phones:
        """A vowel's stress goes to the last vowel that takes its place."""
        result = list(law.result)
        if result and result[0][0] == "[":
            return (changed(run[0], result[0], self.phones),)
        if result and result[0][0] == "{":
            pairs = zip(members_of(law.target[0]), members_of(result[0]))
            result = [next(new for old, new in pairs if matches(old, run[0]))]
        mark = min(filter(None, (split_stress(phone)[0] for phone in run)), default="")
        vowels = [index for index, phone in enumerate(result) if kind_of(phone) == "V"]
        if vowels and unstressed(tuple(result)) == tuple(result):
            result[vowels[-1]] = mark + result[vowels[-1]]
        return tuple(result)

    def _table(self, law: Law) -> dict[str, str]:
        return {self.encode(a)[1:-1]: self.encode(b)[1:-1] for a, b in self.changes(law).items()}

    def _pattern(self, items: Sequence[str]) -> str:
        sets = (
            ("".join(self.codes.get(p, p) for p in self.members(x)), n) for x, n in map(bare, items)
        )
        return "".join(f"[{codes or ' '}]{often}" for codes, often in sets)

    def _step(self, law: Law) -> Step:
        """A law changes all its places at once, by the word as it was before."""
        target = self._pattern(law.target).replace(EDGE, " ")
        # With its target first, a pattern is quick to scan for.
        pattern = f"{target}(?<={self._pattern(law.left)}{target})" if law.left else target
        pattern += f"(?={'|'.join(map(self._pattern, self.rights(law)))})" if law.right else ""
        pattern += "" if target else "(?<=[^\n])(?=[^\n])"
        is_elastic = any(bare(item)[1] for item in law.left)  # which `re` cannot look back over
        substitute = (regex if is_elastic else re).compile(pattern).sub
        if len(law.target) > 1 and not law.result:
            return partial(substitute, "")
        table = self.table(Law(*law[:2]))
        if len(results := set(table.values())) <= 1:
            return partial(substitute, "".join(results))
        return partial(substitute, lambda match: table[match[0]])


def run(steps: Iterable[Step], words: Sequence[str]) -> list[str]:
    text = "\n".join(words)
    for step in steps:
        text = step(text)
    return text.split("\n") if words else []


def derivations(laws: Sequence[Law], words: Sequence[Phones]) -> list[list[Phones]]:
    """Return the words as they are at first, and after each law."""
    alphabet = Alphabet.for_laws(laws, words)
    stages, decode = [list(map(alphabet.encode, words))], cache(alphabet.decode)
    for law in laws:
        stages.append(run([alphabet.step(law)], stages[-1]))
    return [list(map(decode, stage)) for stage in stages]
