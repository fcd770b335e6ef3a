"""Choose the conditions under which an edit pays, from what it gains at each of its sites."""

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.laws.fit import NONE, Fit
from jaxcog.comparative.laws.rewriting import Row, ends_a_syllable
from jaxcog.comparative.laws.shapes import (
    AT_AN_EDGE,
    CONSONANTS,
    LEFT,
    LEFT_2,
    LEFT_FAR,
    OPEN,
    PLACES,
    RIGHT,
    RIGHT_2,
    RIGHT_3,
    RIGHT_FAR,
    SECOND,
    TARGET,
    VOWELS,
    Choices,
    clashes,
)
from jaxcog.compiled import inlined, inner

ROUNDS = 9
# The symbol at each place, or NONE. The first site is the one that the law must hold at.
Seen = Int[np.ndarray, "site place"]


@inner
def look_around(fit: Fit, word: Row, at: int, length: int, seen: Seen, site: int) -> None:
    """Note what a law could see. It looks past a sound only if that is of the first site's kind."""
    sets, end, own = fit.program.sets, at + length, seen[site]
    own[TARGET], own[SECOND] = word[at] if length else NONE, word[at + 1] if length > 1 else NONE
    own[LEFT], own[RIGHT] = word[at - 1], word[end]
    for place, near, far in (
        (LEFT_2, LEFT, at - 2),
        (RIGHT_2, RIGHT, end + 1),
        (RIGHT_3, RIGHT_2, end + 2),
    ):
        kind = VOWELS if seen[0, near] > 0 and sets[VOWELS, seen[0, near]] else CONSONANTS
        own[place] = word[far] if own[near] > 0 and sets[kind, own[near]] else NONE
    left, right = at - 1, end
    while sets[CONSONANTS, word[left]]:
        left -= 1
    while sets[CONSONANTS, word[right]]:
        right += 1
    own[LEFT_FAR], own[RIGHT_FAR] = word[left], word[right]
    # A syllable's end is seen as an edge.
    own[OPEN] = 0 if sets[VOWELS, word[at]] and ends_a_syllable(fit.program, word, end) else NONE


@inner
def choose(
    fit: Fit,
    choices: Choices,
    slot: int,
    seen: Seen,
    gains: Float[np.ndarray, "site"],
    sums: Float[np.ndarray, "place symbol+1"],
    noted: Int[np.ndarray, "symbol"],
) -> None:
    """Change one place's class at a time, for as long as that gains. Harm counts less at first."""
    items, sets, harm = choices.items[slot], fit.program.sets, np.random.random() ** 2
    first, second = items[TARGET], items[SECOND]
    for _ in range(ROUNDS):
        _sum_by_symbol(fit, choices, slot, seen, gains, harm, sums)
        most, best_place, best = 1e-3, NONE, NONE
        for place in range(PLACES):
            if seen[0, place] == NONE or clashes(items, place):
                continue
            total, count, extra = sums[place, NONE], 0, _price_of_looking(choices, items, place)
            for symbol in range(sets.shape[1]):
                if sums[place, symbol]:
                    total, noted[count], count = total + sums[place, symbol], symbol, count + 1
            now = total
            if items[place] != NONE:
                now = _worth(fit, choices, items[place], sums[place], noted[:count]) - extra
            if place >= LEFT and total - now > most:
                most, best_place, best = total - now, place, NONE
            for row in choices.holders[seen[0, place]]:
                if row == NONE:
                    break
                if place < LEFT and not choices.is_within[row, second if place else first]:
                    continue
                gain = _worth(fit, choices, row, sums[place], noted[:count]) - extra - now
                if gain > most:
                    most, best_place, best = gain, place, row
        if best_place != NONE:
            items[best_place] = best
        elif harm == 1:
            break
        harm = min(1.0, harm + 0.3)
    _sum_by_symbol(fit, choices, slot, seen, gains, 1.0, sums)
    _try_a_list(fit, choices, slot, sums)
    for place, near in ((LEFT_2, LEFT), (RIGHT_3, RIGHT_2), (RIGHT_2, RIGHT)):
        if items[place] != NONE and items[near] == NONE:
            items[near] = VOWELS if sets[VOWELS, seen[0, near]] else CONSONANTS
    if items[TARGET] == items[LEFT] == items[LEFT_FAR] == NONE:  # an insertion needs a context
        items[LEFT] = choices.holders[seen[0, LEFT], 0]


@inner
def _sum_by_symbol(
    fit: Fit,
    choices: Choices,
    slot: int,
    seen: Seen,
    gains: np.ndarray,
    harm: float,
    sums: np.ndarray,
) -> None:
    """Sum the gains by each place's symbol, over the sites that meet the other places' classes."""
    items, sets = choices.items[slot], fit.program.sets
    sums[:] = 0
    for site in range(len(gains)):
        misses, missed = 0, 0
        for place in range(PLACES):
            if items[place] != NONE and (
                seen[site, place] == NONE or not sets[items[place], seen[site, place]]
            ):
                misses, missed = misses + 1, place
        gain = gains[site] * (harm if gains[site] < 0 else 1)
        if misses < 2:
            for place in range(missed, missed + 1 if misses else PLACES):
                sums[place, seen[site, place]] += gain


@inlined
def _worth(fit: Fit, choices: Choices, row: int, sums: np.ndarray, symbols: np.ndarray) -> float:
    total = -choices.prices[row]
    for symbol in symbols:
        total += sums[symbol] * fit.program.sets[row, symbol]
    return total


@inner
def _price_of_looking(choices: Choices, items: np.ndarray, place: int) -> float:
    if place == OPEN:
        return choices.charges[2] - choices.prices[AT_AN_EDGE]
    if place in (LEFT_FAR, RIGHT_FAR):
        return choices.charges[1]
    price = 0.0
    for near in range(RIGHT if place >= RIGHT else LEFT, place):
        price += choices.prices[CONSONANTS] * (items[near] == NONE)
    return price


@inner
def _try_a_list(fit: Fit, choices: Choices, slot: int, sums: np.ndarray) -> None:
    """Put a list of sounds in the place of one class, if that does better."""
    items, sets, member = choices.items[slot], fit.program.sets, choices.charges[3]
    own, most, best = len(choices.odds) + slot, 0.0, NONE
    for place in (TARGET, LEFT, RIGHT):
        if items[place] != NONE:
            gain = choices.prices[items[place]]
            for symbol in range(sets.shape[1]):
                gain -= sums[place, symbol] * sets[items[place], symbol]
                if choices.plain[symbol] != symbol:
                    sums[place, choices.plain[symbol]] += sums[place, symbol]
                    sums[place, symbol] = 0
            count = 0
            for symbol in range(sets.shape[1]):
                gain, count = (
                    gain + max(0, sums[place, symbol] - member),
                    count + (sums[place, symbol] > member),
                )
            if count > 1 and gain > most:
                most, best = gain, place
    if best != NONE:
        items[best], choices.prices[own] = own, 0
        for symbol in range(sets.shape[1]):
            sets[own, symbol] = sums[best, choices.plain[symbol]] > member
            choices.prices[own] += member * (sums[best, symbol] > member)
