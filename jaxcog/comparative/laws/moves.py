"""Propose changes to a list of laws, and take those that pay.

A new law comes of one edit that helps one word. The edit is tried at each like place of each word,
and gets the context where it pays most.
"""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.laws.conditions import choose, look_around
from jaxcog.comparative.laws.fit import (
    NONE,
    Fit,
    Scratch,
    change,
    cost_from,
    gain_of,
    is_changed,
    load,
    place_of,
)
from jaxcog.comparative.laws.rewriting import ROOM, Row, copy, put_result
from jaxcog.comparative.laws.shapes import (
    ITEMS,
    LEFT,
    OPEN,
    RESULT,
    RIGHT,
    RIGHT_2,
    SECOND,
    TARGET,
    Choices,
    write,
)
from jaxcog.compiled import inlined, inner

# Up to these shares, a move adds a law, finds one in the place of another, changes one item, or
# moves a law. The rest move it or drop it.
ADDING, REFINDING, ALTERING, MOVING = 0.12, 0.3, 0.72, 0.97
EDITS = 60  # that are tried on a word, to draw one
WRONG_SITES, RIGHT_SITES = 250, 120  # where the edit is then tried, in words that end up so


class Workspace(NamedTuple):
    """One thread's memory."""

    scratch: Scratch
    word: Row
    forms: Int[np.ndarray, "word place"]
    costs: Float[np.ndarray, "word"]
    seen: Int[np.ndarray, "site place"]
    gains: Float[np.ndarray, "site"]
    sums: Float[np.ndarray, "place symbol+1"]
    noted: Int[np.ndarray, "symbol"]


class Moves(NamedTuple):
    """Each move takes out the law of an `old` slot, and puts a `new` one before a `next` one."""

    seeds: Int[np.ndarray, "move"]
    old: Int[np.ndarray, "move"]
    new: Int[np.ndarray, "move"]  # at first, a free slot to write it in
    next: Int[np.ndarray, "move"]
    least: Float[np.ndarray, "move"]  # the gain at which it is taken, or inf


def blank(seeds: Int[np.ndarray, "move"], fit: Fit) -> Moves:
    free, zeros = fit.order[fit.size[0] :][: len(seeds)], np.zeros_like(seeds)
    return Moves(seeds, zeros, free.copy(), zeros.copy(), np.zeros(len(seeds)))


@inner
def propose(
    fit: Fit,
    choices: Choices,
    space: Workspace,
    moves: Moves,
    first: int,
    step: int,
    weight: float,
    noise: float,
) -> None:
    """Work out every so many of the moves. This changes nothing but their own slots."""
    count = fit.size[0]
    for move in range(first, len(moves.seeds), step):
        np.random.seed(moves.seeds[move])
        slot, kind, old = moves.new[move], np.random.random(), _below(count) if count else NONE
        if old == NONE or kind < ADDING or fit.order[old] >= len(choices.items):
            old, place, kind = NONE, min(_below(count + 1 + count // 4), count), 0.0
        elif np.random.random() < (0.5 if kind < ALTERING else 0.0):
            place = old + 1
        else:
            reach = count if np.random.random() < 0.3 else 1 + count // 6
            place = min(max(old + _below(2 * reach + 2) - reach, 0), count)
        if kind < REFINDING:
            is_found = _find(fit, choices, space, slot, old, place, weight)
        else:
            _copy_law(fit, choices, fit.order[old], slot)
            is_found = kind >= ALTERING or _alter(fit, choices, slot)
        least, gain = noise * np.log(np.random.random() + 1e-12) if old != NONE else 1e-6, -np.inf
        if is_found:
            write(fit, choices, slot)
            gain = gain_of(fit, space.scratch, old, place, slot, weight, least)
        if kind >= MOVING and gain_of(fit, space.scratch, old, old + 1, NONE, weight, least) > max(
            gain, least
        ):
            moves.new[move], place, gain = NONE, old + 1, 0.0
        moves.old[move] = fit.order[old] if old != NONE else NONE
        moves.next[move] = fit.order[place] if place < count else NONE
        moves.least[move] = least if gain >= least else np.inf


@inner
def take(fit: Fit, scratch: Scratch, moves: Moves, weight: float, most: int) -> None:
    """Make each move in turn, if it still pays after those before it."""
    is_stale = False
    for move in range(len(moves.seeds)):
        old, slot, count = moves.old[move], moves.new[move], fit.size[0]
        place = count if moves.next[move] == NONE else place_of(fit, moves.next[move])
        old = NONE if old == NONE else place_of(fit, old)
        is_gone = old >= count or (place >= count and moves.next[move] != NONE)
        if moves.least[move] == np.inf or is_gone or (old == NONE and count >= most):
            continue
        if (
            not is_stale
            or gain_of(fit, scratch, old, place, slot, weight, moves.least[move])
            >= moves.least[move]
        ):
            change(fit, scratch, old, place, slot)
            is_stale = True


@inlined
def _below(count: int) -> int:
    return int(np.random.random() * count)


@inlined
def _length(word: Row) -> int:
    size = 0
    while word[size + 1]:
        size += 1
    return size


@inner
def _copy_law(fit: Fit, choices: Choices, source: int, slot: int) -> None:
    ours, theirs = len(choices.odds) + slot, len(choices.odds) + source
    for item in range(ITEMS):
        own = choices.items[source, item]
        choices.items[slot, item] = ours if own == theirs and item < RESULT else own
    for symbol in range(fit.program.sets.shape[1]):
        fit.program.sets[ours, symbol] = fit.program.sets[theirs, symbol]
    choices.prices[ours] = choices.prices[theirs]


@inner
def _alter(fit: Fit, choices: Choices, slot: int) -> bool:
    """Drop the outer end of a context, or put a like class in the place of one item."""
    items, sets, place, count = choices.items[slot], fit.program.sets, 0, 0
    for other in range(OPEN + 1):
        count += items[other] != NONE
        place = other if items[other] != NONE and not _below(count) else place
    is_inner = place in (LEFT, RIGHT, RIGHT_2) and items[place + 1] != NONE
    if place == OPEN or (place >= LEFT and not is_inner and count > 1 and np.random.random() < 0.3):
        items[place] = NONE
        return count > 1
    most, own = 0.0, items[place]
    for _ in range(len(choices.odds) // 3):
        row, both, either = _below(len(choices.odds)), 0, 0
        for symbol in range(sets.shape[1]):
            both += sets[row, symbol] & sets[own, symbol]
            either += sets[row, symbol] | sets[own, symbol]
        odds = (
            both / either * np.random.random() * (row != own) * (place >= LEFT or not sets[row, 0])
        )
        if odds > most:
            most, items[place] = odds, row
    return most > 0


@inner
def _class_of(choices: Choices, symbol: int) -> int:
    """Draw a class of a symbol, as a target."""
    total, found = 0.0, NONE
    for row in choices.holders[symbol]:
        if row == NONE:
            break
        total += choices.odds[row]
        found = row if np.random.random() * total < choices.odds[row] else found
    return found


@inner
def _cost_of_edit(
    fit: Fit, scratch: Scratch, slot: int, form: Row, at: int, word: int, old: int, place: int
) -> float:
    """Return what a word would cost, if a slot's law changed it at one place alone."""
    case, out = fit.starts[slot] + 1, scratch.form
    if _length(form) + ROOM + 3 > len(out):
        return fit.costs[word]
    copy(form, out)
    size = put_result(fit.program, case, form, at, out, at)
    copy(form[at + fit.program.code[case + 1] - 1 :], out[size - 1 :])
    return cost_from(fit, scratch, word, old, place)


@inner
def _draw_edit(
    fit: Fit, choices: Choices, space: Workspace, slot: int, word: int, old: int, place: int
) -> int:
    """Write an edit that helps a word into a slot, and return where it is, or 0."""
    form, reflex, items, code = (
        space.word,
        fit.reflexes[word],
        choices.items[slot],
        fit.program.code,
    )
    size, end, symbols, kinds = _length(form), _length(reflex), len(choices.plain), choices.kinds
    total, best, start = 0.0, (0, 0, NONE, NONE), fit.starts[slot]
    liked = fit.order[old] if old != NONE and np.random.random() < 0.7 else NONE
    load(fit, space.scratch, word, old, place)
    cost = cost_from(fit, space.scratch, word, old, place)
    for _ in range(int(EDITS * (0.4 if liked != NONE else 1))):
        kind, near = np.random.random(), 1 + _below(end)
        length = 0 if kind < 0.15 else 1 if kind < 0.8 else 2
        at, kind = 1 + _below(size + 1 - length), np.random.random()
        first, second = int(reflex[near]), NONE
        if liked != NONE:
            first, second = choices.items[liked, RESULT], choices.items[liked, RESULT + 1]
            first = choices.plain[fit.program.maps[first, form[at]]] if first >= symbols else first
        elif kind < 0.2 or not end:
            first = NONE
        elif kind < 0.35 and near < end:
            second = reflex[near + 1]
        elif kind > 0.75:  # a sound on the way, which later laws would change further
            first, other = (
                choices.plain[1 + _below(symbols - 1)],
                choices.plain[1 + _below(symbols - 1)],
            )
            first = (
                other
                if choices.unlike[other, form[at]] < choices.unlike[first, form[at]]
                else first
            )
        olds = kinds[form[at]] * (length > 0), kinds[form[at + 1]] * (length > 1)
        if (
            length > size
            or not first
            or not choices.is_natural[olds[0], olds[1], kinds[max(first, 0)], kinds[max(second, 0)]]
        ):
            continue
        code[start + 2], result = length, start + 4 + length
        code[result - 1] = (first != NONE) + (second != NONE)
        code[result], code[result + 1], code[result + 2], code[result + 3] = first, -1, second, -1
        gain = cost - _cost_of_edit(fit, space.scratch, slot, form, at, word, old, place)
        odds = max(gain, 0) ** 2 * (1 if length == 1 else 0.4)
        total += odds
        best = (at, length, first, second) if np.random.random() * total < odds else best
    at, length = best[0], best[1]
    items[:] = NONE
    items[RESULT], items[RESULT + 1] = best[2], best[3]
    for k in range(length):
        items[TARGET + k] = _class_of(choices, form[at + k])
    if length == 1 and best[3] == NONE:
        count = 1
        for row in range(symbols, len(choices.unlike)):
            if choices.plain[fit.program.maps[row, form[at]]] == best[2]:
                count += 1
                items[RESULT] = items[RESULT] if _below(count) else row
    return at


@inner
def _find(
    fit: Fit, choices: Choices, space: Workspace, slot: int, old: int, place: int, weight: float
) -> bool:
    """Write a law into a slot that helps a wrong word, or one that the `old` law changes."""
    scratch, items, sets, seed, count = space.scratch, choices.items[slot], fit.program.sets, 0, 0
    for word in range(len(fit.costs)):
        if is_changed(fit, old, word) if old != NONE else fit.costs[word] > 0:
            count += 1
            seed = word if count == 1 or not _below(count) else seed
    load(fit, scratch, seed, old, place)
    copy(scratch.form, space.word)
    origin = _draw_edit(fit, choices, space, slot, seed, old, place) if count else 0
    if not origin:
        return False
    write(fit, choices, slot)
    length, start = (items[TARGET] != NONE) + (items[SECOND] != NONE), space.word
    wrong, right = 0, 0
    for word in range(len(fit.costs)):
        load(fit, scratch, word, old, place)
        copy(scratch.form, space.forms[word])
        space.costs[word] = (
            cost_from(fit, scratch, word, old, place)
            if is_changed(fit, old, word)
            else fit.costs[word]
        )
        form = space.forms[word]
        for at in range(1, _length(form) + 2 - length):
            if not length or (
                sets[items[TARGET], form[at]] and (length < 2 or sets[items[SECOND], form[at + 1]])
            ):
                wrong, right = wrong + (space.costs[word] > 0), right + (space.costs[word] == 0)
    sites, helped = 0, 0.0
    for turn in range(3):  # the seed, the wrong words, and the right ones
        share = WRONG_SITES / (wrong + 1) if turn < 2 else RIGHT_SITES / (right + 1)
        for word in range(0 if turn else seed, len(fit.costs) if turn else seed + 1):
            form = space.forms[word]
            if turn and (space.costs[word] > 0) != (turn == 1):
                continue
            for at in range(1, _length(form) + 2 - length):
                if (word == seed and at == origin) != (turn == 0) or sites == len(space.gains):
                    continue
                if length and not (
                    sets[items[TARGET], form[at]]
                    and (length < 2 or sets[items[SECOND], form[at + 1]])
                ):
                    continue
                # Where there are many sites, those that are like the seed stand for fewer others.
                likeness = (
                    (form[at - 1] == start[origin - 1])
                    + (form[at + length] == start[origin + length])
                    + (length > 0 and form[at] == start[origin])
                )
                chance = min(1.0, share * 0.6 * 2.5**likeness) if turn else 1.0
                if chance == 1 or np.random.random() < chance:
                    gain = space.costs[word] - _cost_of_edit(
                        fit, scratch, slot, form, at, word, old, place
                    )
                    space.gains[sites] = gain / (weight * chance)
                    look_around(fit, form, at, length, space.seen, sites)
                    sites, helped = sites + 1, helped + max(0, space.gains[sites])
        if turn == 1 and helped < fit.prices[slot]:
            return False
    choose(fit, choices, slot, space.seen, space.gains[:sites], space.sums, space.noted)
    return True
