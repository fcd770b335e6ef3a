"""Search for the list of laws that explains the reflexes most briefly.

A law may enter anywhere in the list, so it can feed or bleed the others. It stays only while it
saves more than it costs to state. At first laws cost more, so that the widest ones come first.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from jaxcog.comparative.classes import kind_of
from jaxcog.comparative.laws.cascade import Alphabet
from jaxcog.comparative.laws.fit import Fit, Reflexes
from jaxcog.comparative.laws.generalise import Edit, generalised
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.prices import Classes
from jaxcog.comparative.laws.sounds import as_sounds, unstressed
from jaxcog.data.corpus import Phones
from jaxcog.data.phonology import manner

MOST_LAWS = 200
FEWEST_STEPS, MOST_STEPS, STEPS_A_NAT = 300, 36_000, 2.0  # The more has changed, the more steps.
REVISING = 0.5  # the share of steps that take a law out, and try to put a better one in
# What a law's cost is multiplied by, for so many words. It falls over a share of the steps.
SIZES, FIRST_WEIGHTS, LAST_WEIGHTS, COOLING = (150, 800), (1.5, 7.0), (1.0, 0.55), 0.5
NOISE = 1.5  # nats by which a revision may be worse, at first
PATIENCE = 0.25  # The search ends after this share of its steps without a gain.


def find_laws(
    pairs: Sequence[tuple[Phones, Phones]],
    effort: float = 1,
    most_steps: int = MOST_STEPS,
    given: Sequence[Law] = (),
) -> list[Law]:
    """Return laws that turn the first word of each pair into the second.

    The `given` ones are among them, unchanged and in their order.
    """
    if all(as_sounds(old) == as_sounds(new) for old, new in pairs):
        return list(given)
    sources, targets = ([as_sounds(word) for word in side] for side in zip(*pairs))
    phones = tuple({phone for word in (*sources, *targets) for phone in word})
    fit = Fit.empty(Reflexes(Alphabet.for_laws(given, [phones]), targets), sources)
    for place, law in enumerate(given):
        fit = fit.with_law(law, place)
    search = _Search(fit, phones, np.random.default_rng(0))
    steps = round(effort * min(most_steps, FEWEST_STEPS + STEPS_A_NAT * search.fit.costs.sum()))
    first, last = (np.interp(len(pairs), SIZES, own) for own in (FIRST_WEIGHTS, LAST_WEIGHTS))
    least, last_gain = np.inf, 0
    for step in range(steps):
        left = max(0, 1 - step / (COOLING * steps))
        search.weight = last * (first / last) ** left
        if search.found and (search.rng.random() < REVISING or not search.fit.costs.any()):
            search.revise(NOISE * max(0, 1 - 1.2 * step / steps))
        else:
            search.add()
        if left or (cost := search.cost(search.fit)) < least:
            least, last_gain = np.inf if left else cost, step
        if step - last_gain > PATIENCE * steps:
            break
    return search.pruned()


class _Search:
    def __init__(self, fit: Fit, phones: Phones, rng: np.random.Generator) -> None:
        self.fit, self.rng, self.weight, self.given = fit, rng, 1.0, set(fit.laws)
        self.alphabet = fit.reflexes.alphabet
        self.classes = Classes(self.alphabet)
        self.cost_of = cache(lambda law: 0 if law in self.given else self.classes.cost(law))
        self._rewriter = cache(lambda new: self.alphabet.rewriter(*Law((), new).cases(())))
        self.sounds = sorted(set(unstressed(phones)))

    @property
    def found(self) -> list[int]:
        """Return the places of the laws that may be changed."""
        return [place for place, law in enumerate(self.fit.laws) if law not in self.given]

    def cost(self, fit: Fit) -> float:
        return float(fit.costs.sum()) + self.weight * sum(map(self.cost_of, fit.laws))

    def add(self) -> None:
        fit, count = self.fit, len(self.fit.laws)
        if len(self.found) >= MOST_LAWS or not fit.costs.any():
            return
        place = count if self.rng.random() < 0.2 else int(self.rng.integers(count + 1))
        edit = self._helpful_edit(fit, place, int(self.rng.choice(np.flatnonzero(fit.costs))))
        law = edit and generalised(fit, self.classes, place, edit, self.weight, self.rng)
        if law and self._worth(fit, law, place) > 0:
            self.fit = fit.with_law(law, place)

    def revise(self, noise: float) -> None:
        """Take a law out. Put it back, or elsewhere, or in another form, or leave it out."""
        rng, old_place = self.rng, self.found[self.rng.integers(len(self.found))]
        old, rest = self.fit.laws[old_place], self.fit.without(old_place)
        kept = (rest.costs - self.fit.costs).sum() - self.weight * self.cost_of(old)
        place = old_place if rng.random() < 0.4 else int(rng.integers(len(rest.laws) + 1))
        tried = [old] * (place != old_place) + [self._widened(old)]
        if len(helped := np.flatnonzero(rest.costs > self.fit.costs)):
            edit = self._helpful_edit(rest, place, int(rng.choice(helped)), old.result)
            law = edit and generalised(rest, self.classes, place, edit, self.weight, rng)
            tried += [law] if law else []
        worth, law = max(((self._worth(rest, law, place), law) for law in tried), default=(0, old))
        if worth > 0 and worth >= kept - noise * rng.exponential():
            self.fit = rest.with_law(law, place)
        elif kept <= 0:
            self.fit = rest

    def pruned(self) -> list[Law]:
        """Drop the laws that do not pay their cost, or that mend no more words than they spoil."""
        count = None
        while count != (count := len(self.fit.laws)):
            for place in reversed(self.found):
                rest = self.fit.without(place)
                net = np.sign(rest.distances() - self.fit.distances()).sum()
                if net <= 0 or self.cost(rest) <= self.cost(self.fit):
                    self.fit = rest
        return self.fit.laws

    def _widened(self, law: Law) -> Law:
        """Drop the outer end of a context, or put another class in the place of one item."""
        part = ("target", "left", "right")[self.rng.integers(3)]
        items = list(getattr(law, part))
        if not items:
            return law
        if (
            part != "target"
            and self.rng.random() < 0.4
            and (law.target or (law.left and law.right))
        ):
            items = items[1:] if part == "left" else items[:-1]
            items = items[1:] if part == "left" and items[:1] == ["C*"] else items
            items = items[:-1] if part == "right" and items[-1:] == ["C*"] else items
        elif items[at := self.rng.integers(len(items))] in self.classes.names:
            members = self.classes.members
            own = members[self.classes.names.index(items[at])]
            odds = ((members & own).sum(1) / (members | own).sum(1)) ** 3 * (
                members[:, -1] <= own[-1]
            )
            items[at] = self.classes.names[self.rng.choice(len(odds), p=odds / odds.sum())]
        return law._replace(**{part: tuple(items)})

    def _worth(self, fit: Fit, law: Law, place: int) -> float:
        if law in self.given:
            return 0
        return fit.gain_of(law, place) - self.weight * self.cost_of(law)

    def _helpful_edit(
        self, fit: Fit, place: int, word: int, liked: Phones | None = None
    ) -> Edit | None:
        """Draw an edit of one word that would bring it nearer its reflex, after the later laws."""
        form, gold = fit.stages[place][word], self.alphabet.decode(fit.reflexes.words[word])
        phones, rng = self.alphabet.decode(form), self.rng
        if liked is not None and rng.random() < 0.7:
            results = {liked}
        else:
            results = {
                (),
                *zip(gold),
                *pairwise(gold),
                *zip(rng.choice(self.sounds, 4).tolist()),
            }
        edits = [
            Edit(word, start + 1, length, result)
            for result in sorted(results)
            for length in range(3)
            for start in range(len(phones) + 1 - length)
            if _is_natural(phones[start : start + length], result)
        ]
        variants = [self._edited(form, edit) for edit in edits]
        gains = fit.gains(place, variants, np.full(len(edits), word))
        odds = gains.clip(0) ** 2 * [1 if edit.length == 1 else 0.2 for edit in edits]
        return edits[rng.choice(len(edits), p=odds / odds.sum())] if odds.any() else None

    def _edited(self, form: str, edit: Edit) -> str:
        new = self._rewriter(edit.result)(form[edit.start : edit.start + edit.length])
        return form[: edit.start] + new + form[edit.start + edit.length :]


@cache
def _is_natural(old: Phones, new: Phones) -> bool:
    """Allow a loss, one new sound, or a change that keeps to vowels or consonants, glides aside."""
    if not old or not new:
        return len(old) + len(new) == 1
    if len(old) == len(new) == 1 and not kind_of(old[0]) and re.match(r"\\|[A-Z]", old[0]):
        return True  # a sound of unknown quality, such as the *S of Proto-Austronesian
    kinds = [
        "".join("G" if manner(p) == "glide" else kind_of(p) for p in side) for side in (old, new)
    ]
    if len(old) == 2:
        return (
            len(new) == 1
            and (kinds[1] in kinds[0] or "G" in kinds[0] + kinds[1])
            and (kinds[1] == "V") >= (kinds[0][0] == "V" and kinds[1] != "G")
        )
    is_liquid = manner(old[0]) == "liquid"
    allowed = {"V": ("V", "G", "GV", "VG", "VV"), "G": ("V", "G", "C"), "C": ("C", "G", "CG", "GC")}
    return kinds[1] in allowed.get(kinds[0], ("",)) or (is_liquid and kinds[1] == "V")
