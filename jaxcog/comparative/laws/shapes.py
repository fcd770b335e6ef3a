"""Declare the shape of the laws that the search tries, and write and price one.

Such a law is a row of `items`: a set for each place that it looks at, and the maps of its result.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxcog.comparative.laws.fit import NONE, Fit
from jaxcog.comparative.laws.rewriting import SYLLABLE
from jaxcog.compiled import inner

# A far place is past any consonants, and OPEN is a syllable's end.
TARGET, SECOND, LEFT, LEFT_2, LEFT_FAR, RIGHT, RIGHT_2, RIGHT_3, RIGHT_FAR, OPEN = range(10)
PLACES, RESULT, ITEMS = 10, 10, 12
CODE = 40  # numbers in the code of one such law, at most
VOWELS, CONSONANTS, AT_AN_EDGE = range(3)  # the first sets
Items = Int[np.ndarray, "item"]


class Choices(NamedTuple):
    """`Choices` has what the search's laws are made of, and those laws.

    The program's first sets are the natural classes. Each slot then has one for a list of sounds.
    """

    items: Int[np.ndarray, "slot item"]
    prices: Float[np.ndarray, "set"]
    charges: Float[np.ndarray, "4"]  # for a law, a C*, a syllable's end, and a member of a list
    holders: Int[np.ndarray, "symbol class"]  # the classes that have a symbol, and then NONE
    is_within: Bool[np.ndarray, "class class"]
    odds: Float[np.ndarray, "class"]  # of being tried as a target
    plain: Int[np.ndarray, "symbol"]  # without its stress
    # Up to the number of symbols, a map gives that symbol. Each later one changes a quality.
    unlike: Float[np.ndarray, "map symbol"]  # the price of what a map makes of a symbol
    kinds: Int[np.ndarray, "symbol"]
    is_natural: Bool[np.ndarray, "kind kind kind kind"]  # two old sounds and two new; 0 is none


@inner
def write(fit: Fit, choices: Choices, slot: int) -> None:
    """Give a slot the code, the needs and the price of its items."""
    items, code, sets = choices.items[slot], fit.program.code, fit.program.sets
    start, length = fit.starts[slot], (items[TARGET] != NONE) + (items[SECOND] != NONE)
    code[start], code[start + 2], at = 1, length, start + 4 + length
    for k in range(length):
        code[start + 3 + k] = items[TARGET + k]
    code[at - 1], price = 0, choices.charges[0]
    for k in range(2):
        row = items[RESULT + k]
        if row != NONE:
            code[start + 3 + length] += 1
            code[at], code[at + 1], at = row, (row >= sets.shape[1]) - 1, at + 2
            price += _unlike(fit, choices, items, row)
    code[at], code[at + 1] = 1, 0
    at = _write_side(code, at + 2, items, LEFT, LEFT_FAR)
    code[start + 1] = _write_side(code, at, items, RIGHT, RIGHT_FAR) - start - 1
    for k in range(3):
        fit.needs[slot, k] = -1
    for place in range(OPEN):
        if items[place] != NONE:
            price += choices.prices[items[place]]
            price += choices.charges[1] * (place in (LEFT_FAR, RIGHT_FAR))
            side, needs = (place >= LEFT) + (place >= RIGHT), 0
            for symbol in range(sets.shape[1]):
                needs |= fit.bits[symbol] * sets[items[place], symbol]
            if fit.needs[slot, side] & needs == needs:
                fit.needs[slot, side] = needs
    fit.windows[slot] = 15
    for place, bit in (
        (LEFT, 0),
        (TARGET, 1),
        (SECOND, 2),
        (RIGHT, 1 + length),
        (RIGHT_2, 2 + length),
    ):
        for symbol in range(sets.shape[1] * (items[place] != NONE)):
            fit.windows[slot, symbol] &= ~((not sets[items[place], symbol]) << bit)
    fit.prices[slot] = price + choices.charges[2] * (items[OPEN] != NONE)


@inner
def _unlike(fit: Fit, choices: Choices, items: Items, row: int) -> float:
    """Price a sound of the result by the likest of the target's, as a mean over its class."""
    least, sets = choices.unlike[row, 0], fit.program.sets
    for place in range(2):
        if items[place] != NONE:
            total, count = 0.0, 1e-6
            for symbol in range(1, sets.shape[1]):
                if sets[items[place], symbol]:
                    total, count = total + choices.unlike[row, symbol], count + 1
            least = min(least, total / count) if place else total / count
    return least


@inner
def _write_side(code: np.ndarray, side: int, items: Items, near: int, far: int) -> int:
    count, first = 0, 1
    if near == RIGHT and items[OPEN] != NONE:
        code[side + 2], code[side + 3], count, first = SYLLABLE, 1, 1, 2
    for place in range(far, near - 1, -1):
        if items[place] != NONE:
            count += 1
            code[side + 2 * count], code[side + 2 * count + 1], first = (
                items[place],
                first,
                1 << count,
            )
            if place == far:
                count += 1
                first |= 1 << count
                code[side + 2 * count], code[side + 2 * count + 1] = CONSONANTS, first
    code[side], code[side + 1] = count, first
    return side + 2 + 2 * count


@inner
def clashes(items: Items, place: int) -> bool:
    """Tell whether a law cannot look at a place, beside those that it looks at."""
    for other in range(LEFT, PLACES):
        low, high = min(place, other), max(place, other)
        is_rival = (low == LEFT_2 and high == LEFT_FAR) or (low >= RIGHT and high == OPEN)
        is_rival |= low >= RIGHT_2 and high == RIGHT_FAR
        if low != high and is_rival and items[other] != NONE:
            return True
    return False
