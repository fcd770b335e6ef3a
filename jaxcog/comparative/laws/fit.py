"""Keep track of how near a list of laws brings each word to its reflex.

A change to the list takes out the law at the place `old`, and puts the law of a `slot` before the
one at `place`. Either may be NONE.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.laws.rewriting import Program, Row, apply, copy
from jaxcog.compiled import inlined, inner

NONE = -1


class Fit(NamedTuple):
    """Each law is in a slot. The first `size` slots of the `order` are the list."""

    program: Program
    starts: Int[np.ndarray, "slot"]
    prices: Float[np.ndarray, "slot"]
    order: Int[np.ndarray, "slot"]
    size: Int[np.ndarray, "1"]
    stages: Int[np.ndarray, "slot+1 word place"]  # after each law; the last has the words at first
    # A law is tried only on a word that has a bit of each of its `needs`, by its symbols' `bits`.
    bits: Int[np.ndarray, "symbol"]
    needs: Int[np.ndarray, "slot 3"]
    has: Int[np.ndarray, "slot+1 word"]
    # And only if four symbols in a row fit: bit k says that one may be the kth of them.
    windows: Int[np.ndarray, "slot symbol"]
    reflexes: Int[np.ndarray, "word place"]
    # A word costs what it would with no sound right, less the `credit` of each that it has.
    credit: Float[np.ndarray, "symbol symbol"]
    charges: Float[np.ndarray, "3"]  # for each phone of the reflex and the form, and for any error
    costs: Float[np.ndarray, "word"]


class Scratch(NamedTuple):
    form: Row
    spare: Row
    best: Float[np.ndarray, "place"]


@inlined
def before(fit: Fit, place: int) -> int:
    """Return the stage that the law at a place reads."""
    return fit.order[place - 1] if place else len(fit.order)


@inlined
def are_equal(first: Row, second: Row) -> bool:
    at = 1
    while first[at] and first[at] == second[at]:
        at += 1
    return first[at] == second[at]


@inlined
def is_changed(fit: Fit, place: int, word: int) -> bool:
    if place == NONE or not _may_hold(fit, fit.order[place], fit.has[before(fit, place), word]):
        return False
    return not are_equal(fit.stages[before(fit, place), word], fit.stages[fit.order[place], word])


@inlined
def _may_hold(fit: Fit, slot: int, has: int) -> bool:
    needs = fit.needs
    return (needs[slot, 0] & has != 0) & (needs[slot, 1] & has != 0) & (needs[slot, 2] & has != 0)


@inlined
def _fits(fit: Fit, slot: int, form: Row) -> bool:
    state, found, at = fit.windows[slot, 0] & 1, 0, 1
    while form[at]:
        state = (state << 1 | 1) & fit.windows[slot, form[at]]
        found, at = found | state, at + 1
    state = state << 1 & fit.windows[slot, 0]
    return (found & 8 | state & 14) != 0


@inlined
def _bits_in(fit: Fit, form: Row) -> int:
    has, at = fit.bits[0], 1
    while form[at]:
        has, at = has | fit.bits[form[at]], at + 1
    return has


@inlined
def _step(fit: Fit, slot: int, scratch: Scratch) -> bool:
    if not _fits(fit, slot, scratch.form):
        return False
    if apply(fit.program, fit.starts[slot], scratch.form, scratch.spare) <= 0:
        return False
    copy(scratch.spare, scratch.form)
    return True


@inner
def derive(fit: Fit, scratch: Scratch, start: int, end: int, old: int) -> None:
    """Take the scratch form through the laws from one place to another, but for the `old` one."""
    has = _bits_in(fit, scratch.form)
    for place in range(start, end):
        slot = fit.order[place]
        if _may_hold(fit, slot, has) and place != old and _step(fit, slot, scratch):
            has = _bits_in(fit, scratch.form)


@inner
def cost_of(fit: Fit, scratch: Scratch, word: int) -> float:
    form, best, size, at = scratch.form, scratch.best, 0, 1
    while fit.reflexes[word, size + 1]:
        size += 1
    for k in range(size + 1):
        best[k] = 0
    while form[at]:
        corner = best[0]
        for k in range(1, size + 1):
            matched, corner = corner + fit.credit[form[at], fit.reflexes[word, k]], best[k]
            best[k] = max(matched, corner, best[k - 1])
        at += 1
    cost = fit.charges[0] * size + fit.charges[1] * (at - 1) - best[size]
    return cost + fit.charges[2] if cost > 1e-3 else 0.0


@inner
def load(fit: Fit, scratch: Scratch, word: int, old: int, place: int) -> None:
    """Put a word in the scratch, as it would be at a place without the `old` law."""
    start = old if old < place and is_changed(fit, old, word) else place
    copy(fit.stages[before(fit, start), word], scratch.form)
    if start < place:
        derive(fit, scratch, start, place, old)


@inner
def cost_from(fit: Fit, scratch: Scratch, word: int, old: int, place: int) -> float:
    """Return what a word would cost in the end, if it had the scratch form at a place."""
    later = max(place, old + 1)
    derive(fit, scratch, place, later, old)
    if are_equal(scratch.form, fit.stages[before(fit, later), word]):
        return fit.costs[word]
    derive(fit, scratch, later, fit.size[0], NONE)
    return cost_of(fit, scratch, word)


@inner
def gain_of(
    fit: Fit, scratch: Scratch, old: int, place: int, slot: int, weight: float, least: float
) -> float:
    """Return the nats that a change saves, or else under `least`. Prices count `weight` times."""
    gain = weight * (fit.prices[fit.order[old]] if old != NONE else 0)
    gain -= weight * (fit.prices[slot] if slot != NONE else 0)
    stage = before(fit, place)
    for is_right in range(2):  # The right words can only lose.
        for word in range(len(fit.costs)):
            if (fit.costs[word] == 0) != is_right:
                continue
            if is_right and gain < least:
                break
            was_changed = is_changed(fit, old, word)
            if was_changed or (
                slot != NONE
                and _may_hold(fit, slot, fit.has[stage, word])
                and _fits(fit, slot, fit.stages[stage, word])
            ):
                load(fit, scratch, word, old, place)
                if (slot != NONE and _step(fit, slot, scratch)) or was_changed:
                    gain += fit.costs[word] - cost_from(fit, scratch, word, old, place)
    return gain


@inner
def change(fit: Fit, scratch: Scratch, old: int, place: int, slot: int) -> None:
    order, first, later = fit.order, place, place
    if old != NONE:
        first, later, place = min(old, place), max(place - 1, old), place - (old < place)
        fit.size[0] -= 1
        _move(order, old, fit.size[0])
    if slot != NONE:
        _move(order, place_of(fit, slot), place)
        fit.size[0], later = fit.size[0] + 1, later + 1
    # Past the `later` place the laws are as they were, so a word that is as it was stays so.
    for word in range(len(fit.costs)):
        copy(fit.stages[before(fit, first), word], scratch.form)
        has, is_new = fit.has[before(fit, first), word], True
        for at in range(first, fit.size[0]):
            if _may_hold(fit, order[at], has) and _step(fit, order[at], scratch):
                has = _bits_in(fit, scratch.form)
            if at >= later and are_equal(scratch.form, fit.stages[order[at], word]):
                is_new = False
                break
            copy(scratch.form, fit.stages[order[at], word])
            fit.has[order[at], word] = has
        if is_new:
            fit.costs[word] = cost_of(fit, scratch, word)


@inner
def place_of(fit: Fit, slot: int) -> int:
    place = 0
    while fit.order[place] != slot:
        place += 1
    return place


@inner
def _move(order: Int[np.ndarray, "slot"], start: int, end: int) -> None:
    step = 1 if end > start else -1
    for at in range(start, end, step):
        order[at], order[at + step] = order[at + step], order[at]
