"""Turn one change in one word into the law that would do most good."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.laws.cascade import FIRST_CODE
from jaxcog.comparative.laws.conditions import (
    LEFT,
    LEFT_2,
    LEFT_FAR,
    OPEN,
    RIGHT,
    RIGHT_FAR,
    TARGET,
    best_items,
    surroundings,
)
from jaxcog.comparative.laws.fit import Fit
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.prices import LAW, Classes
from jaxcog.comparative.laws.sounds import unstressed
from jaxcog.data.corpus import Phones

MOST_SITES = 300  # are tried, in the words that are wrong
HARM = 4.0  # what an edit is taken to cost in a word that is right


class Edit(NamedTuple):
    """`Edit` puts a `result` in the place of so many phones of a word, from `start` on."""

    word: int
    start: int  # in the encoded word, whose first character is its edge
    length: int
    result: Phones


def generalised(
    fit: Fit, classes: Classes, place: int, edit: Edit, weight: float, rng: np.random.Generator
) -> Law | None:
    """Try the edit at each like place of each word, and find the context where it pays.

    Costs count `weight` times.
    """
    forms = fit.stages[place].tolist()
    text = "".join(forms) + EDGE * 4
    symbols = np.frombuffer(text.encode("utf-32-le"), np.int32) - FIRST_CODE
    symbols[symbols < 0] = len(classes.symbols) - 1
    starts = np.cumsum([0, *map(len, forms)])
    seed = starts[edit.word] + edit.start
    sites, widest = _like_sites(classes, symbols[:-4], starts, seed, edit, rng)
    words = np.searchsorted(starts, sites, "right") - 1
    # Where there are many sites, those that are most like the seed stand for more of the rest.
    is_near = symbols[sites - 1] == symbols[seed - 1]
    is_near |= symbols[sites + edit.length] == symbols[seed + edit.length]
    share = min(1, MOST_SITES / max(1, (fit.costs[words] > 0).sum()))
    chances = np.where(is_near, share**0.5, share)
    is_drawn = (rng.random(len(sites)) < chances) | (sites == seed)
    sites, words, chances = sites[is_drawn], words[is_drawn], chances[is_drawn]
    is_tried = fit.costs[words] > 0

    alphabet = fit.reflexes.alphabet
    second = unstressed(alphabet.decode(f"#{text[seed + 1 : seed + edit.length]}#"))
    target = (classes.names[widest], *second)[: edit.length]
    rewrite = alphabet.rewriter(*Law(target, edit.result).cases(()))
    variants = [
        form[:at] + rewrite(form[at : at + edit.length]) + form[at + edit.length :]
        for word, at in zip(words[is_tried].tolist(), (sites - starts[words])[is_tried].tolist())
        for form in [forms[word]]
    ]
    gains = np.full(len(sites), -HARM)
    gains[is_tried] = fit.gains(place, variants, words[is_tried])
    gains /= weight * np.where(sites == seed, 1, chances)
    if gains[gains > 0].sum() < 1.5 * LAW:
        return None
    seen = surroundings(classes, symbols, sites, edit.length)
    items = best_items(classes, seen, int(np.searchsorted(sites, seed)), gains, widest, edit.length)
    if items is None:
        return None
    left = [items[slot] for slot in (LEFT_FAR, LEFT_2, LEFT) if slot in items]
    right = [items[slot] for slot in range(RIGHT, OPEN + 1) if slot in items]
    left[1:1] = ["C*"] * (LEFT_FAR in items)
    right[-1:-1] = ["C*"] * (RIGHT_FAR in items)
    return Law((items[TARGET], *second)[: edit.length], edit.result, tuple(left), tuple(right))


def _like_sites(
    classes: Classes,
    symbols: Int[np.ndarray, "at"],
    starts: np.ndarray,
    seed: int,
    edit: Edit,
    rng: np.random.Generator,
) -> tuple[Int[np.ndarray, "site"], int]:
    """Draw a class of the edited phone, mostly a narrow one. Return where it stands, and itself.

    For an insertion, that is a class of the phone before.
    """
    at = seed - (not edit.length)
    has_edge = classes.members[:, -1]
    own = np.flatnonzero(classes.members[:, symbols[at]] & (~has_edge | (not edit.length)))
    sizes = classes.members[own].sum(1)
    odds = np.exp(-classes.costs[own]) * np.where(sizes < 3 * sizes.min(), 0.3, 1) / sizes
    widest = rng.choice(own, p=odds / odds.sum())
    is_site = classes.members[widest, symbols]
    is_site[starts[1:] - 1] = False
    if edit.length == 2:
        plain = classes.plain[1][symbols]
        is_site &= np.roll(plain, -1) == plain[seed + 1]
    return np.flatnonzero(is_site) + (not edit.length), widest
