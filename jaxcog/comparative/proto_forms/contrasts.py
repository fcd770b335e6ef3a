"""Give two proto-sounds to two correspondences that no context tells apart.

Most daughters may have merged them, as with Proto-Polynesian *l and *r, so that EM has only one.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxcog.comparative.classes import EDGE
from jaxcog.comparative.correspondences.contexts import TENDENCY_MARGIN, Candidates
from jaxcog.comparative.proto_forms.changes import FIRST_PHONE, NOTHING
from jaxcog.comparative.proto_forms.descent import Descent, Found
from jaxcog.comparative.proto_forms.sites import MISSING, Sites

FEWEST_SITES, LEAST_SHARE = 4, 0.05  # of a sound's, in the rarer correspondence
AGREEMENT = 0.6  # of the sites where either of two daughters has its rarer reflex, both have it
NAMING_SHARE = 0.12  # of a correspondence's reflexes, for a phone that may name it
USED = 0.25  # A phone is free to name a new sound if it has under this share of that one's sites.


class Contrast(NamedTuple):
    """Of two sounds, it is the `rarer` where the `witnesses` have their `reflexes`."""

    witnesses: Int[np.ndarray, "witness"]
    reflexes: Int[np.ndarray, "witness"]
    usual: int
    rarer: int

    def is_rarer(self, sites: Sites) -> Bool[np.ndarray, "site"]:
        seen = sites.reflexes[:, self.witnesses]
        return 2 * (seen == self.reflexes).sum(1) >= (seen != MISSING).sum(1).clip(1)


def kept_apart(found: Found, sites: Sites, contrasts: Sequence[Contrast]) -> Found:
    found = found.copy()
    for one in contrasts:
        names, is_rarer = [one.usual, one.rarer], one.is_rarer(sites)
        chances, found[:, names] = found[:, names].sum(1), 0
        found[np.arange(len(found)), np.where(is_rarer, one.rarer, one.usual)] += chances
    return found


def contrasts_in(descent: Descent, sites: Sites, phones: Sequence[str]) -> Iterator[Contrast]:
    """Yield each sound of which some daughters have a second reflex, in the same words."""
    best = descent(sites).argmax(1)
    sites = Sites(*(own[best >= FIRST_PHONE] for own in sites))
    best = best[best >= FIRST_PHONE]
    uses, words = np.bincount(best, minlength=len(descent.expected)), sites.sets.tolist()

    def beside(site: int, step: int) -> tuple[str, str]:
        near, far = (
            phones[best[at]] if 0 <= at < len(best) and words[at] == words[site] else EDGE
            for at in (site + step, site + 2 * step)
        )
        return near, far

    for sound in np.flatnonzero(uses >= 4 * FEWEST_SITES).tolist():
        rows = np.flatnonzero(best == sound)
        own = Sites(*(part[rows] for part in sites))
        witnesses, reflexes = _witnesses(own.reflexes, descent.weights)
        contrast = Contrast(witnesses, reflexes, sound, sound)
        is_rarer, is_open = contrast.is_rarer(own), (own.reflexes[:, witnesses] != MISSING).any(1)
        if is_rarer.sum() < max(FEWEST_SITES, LEAST_SHARE * is_open.sum()):
            continue
        sides = ([beside(site, step) for site in rows.tolist()] for step in (-1, 1))
        contexts = Candidates(next(sides), next(sides), phones[sound])
        if contexts.best(is_open, contexts.counts(is_open), is_rarer, TENDENCY_MARGIN):
            continue
        # Each is named by one of its common reflexes: the two that explain the rest best.
        shares = [_shares(descent, own.reflexes[rows]) for rows in (~is_rarer, is_rarer)]
        fits = [np.log(descent.expected) @ part for part in shares]
        usual, rarer = (
            np.flatnonzero(part[: len(uses)] > NAMING_SHARE).tolist() for part in shares
        )
        named = [(name, sound) for name in usual if uses[name] < USED * len(rows)]
        named += [(sound, name) for name in rarer if uses[name] < USED * len(rows)]
        named = [pair for pair in named if FIRST_PHONE <= min(pair) < max(pair)]
        if names := max(named, key=lambda p: fits[0][p[0]] + fits[1][p[1]], default=None):
            uses[[*names]] += len(rows)
            yield contrast._replace(usual=names[0], rarer=names[1])


def _shares(descent: Descent, reflexes: Int[np.ndarray, "site language"]) -> np.ndarray:
    weights = (reflexes != MISSING) * descent.weights
    counts = np.bincount(reflexes.clip(0).ravel(), weights.ravel(), descent.expected.shape[1])
    return counts / (counts.sum() + 1e-9)


def _witnesses(
    reflexes: Int[np.ndarray, "site language"], weights: Float[np.ndarray, "language"]
) -> Int[np.ndarray, "2 witness"]:
    """Return the daughters whose second reflexes go together most often, and those reflexes."""
    counts = np.array([np.bincount(own + 1, minlength=reflexes.max() + 4) for own in reflexes.T])
    counts[:, [0, 2]] = 0  # no word, or no morpheme
    second = np.argsort(-counts, 1, kind="stable")[:, 1]
    has = (reflexes == second - 1) & (counts[np.arange(len(counts)), second] > 0)
    has, is_there = has.astype(float), (reflexes != MISSING).astype(float)
    both = has.T @ has
    either = has.T @ is_there + is_there.T @ has - both
    both *= both >= np.maximum(AGREEMENT * either, FEWEST_SITES - 1)
    # One daughter's two sounds may be variants, so a lone witness counts only if it has lost one.
    both[((both > 0).sum(1) < 2) & (second - 1 != NOTHING)] = 0
    witnesses = np.flatnonzero(both[((both / is_there.sum(0).clip(1)) @ weights).argmax()])
    return np.array([witnesses, second[witnesses] - 1])
