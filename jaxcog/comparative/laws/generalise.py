"""Turn one change in one word into the law that would do most good."""

from statistics import fmean
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxcog.comparative.classes import EDGE, kind_of, natural_classes
from jaxcog.comparative.laws.cascade import FIRST_CODE, Alphabet
from jaxcog.comparative.laws.fit import Fit
from jaxcog.comparative.laws.notation import SYLLABLE_END, Law, bare
from jaxcog.comparative.laws.sounds import PRIMARY, SECONDARY, matches, members_of, unstressed
from jaxcog.data.corpus import Phones
from jaxcog.reading.sound_classes import likeness

# What a law costs to state, in nats, beside its classes.
LAW, RESULT, STRESS, REPEAT, MEMBER, SYLLABLE = 4.0, 2.0, 1.0, 1.0, 3.0, 2.5
ODD = 1.5
MOST_SITES = 300  # are tried, in the words that are wrong
HARM = 4.0  # what an edit is taken to cost in a word that is right
# The places that a law can look at. A distant one is past any consonants.
TARGET, LEFT, LEFT_2, LEFT_FAR, RIGHT, RIGHT_2, RIGHT_3, RIGHT_FAR, OPEN = range(9)
_RIVALS = [(LEFT_2, LEFT_FAR), (RIGHT_2, RIGHT_FAR), (RIGHT_3, RIGHT_FAR)]
_RIVALS += [(OPEN, slot) for slot in (RIGHT, RIGHT_2, RIGHT_3, RIGHT_FAR)]
CLASHES = np.eye(9, dtype=bool)
CLASHES[tuple(zip(*_RIVALS))] = True
CLASHES |= CLASHES.T


class Edit(NamedTuple):
    """`Edit` puts a `result` in the place of so many phones of a word, from `start` on."""

    word: int
    start: int  # in the encoded word, whose first character is its edge
    length: int
    result: Phones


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
            ODD * (2.5 - max((fmean(likeness(a, new) for a in own) for own in old), default=-1))
            for new in law.result
        )
        for item, often in map(bare, (*law.target, *law.left, *law.right)):
            own = SYLLABLE if item == SYLLABLE_END else MEMBER * len(members_of(item)) or MEMBER
            total += REPEAT if often else self._costs.get(item, own)
        return total


def _with_stress(name: str) -> list[str]:
    words = "stressed", "secondary", "unstressed", "non-tonic"
    if name[0] in "[{" or name == "V":
        inside = "vowel" if name == "V" else name[1:-1].replace(",", "")
        return [f"[{word} {inside}]" for word in words]
    return [PRIMARY + name, SECONDARY + name, *(f"[{word} {name}]" for word in words[2:])]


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
    is_near = (symbols[sites - 1] == symbols[seed - 1]) | (
        symbols[sites + edit.length] == symbols[seed + edit.length]
    )
    share = min(1, MOST_SITES / max(1, (fit.costs[words] > 0).sum()))
    chances = np.where(is_near, share**0.5, share)
    is_drawn = (rng.random(len(sites)) < chances) | (sites == seed)
    sites, words, chances = sites[is_drawn], words[is_drawn], chances[is_drawn]
    is_tried = fit.costs[words] > 0

    alphabet = fit.reflexes.alphabet
    second = unstressed(alphabet.decode(f"#{text[seed + 1 : seed + edit.length]}#"))
    target = (classes.names[widest], *second)[: edit.length]
    table = alphabet.table(Law(target, edit.result))
    variants = [
        form[:at] + table[form[at : at + edit.length]] + form[at + edit.length :]
        for word, at in zip(words[is_tried].tolist(), (sites - starts[words])[is_tried].tolist())
        for form in [forms[word]]
    ]
    gains = np.full(len(sites), -HARM)
    gains[is_tried] = fit.gains(place, variants, words[is_tried])
    gains /= weight * np.where(sites == seed, 1, chances)
    if gains[gains > 0].sum() < LAW + RESULT:
        return None
    seen = _surroundings(classes, symbols, sites, edit.length)
    items = _best_context(classes, seen, int(np.searchsorted(sites, seed)), gains, widest, edit)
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
    own = np.flatnonzero(
        classes.members[:, symbols[at]] & (classes.members[:, -1] <= (not edit.length))
    )
    sizes = classes.members[own].sum(1)
    odds = (
        np.exp(-classes.costs[own])
        * np.where(sizes < classes.members[own].sum(1).min() * 3, 0.3, 1)
        / sizes
    )
    widest = rng.choice(own, p=odds / odds.sum())
    is_site = classes.members[widest, symbols]
    is_site[starts[1:] - 1] = False
    if edit.length == 2:
        plain = classes.plain[1][symbols]
        is_site &= np.roll(plain, -1) == plain[seed + 1]
    return np.flatnonzero(is_site) + (not edit.length), widest


def _surroundings(
    classes: Classes, symbols: Int[np.ndarray, "at"], sites: Int[np.ndarray, "site"], length: int
) -> Int[np.ndarray, "slot site"]:
    """Return the symbol at each place that a law can look at. Past an edge there is only edge."""
    at, is_consonant = np.arange(len(symbols)), classes.is_a["C"][symbols]
    before = np.maximum.accumulate(np.where(is_consonant, 0, at))
    after = np.minimum.accumulate(np.where(is_consonant, at[-1], at)[::-1])[::-1]
    ends = sites + length
    places = sites, sites - 1, sites - 2, before[sites - 1], ends, ends + 1, ends + 2, after[ends]
    return symbols[np.array(places)]


def _best_context(
    classes: Classes,
    seen: Int[np.ndarray, "slot site"],
    seed: int,
    gains: Float[np.ndarray, "site"],
    widest: int,
    edit: Edit,
) -> dict[int, str] | None:
    """Choose among the conditions that the seed meets: the best pair, and then one at a time."""
    is_a = {name: members[seen] for name, members in classes.is_a.items()}
    kinds = {slot: kind_of(classes.symbols[seen[slot, seed]]) for slot in (LEFT, RIGHT, RIGHT_2)}
    between = {LEFT_2: [LEFT], RIGHT_2: [RIGHT], RIGHT_3: [RIGHT, RIGHT_2]}
    rows, costs, options = [np.ones((1, len(gains)), bool)], [[0.0]], [(TARGET, "")]
    for slot in range(0 if edit.length else 1, OPEN):
        nearer = between.get(slot, [])
        is_far = slot in (LEFT_FAR, RIGHT_FAR)
        if not all(kinds[other] for other in nearer) or (
            is_far and kinds[LEFT if slot == LEFT_FAR else RIGHT] != "C"
        ):
            continue
        own = np.flatnonzero(classes.members[:, seen[slot, seed]])
        if slot == TARGET:
            own = own[(classes.members[own] <= classes.members[widest]).all(1)]
        holds = classes.members[own][:, seen[slot]]
        for other in nearer:
            holds &= is_a[kinds[other]][other]
        rows.append(holds)
        costs.append(
            classes.costs[own]
            + REPEAT * is_far
            + 1.5 * len(nearer)
            - (slot == TARGET) * classes.costs[widest]
        )
        options += [(slot, classes.names[index]) for index in own]
    is_open = is_a["V"][RIGHT] | is_a[EDGE][RIGHT] | (is_a["C"][RIGHT] & is_a["V"][RIGHT_2])
    is_open |= is_a["[obstruent]"][RIGHT] & is_a["[liquid]"][RIGHT_2] & is_a["V"][RIGHT_3]
    if edit.length == 1 and is_a["V"][TARGET, seed] and is_open[seed]:
        rows, costs = [*rows, is_open[None]], [*costs, [SYLLABLE]]
        options.append((OPEN, SYLLABLE_END))

    meets, cost = np.concatenate(rows).astype(np.float32), np.concatenate(costs).astype(np.float32)
    could_pay = np.flatnonzero(meets @ gains.clip(0) > cost + LAW + classes.costs[widest] / 2)
    if not len(could_pay) or could_pay[0]:
        return None
    meets, cost, options = meets[could_pay], cost[could_pay], [options[i] for i in could_pay]
    slots = np.array([slot for slot, _ in options])
    clashes = CLASHES[slots][:, slots]
    clashes[0] = clashes[:, 0] = False
    pair_costs = np.where(clashes, np.inf, cost + cost[:, None])
    chosen: list[int] = []
    # Each round keeps two conditions, and finds the best two to go with them.
    for _ in range(3):
        chosen = chosen[1::2] if len(chosen) > 2 else chosen
        sites = np.flatnonzero(gains * meets[chosen].prod(0))
        met, barred = meets[:, sites], np.where(clashes[chosen].any(0), np.inf, 0)
        scores = (met * gains[sites].astype(np.float32)) @ met.T - pair_costs
        scores -= (barred + barred[:, None] + cost[chosen].sum()).astype(np.float32)
        chosen += map(int, np.unravel_index(scores.argmax(), scores.shape))
    if scores.max() < LAW:
        return None
    items = (
        {TARGET: classes.names[widest]}
        if edit.length
        else {TARGET: "", LEFT: classes.names[widest]}
    )
    items |= dict(options[index] for index in chosen if index)
    for slot in between.keys() & items.keys():
        items = {other: kinds[other] for other in between[slot]} | items
    for slot in (TARGET, LEFT, RIGHT):
        others = [index for index in chosen if slots[index] != slot or not index]
        if items.get(slot) and (
            name := _listed(classes, seen[slot], gains * meets[others].prod(0), items[slot], slot)
        ):
            items[slot] = name
    return items


def _listed(
    classes: Classes,
    seen: Int[np.ndarray, "site"],
    gains: Float[np.ndarray, "site"],
    item: str,
    slot: int,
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
