"""Write laws as a script for foma (Hulden 2009)."""

import math
from collections.abc import Iterable, Sequence
from itertools import groupby, product

from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.laws.cascade import Alphabet, syllable_ends
from jaxcog.comparative.laws.cases import Case, Context
from jaxcog.comparative.laws.items import Choice, Items, as_sound
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.sounds import unescaped, unstressed
from jaxcog.data.corpus import Phones
from jaxcog.exceptions import JaxcogError

MOST_RUNS = 50_000  # of phones that one law can change
END, SLOT, SYLLABLE = '"<#>"', '"<>"', '"<$>"'
HOW = """\
# Compile it:  foma -e 'source laws.foma' -e 'save stack laws.bin' -s
# Run it:      echo 'k ˈa n e' | flookup -i laws.bin
# A word has spaces between its phones. The nets on the stack apply in turn, since to compose
# so many laws takes long. Each puts a slot between every two phones, marks the slots where
# its law begins to hold, and then rewrites from the left.
"""


def as_foma(laws: Sequence[Law], inventory: Iterable[str]) -> str:
    script = _Script(Alphabet.for_laws(laws, [tuple(inventory)]))
    symbols = script.symbols
    ending = " | ".join(f"{symbol}:{symbols[unstressed((p,))[0]]}" for p, symbol in symbols.items())
    nets = [
        ("Each phone ends in a space.", '?* 0:" "'),
        *((f"{number}. {law}", script.net(law)) for number, law in enumerate(laws, 1)),
        ("Stress marks go.", f"[{ending}]*"),
    ]
    lines = [
        *(HOW, f"define Phone [{' | '.join(symbols.values())}];"),
        f"define Slots [0:{END} [0:{SLOT} Phone]* 0:{SLOT} 0:{END}];",
        f"define Syllables [{SLOT} -> {SYLLABLE} {SLOT} {SYLLABLE} || "
        f"{script.contexts(syllable_ends(), '', SLOT)}];",
    ]
    return "\n".join([*lines, *(f"# {title}\nregex {net};" for title, net in nets), ""])


class _Script:
    def __init__(self, alphabet: Alphabet) -> None:
        self.alphabet = alphabet
        # A space after each phone keeps t ʃ apart from tʃ, as each net reads its input anew.
        self.symbols = {p: _quoted(f"{unescaped((p,))[0]} ") for p in alphabet.phones}

    def net(self, law: Law) -> str:
        alike = groupby(law.cases(self.alphabet.phones), lambda case: (len(case.target), *case[2:]))
        groups = [(f'"<{number}>"', list(own)) for number, (_, own) in enumerate(alike)]
        marks = " | ".join([SLOT, *(mark for mark, _ in groups)])
        ignored, marking, gaps, changes = f"[{marks} | {SYLLABLE}]", [], [f"{SLOT}:0"], list[str]()
        for mark, cases in groups:
            target = f"[{' | '.join(self._items(case.target) for case in cases)}]"
            target = f"[{target} & Phone*]"  # a negated sound may be an edge, but only in a context
            for old, new, contexts in (
                (SLOT, mark, cases[0].places),
                (mark, SLOT, cases[0].exceptions),
            ):
                if contexts:
                    marking.append(
                        f"[{old} -> {new} || {self.contexts(contexts, target, ignored)}]"
                    )
            pairs = (
                f"[[{f' [{marks}] '.join(map(self.symbols.__getitem__, run)) or 0}] .x. "
                f"[{' '.join(map(self.symbols.__getitem__, result)) or 0}]]"
                for run, result in self._changes(law, cases).items()
            )
            if text := " | ".join(pairs):
                (changes if cases[0].target else gaps).append(f"{mark}:0 [{text}]")
        gap = f"[{' | '.join(gaps)}]"
        rewrite = f"[{END}:0 [{' | '.join([f'{gap} Phone', *changes])}]* {gap} {END}:0]"
        if any(SYLLABLE in rule.replace(ignored, "") for rule in marking):
            marking = ["Syllables", *marking, f"[{SYLLABLE} -> 0]"]
        return "\n  .o. ".join(["Slots", *marking, rewrite])

    def contexts(self, contexts: Iterable[Context], target: str, ignored: str) -> str:
        return ", ".join(
            f"[{self._items(left)}]/{ignored} _ [{target} {self._items(right)}]/{ignored}"
            for left, right in contexts
        )

    def _items(self, items: Items) -> str:
        parts = []
        for item in items:
            if sound := as_sound(item):
                members = (self.symbols.get(p, END) for p in self.alphabet.fitting(sound))
                parts.append(f"[{' | '.join(members) or _quoted('∅')}]")
            elif isinstance(item, Choice):
                text = " | ".join(f"[{self._items(run)}]" for run in item.members)
                parts.append(f"({text})" if item.often == "?" else f"[{text}]{item.often}")
            else:
                parts.append(SYLLABLE)
        return " ".join(parts) or "0"

    def _changes(self, law: Law, cases: Sequence[Case]) -> dict[Phones, Phones]:
        """Return what some cases make of each run of phones. The first that has a run decides."""
        found: dict[Phones, Phones] = {}
        for case in cases:
            members = [[p for p in self.alphabet.fitting(s) if p != EDGE] for s in case.target]
            if len(found) + math.prod(map(len, members)) > MOST_RUNS:
                raise JaxcogError(f"{law} changes too many runs of sounds to list them for foma.")
            runs = list(product(*members))
            found = dict(zip(runs, self.alphabet.results(case, runs))) | found
        return found


def _quoted(text: str) -> str:
    return '"' + text.replace('"', "\\u0022") + '"'
