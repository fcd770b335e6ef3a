"""Choose the conditions under which an edit pays, from what it gains at each of its sites."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.classes import EDGE, kind_of
from jaxcog.comparative.laws.items import SYLLABLE_END
from jaxcog.comparative.laws.prices import LAW, MEMBER, REPEAT, SYLLABLE, Classes

# The places that a law can look at. A distant one is past any consonants.
TARGET, LEFT, LEFT_2, LEFT_FAR, RIGHT, RIGHT_2, RIGHT_3, RIGHT_FAR, OPEN = range(9)
_RIVALS = [(LEFT_2, LEFT_FAR), (RIGHT_2, RIGHT_FAR), (RIGHT_3, RIGHT_FAR)]
_RIVALS += [(OPEN, slot) for slot in (RIGHT, RIGHT_2, RIGHT_3, RIGHT_FAR)]
CLASHES = np.eye(9, dtype=bool)
CLASHES[tuple(zip(*_RIVALS))] = True
CLASHES |= CLASHES.T


# For a place beyond the nearest, those in between. They are stated as C or V.
BETWEEN = {LEFT_2: [LEFT], RIGHT_2: [RIGHT], RIGHT_3: [RIGHT, RIGHT_2]}
KIND = 1.5  # what it costs to state one

Seen = Int[np.ndarray, "slot site"]  # the symbol at each place


class Conditions(NamedTuple):
    """`Conditions` has an item at a place in each row. The first row is no condition at all."""

    slots: Int[np.ndarray, "condition"]
    items: list[str]
    meets: Float[np.ndarray, "condition site"]
    costs: Float[np.ndarray, "condition"]


def surroundings(
    classes: Classes, symbols: Int[np.ndarray, "at"], sites: Int[np.ndarray, "site"], length: int
) -> Int[np.ndarray, "slot site"]:
    """Return the symbol at each place that a law can look at. Past an edge there is only edge."""
    at, is_consonant = np.arange(len(symbols)), classes.is_a["C"][symbols]
    before = np.maximum.accumulate(np.where(is_consonant, 0, at))
    after = np.minimum.accumulate(np.where(is_consonant, at[-1], at)[::-1])[::-1]
    ends = sites + length
    places = sites, sites - 1, sites - 2, before[sites - 1], ends, ends + 1, ends + 2, after[ends]
    return symbols[np.array(places)]


def best_items(
    classes: Classes,
    seen: Seen,
    seed: int,
    gains: Float[np.ndarray, "site"],
    widest: int,
    length: int,
) -> dict[int, str] | None:
    """Return the item for each place that matters, or None if no law would pay.

    The sites are those of the class `widest`, and the law must hold at the `seed`.
    """
    kinds = {slot: kind_of(classes.symbols[seen[slot, seed]]) for slot in (LEFT, RIGHT, RIGHT_2)}
    found = _met_by_seed(classes, seen, seed, widest, length, kinds)
    chosen = _chosen(found, gains, least=LAW + classes.costs[widest] / 2)
    if chosen is None:
        return None
    items = {TARGET: "", TARGET if length else LEFT: classes.names[widest]}
    items |= {int(found.slots[index]): found.items[index] for index in chosen if index}
    for slot in BETWEEN.keys() & items.keys():
        items = {other: kinds[other] for other in BETWEEN[slot]} | items
    for slot in (TARGET, LEFT, RIGHT):
        others = found.meets[[index for index in chosen if found.slots[index] != slot]].prod(0)
        if items.get(slot):
            items[slot] = _listed(classes, seen[slot], gains * others, items[slot]) or items[slot]
    return items


def _met_by_seed(
    classes: Classes, seen: Seen, seed: int, widest: int, length: int, kinds: dict[int, str]
) -> Conditions:
    is_a = {name: members[seen] for name, members in classes.is_a.items()}
    rows, costs, options = [np.ones((1, seen.shape[1]), bool)], [[0.0]], [(TARGET, "")]
    is_past_consonant = {LEFT_FAR: kinds[LEFT] == "C", RIGHT_FAR: kinds[RIGHT] == "C"}
    for slot in range(TARGET if length else LEFT, OPEN):
        nearer = BETWEEN.get(slot, [])
        if not all(kinds[other] for other in nearer) or not is_past_consonant.get(slot, True):
            continue
        own = np.flatnonzero(classes.members[:, seen[slot, seed]])
        extra = REPEAT * (slot in is_past_consonant) + KIND * len(nearer)
        if slot == TARGET:  # a narrower class takes the widest one's place
            own = own[(classes.members[own] <= classes.members[widest]).all(1)]
            extra = -classes.costs[widest]
        holds = classes.members[own][:, seen[slot]]
        for other in nearer:
            holds &= is_a[kinds[other]][other]
        rows.append(holds)
        costs.append(classes.costs[own] + extra)
        options += [(slot, classes.names[index]) for index in own]
    is_open = is_a["V"][RIGHT] | is_a[EDGE][RIGHT] | (is_a["C"][RIGHT] & is_a["V"][RIGHT_2])
    is_open |= is_a["[obstruent]"][RIGHT] & is_a["[liquid]"][RIGHT_2] & is_a["V"][RIGHT_3]
    if length == 1 and is_a["V"][TARGET, seed] and is_open[seed]:
        rows, costs = [*rows, is_open[None]], [*costs, [SYLLABLE]]
        options.append((OPEN, SYLLABLE_END))
    slots, items = zip(*options)
    meets, cost = (np.concatenate(x).astype(np.float32) for x in (rows, costs))
    return Conditions(np.array(slots), list(items), meets, cost)


def _chosen(found: Conditions, gains: Float[np.ndarray, "site"], least: float) -> list[int] | None:
    """Find the best two conditions. Then, twice, keep two and find the best two to go with them."""
    could_pay = np.flatnonzero(found.meets @ gains.clip(0) > found.costs + least)
    if not len(could_pay) or could_pay[0]:
        return None
    slots, meets, costs = found.slots[could_pay], found.meets[could_pay], found.costs[could_pay]
    clashes = CLASHES[slots][:, slots]
    clashes[0] = clashes[:, 0] = False
    pair_costs = np.where(clashes, np.inf, costs + costs[:, None])
    chosen: list[int] = []
    for _ in range(3):
        chosen = chosen[1::2] if len(chosen) > 2 else chosen
        sites = np.flatnonzero(gains * meets[chosen].prod(0))
        met, barred = meets[:, sites], np.where(clashes[chosen].any(0), np.inf, 0)
        scores = (met * gains[sites].astype(np.float32)) @ met.T - pair_costs
        scores -= (barred + barred[:, None] + costs[chosen].sum()).astype(np.float32)
        chosen += map(int, np.unravel_index(scores.argmax(), scores.shape))
    return could_pay[chosen].tolist() if scores.max() >= LAW else None


def _listed(
    classes: Classes, seen: Int[np.ndarray, "site"], gains: Float[np.ndarray, "site"], item: str
) -> str:
    """Return a list of sounds, if that does better than a class."""
    names, plain = classes.plain
    by_sound = np.bincount(plain[seen], gains, len(names))
    listed = np.flatnonzero(by_sound > MEMBER)
    own = classes.names.index(item) if item in classes.names else None
    if own is None or len(listed) < 2:
        return ""
    before = gains[classes.members[own, seen]].sum() - classes.costs[own]
    is_better = by_sound[listed].sum() - MEMBER * len(listed) > before
    return f"{{{', '.join(names[listed])}}}" if is_better else ""
