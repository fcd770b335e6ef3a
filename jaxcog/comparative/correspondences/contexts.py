"""Find the context that best tells where a phone has some reflex, if one beats chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy.special import betaln, xlogy

from jaxcog.comparative.classes import EDGE, NaturalClass, kind_of, natural_classes

# The two phones on one side of a site, the nearer first. Past the word's end, they are EDGE.
Neighbours = tuple[str, str]
# The nats by which a context must beat chance, beyond the cost of naming it. With this, about one
# context in a hundred is spurious in generated families.
MARGIN = 4.0
TENDENCY_MARGIN = -1.0  # for a context that is only worth a look
LEAST_RATIO = 2.5  # of a reflex's share in its context to its share elsewhere
ACROSS_COST = 3.0  # of looking past one consonant, as umlaut does


class Side(NamedTuple):
    """`Side` is what must stand on one side of a site: anything, or a class, maybe past a C."""

    wanted: NaturalClass | None = None
    is_across: bool = False

    def holds(self, neighbours: Neighbours) -> bool:
        if not self.wanted:
            return True
        is_reached = not self.is_across or kind_of(neighbours[0]) == "C"
        return is_reached and neighbours[self.is_across] in self.wanted.members

    @property
    def cost(self) -> float:
        return self.wanted.cost + ACROSS_COST * self.is_across if self.wanted else 0

    @property
    def names(self) -> list[str]:
        return [*(["C"] if self.is_across else []), self.wanted.name] if self.wanted else []


class Context(NamedTuple):
    left: Side = Side()
    right: Side = Side()

    def holds(self, before: Neighbours, after: Neighbours) -> bool:
        return self.left.holds(before) and self.right.holds(after)

    def __str__(self) -> str:
        names = [*reversed(self.left.names), "_", *self.right.names]
        return " ".join(names) if len(names) > 1 else ""


class Found(NamedTuple):
    score: float
    context: Context
    is_inside: Bool[np.ndarray, "site"]


class Candidates:
    """`Candidates` holds every context that tells some of one phone's sites from others."""

    def __init__(
        self, before: Sequence[Neighbours], after: Sequence[Neighbours], phone: str
    ) -> None:
        is_vowel = kind_of(phone) == "V"
        self.lefts, self._left, self._before = _sides(before, True, is_vowel)
        self.rights, self._right, self._after = _sides(after, False, is_vowel)
        left, right = ([side.cost for side in sides] for sides in (self.lefts, self.rights))
        self.costs = np.add.outer(left, right)
        self._is_consonant = kind_of(phone) == "C"

    def counts(self, is_counted: Bool[np.ndarray, "site"]) -> Float[np.ndarray, "left right"]:
        table = np.zeros((len(self._left), len(self._right)), np.float32)
        np.add.at(table, (self._before[is_counted], self._after[is_counted]), 1)
        return (self._left.T @ table @ self._right).astype(float)

    def best(
        self,
        is_open: Bool[np.ndarray, "site"],
        sizes: Float[np.ndarray, "left right"],
        has_reflex: Bool[np.ndarray, "site"],
        margin: float = MARGIN,
    ) -> Found | None:
        """Search among the open sites, whose `counts` are `sizes`.

        A context's score is its gain in log-likelihood, less the cost of naming it.
        """
        hits = self.counts(is_open & has_reflex)
        total = is_open.sum()
        wanted = (is_open & has_reflex).sum()
        is_enriched = (hits >= 3) & (sizes < total)
        is_enriched &= hits * (total - sizes) >= LEAST_RATIO * sizes * (wanted - hits)
        gains = _fit(hits, sizes) + _fit(wanted - hits, total - sizes) - _fit(wanted, total)
        scores = np.where(is_enriched, gains - self.costs, -np.inf)
        i, j = np.unravel_index(scores.argmax(), scores.shape)
        if scores[i, j] < margin:
            return None
        # Fisher's exact test, since a likelihood ratio flatters small counts.
        if surprise(hits[i, j], sizes[i, j], wanted, total) < self.costs[i, j] + margin:
            return None
        is_inside = self._left[self._before, i] * self._right[self._after, j] > 0
        context = self._as_usually_stated(Context(self.lefts[i], self.rights[j]), is_inside)
        return Found(float(scores[i, j]), context, is_inside)

    def _as_usually_stated(self, context: Context, is_inside: Bool[np.ndarray, "site"]) -> Context:
        """Say `V _ V` for `V _` where a vowel always follows, as where all syllables are open."""
        if self._is_consonant and str(context) == "V _":
            for side, holds in zip(self.rights, self._right.T):
                if side.names == ["V"] and holds[self._after[is_inside]].all():
                    return context._replace(right=side)
        return context


def _sides(
    neighbours: Sequence[Neighbours], is_before: bool, may_cross: bool
) -> tuple[list[Side], Float[np.ndarray, "neighbours side"], Int[np.ndarray, "site"]]:
    """Return the conditions on one side, which neighbours meet each, and each site's neighbours."""
    number: dict[Neighbours, int] = {}
    rows = [number.setdefault((n[0], n[1] if may_cross else EDGE), len(number)) for n in neighbours]
    sides = [Side()]
    for depth in range(1 + may_cross):
        phones = {pair[depth] for pair in number} - {EDGE}
        sides += [Side(wanted, bool(depth)) for wanted in natural_classes(phones, is_before)]
    holds = np.array([[side.holds(pair) for side in sides] for pair in number], np.float32)
    return sides, holds, np.array(rows)


def surprise(hits: float, drawn: float, wanted: float, total: float) -> float:
    """Return the nats against so many hits or more among some sites drawn at random.

    SciPy's `hypergeom` gives the same, but takes longer to import than the contexts to find.
    """

    def ways(n: float, k: np.ndarray | float) -> np.ndarray:
        return -np.log1p(n) - betaln(n - k + 1, k + 1)

    more = np.arange(hits, min(drawn, wanted) + 1)
    return ways(total, drawn) - np.logaddexp.reduce(
        ways(wanted, more) + ways(total - wanted, drawn - more)
    )


def _fit(hits: Float[np.ndarray, "..."], sites: Float[np.ndarray, "..."]) -> np.ndarray:
    """Return the log-likelihood of so many hits among so many sites, at their own rate."""
    return xlogy(hits, hits) + xlogy(sites - hits, sites - hits) - xlogy(sites, sites)
