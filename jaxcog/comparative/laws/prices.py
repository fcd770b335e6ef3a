"""List the classes that a search may use in its laws, and say what a law costs to state."""

from statistics import fmean

import numpy as np
from jaxtyping import Bool

from jaxcog.comparative.classes import EDGE, natural_classes
from jaxcog.comparative.laws.cascade import Alphabet
from jaxcog.comparative.laws.items import SYLLABLE_END
from jaxcog.comparative.laws.notation import Law, matches
from jaxcog.comparative.laws.sounds import PRIMARY, SECONDARY, unstressed
from jaxcog.data.sound_classes import likeness

# In nats, beside the costs of the natural classes.
LAW = 4.0
STRESS, REPEAT, SYLLABLE = 1.0, 1.0, 2.5  # to name a stress, C*, and a syllable's end
MEMBER = 3.0  # of a list of sounds
UNLIKE = 1.5  # for each nat by which a result is less like its source than a sound is like itself


class Classes:
    """`Classes` has the items that a law may use, each with its cost and its members."""

    def __init__(self, alphabet: Alphabet) -> None:
        self.symbols, plain = [*alphabet.phones, EDGE], set(unstressed(tuple(alphabet.phones)))
        costs = {
            own.name: own.cost for own in natural_classes(plain, False) if " or " not in own.name
        }
        costs["{[front vowel], j}"] = 4.5
        for phone in sorted(plain):
            if phone + "ː" in plain:
                costs[f"{{{phone}, {phone}ː}}"] = costs.get(phone, 3.8)
        for name, cost in list(costs.items()) if len(plain) < len(alphabet.phones) else ():
            if all(matches("V", phone) for phone in alphabet.members(name)):
                costs |= dict.fromkeys(_with_stress(name), cost + STRESS)
        distinct: dict[tuple[str, ...], str] = {}
        for name in sorted(costs, key=costs.__getitem__):
            distinct.setdefault(tuple(alphabet.members(name)), name)
        distinct.pop((), "")
        self.names, self._costs = list(distinct.values()), costs
        self._members_of = alphabet.members
        self.costs = np.array([costs[name] for name in self.names])
        self.members = np.array([self.of(name) for name in self.names])
        self.plain = np.unique(unstressed(tuple(self.symbols)), return_inverse=True)
        self.is_a = {name: self.of(name) for name in ("V", "C", "[obstruent]", "[liquid]", EDGE)}

    def of(self, item: str) -> Bool[np.ndarray, "symbol"]:
        return np.array([matches(item, symbol) for symbol in self.symbols])

    def cost(self, law: Law) -> float:
        """Price a law by its items, and by how unlike its result is to what it changes."""
        old = [unstressed(tuple(self._members_of(item))) for item in law.target]
        total = LAW + sum(
            UNLIKE * (2.5 - max((fmean(likeness(a, new) for a in own) for own in old), default=-1))
            for new in law.result
        )
        for item in (*law.target, *law.left, *law.right):
            own = SYLLABLE if item == SYLLABLE_END else MEMBER * (1 + item.count(", "))
            total += REPEAT if item == "C*" else self._costs.get(item, own)
        return total


def _with_stress(name: str) -> list[str]:
    words = "stressed", "secondary", "unstressed", "non-tonic"
    if name[0] in "[{" or name == "V":
        inside = "vowel" if name == "V" else name[1:-1].replace(",", "")
        return [f"[{word} {inside}]" for word in words]
    return [PRIMARY + name, SECONDARY + name, *(f"[{word} {name}]" for word in words[2:])]
