"""Lay out the laws that the search may try as arrays, and write a found one in the notation."""

from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Bool

from jaxcog.comparative.laws import prices, shapes
from jaxcog.comparative.laws.cascade import Alphabet, Compiler
from jaxcog.comparative.laws.cases import Made
from jaxcog.comparative.laws.fit import NONE
from jaxcog.comparative.laws.items import SYLLABLE_END, Sound
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.prices import QUALITIES, sound_of
from jaxcog.comparative.laws.rewriting import Program
from jaxcog.comparative.laws.sounds import unstressed


class Space:
    """`Space` has some empty slots for laws over an inventory, and then one for each given law."""

    def __init__(self, inventory: Collection[str], given: Sequence[Law], slots: int) -> None:
        self.alphabet = alphabet = Alphabet.for_laws(given, [tuple(inventory)])
        self._given, self.slots, self._classes = given, slots, prices.class_prices(alphabet)
        compiler, lists = Compiler(alphabet), (Sound(f"list {slot}") for slot in range(slots))
        compiler.code = [0] * slots * shapes.CODE
        compiler.sets = {s: row for row, s in enumerate((*map(sound_of, self._classes), *lists))}
        for symbol in alphabet.symbols:
            compiler.map_of(Made(Sound(symbol)), Sound())
        for quality in QUALITIES:
            compiler.map_of(Made(sound_of(f"[{quality}]"), 0), Sound())
        starts = [compiler.add(law.cases(alphabet.phones)) for law in given]
        self.starts = np.array([*range(0, slots * shapes.CODE, shapes.CODE), *starts])
        self._program = compiler.program()
        self._choices = self._empty_choices()

    def fresh(self) -> tuple[Program, shapes.Choices]:
        """Return arrays for one search to write in."""
        program, choices = self._program, self._choices
        return (
            program._replace(code=program.code.copy(), sets=program.sets.copy()),
            choices._replace(items=choices.items.copy(), prices=choices.prices.copy()),
        )

    def law(self, program: Program, choices: shapes.Choices, slot: int) -> Law:
        if slot >= self.slots:
            return self._given[slot - self.slots]
        items, symbols, sets = choices.items[slot], self.alphabet.symbols, program.sets
        places = enumerate(items[: shapes.OPEN])
        names = {place: self._name(sets[row]) for place, row in places if row != NONE}
        result = tuple(symbols[row] for row in items[shapes.RESULT :] if NONE < row < len(symbols))
        if (row := items[shapes.RESULT]) >= len(symbols):
            # A class is named by those of its sounds that the data has a result for.
            made, result = program.maps[row], (f"[{QUALITIES[row - len(symbols)]}]",)
            is_changed = sets[items[shapes.TARGET]] & (made != np.arange(len(made)))
            others = np.array(symbols)[sets[items[shapes.TARGET]] & ~is_changed].tolist()
            results = {symbols[code] for code in self.alphabet.plain[made[is_changed]]}
            if len(results) == 1 or any(Made(sound_of(*result), 0).of(p) != p for p in others):
                names[shapes.TARGET] = self._name(is_changed)
            result = (*results,) if len(results) == 1 else result

        def side(near: int, far: int) -> tuple[str, ...]:
            texts = tuple(names[place] for place in range(near, far) if place in names)
            return texts + (("C*", names[far]) if far in names else ())

        target = tuple(names[place] for place in (shapes.TARGET, shapes.SECOND) if place in names)
        left, right = side(shapes.LEFT, shapes.LEFT_FAR), side(shapes.RIGHT, shapes.RIGHT_FAR)
        right += (SYLLABLE_END,) * int(items[shapes.OPEN] != NONE)
        return Law(target, result, left[::-1], right)

    def _empty_choices(self) -> shapes.Choices:
        symbols, classes = self.alphabet.symbols, self._program.sets[: len(self._classes)]
        costs = np.array([*self._classes.values()])
        holders = np.full((len(symbols), len(classes) + 1), NONE)
        for row, has in zip(holders, classes.T):
            row[: has.sum()] = np.flatnonzero(has)
        unlike = np.full((len(symbols) + len(QUALITIES), len(symbols)), prices.QUALITY)
        unlike[: len(symbols)] = prices.unlikeness(symbols)
        return shapes.Choices(
            items=np.full((self.slots, shapes.ITEMS), NONE),
            prices=np.append(costs, np.zeros(self.slots)),
            charges=np.array([prices.LAW, prices.REPEAT, prices.SYLLABLE, prices.MEMBER]),
            holders=holders,
            is_within=classes @ ~classes.T == 0,
            odds=np.exp(-costs) / np.sqrt(classes.sum(1).clip(1)) * ~classes[:, 0],
            plain=self.alphabet.plain.astype(int),
            unlike=unlike,
            kinds=np.array([0, *map(prices.kind_number, symbols[1:])]),
            is_natural=prices.natural_edits(),
        )

    def _name(self, is_member: Bool[np.ndarray, "symbol"]) -> str:
        """Return the name of a class, or else a list of its sounds."""
        members = np.array(self.alphabet.symbols)[is_member].tolist()
        plain = list(dict.fromkeys(unstressed(tuple(members))))
        lists = (
            f"{{{', '.join(plain)}}}",
            *(f"[{w} {' '.join(plain)}]" for w in prices.STRESS_WORDS),
        )
        names = (*self._classes, *plain[:1], *lists)
        fitting = (name for name in names if self.alphabet.fitting(sound_of(name)) == members)
        return next(fitting, f"{{{', '.join(members)}}}")
