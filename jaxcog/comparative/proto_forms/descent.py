"""Infer the sound that each column of aligned cognates descends from, with no proto-form given.

EM goes between the columns' sounds and each daughter's reflexes of them (after Bouchard-Côté et al.
2013). A column's sound depends only on its correspondence and its place, so the result is regular.
It runs twice: the second time, a daughter counts for more, the fewer sounds it has merged or lost.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse, special

from jaxcog.comparative.proto_forms.changes import (
    ABSENT,
    FIRST_PHONE,
    NOTHING,
    Changes,
    expected_changes,
    normalised,
    regular,
    with_glottal_loss,
)
from jaxcog.comparative.proto_forms.sites import MISSING, PLACES, Sites

STEPS = 4  # With more, sounds that are rare come to stand for exceptions.
CHANGE_RATE = 0.15
PRIOR = 20.0  # the weight, in words, of what is expected of a daughter before any is counted
ANYWHERE = 3.0  # and that of its changes in the whole word, for those in one of the PLACES
PLAUSIBILITY = 0.3  # the power of a change's prior that its count is multiplied by
INDEPENDENCE = 0.5  # Daughters share changes, so each counts for this much.
CONSERVATIVE = 2.0  # A daughter's weight falls by this power of the nats that it has lost.
LOSS = 3.0  # nats for a lost sound, beside those of mergers
LONE_GAP = 0.1  # how well an absent morpheme explains a gap of one column
UNATTESTED = 0.02  # the odds of a sound that no daughter has in that column
# A morpheme's odds of being absent from the proto-form rise by so many nats, times the share of the
# daughters that lack it beyond a usual one.
ABSENCE, USUALLY_LACKING = 3.0, 0.3

Found = Float[np.ndarray, "site sound"]  # the chance that each site descends from each sound


class Descent:
    """`Descent` has each daughter's reflexes of the first `sounds` of some phones."""

    def __init__(self, sites: Sites, phones: Sequence[str], sounds: int) -> None:
        reflexes = sites.reflexes
        counts = np.bincount(reflexes[reflexes >= FIRST_PHONE], minlength=len(phones))
        self.shares, self.weights = normalised(counts + 1e-3), np.ones(reflexes.shape[1])
        expected = expected_changes(phones, self.shares, CHANGE_RATE)
        self.expected = with_glottal_loss(expected, phones)[:sounds]
        self._fit(sites)
        self.weights = _lost_nats(self._counted(sites, self(sites)).sum(0)) ** -CONSERVATIVE
        self.weights /= self.weights.mean()
        self._fit(sites)

    def __call__(self, sites: Sites) -> Found:
        (*_, sounds, phones), reflexes = self.changes.shape, sites.reflexes
        by_reflex = np.log(self.changes @ explanations(phones).T).mT * self.weights[:, None, None]
        logits = INDEPENDENCE * (self._one_hot(sites) @ by_reflex.reshape(-1, sounds))
        lacking = (reflexes == ABSENT) @ self.weights / ((reflexes != MISSING) @ self.weights)
        logits[:, ABSENT] += ABSENCE * (lacking - USUALLY_LACKING)
        is_attested = np.zeros((len(reflexes), phones + 1), bool)  # the last is for MISSING
        np.put_along_axis(is_attested, reflexes, True, 1)
        is_attested[:, :FIRST_PHONE] = is_attested[:, :FIRST_PHONE].any(1, keepdims=True)
        odds = self.odds[sites.places] * np.where(is_attested[:, :sounds], 1, UNATTESTED)
        return special.softmax(logits + np.log(odds), 1)

    def _fit(self, sites: Sites) -> None:
        expected = self.expected
        self.changes = np.tile(expected, (len(PLACES), len(self.weights), 1, 1))
        self.odds = np.tile([0.1, 0.1, *self.shares[FIRST_PHONE : len(expected)]], (len(PLACES), 1))
        for _ in range(STEPS):
            counted = self._counted(sites, found := self(sites))
            likely = counted * expected**PLAUSIBILITY
            anywhere = regular(likely.sum(0) + PRIOR * expected, counted.sum(0), expected, 1000)
            self.changes[:] = anywhere
            # A sound may have other reflexes at a word's ends, but is lost as often anywhere.
            kept = self.changes[..., FIRST_PHONE:, FIRST_PHONE:]
            own = normalised(likely[..., FIRST_PHONE:, FIRST_PHONE:] + ANYWHERE * kept)
            kept[:] = own * kept.sum(-1, keepdims=True)
            by_place = np.eye(len(PLACES))[sites.places].T @ found
            self.odds = normalised(by_place + 20 * normalised(by_place.sum(0) + 0.01))

    def _counted(self, sites: Sites, found: Found) -> Changes:
        """Count each daughter's changes. A gap is shared between its two explanations."""
        places, languages, sounds, phones = self.changes.shape
        seen = (self._one_hot(sites).T @ found).reshape(places, languages, phones, sounds)
        explained = explanations(phones)
        return self.changes * (seen.mT / (self.changes @ explained.T) @ explained)

    def _one_hot(self, sites: Sites) -> sparse.csr_array:
        reflexes, (places, count, _, phones) = sites.reflexes, self.changes.shape
        rows, languages = np.nonzero(reflexes != MISSING)
        at = rows, (sites.places[rows] * count + languages) * phones + reflexes[rows, languages]
        shape = len(reflexes), places * count * phones
        return sparse.csr_array((np.ones(len(rows)), at), shape=shape)


def _lost_nats(counted: Changes) -> Float[np.ndarray, "language"]:
    """Return how little a daughter's reflex tells of its sound. A short list gets the mean."""
    counted = np.delete(counted[:, FIRST_PHONE:], ABSENT, 2) + 1e-12
    merged = -(counted * np.log(counted / counted.sum(1, keepdims=True))).sum((1, 2))
    lost = merged + LOSS * counted[..., NOTHING].sum(1)
    return (lost + 100 * lost.sum() / counted.sum()) / (counted.sum((1, 2)) + 100) + 0.02


def explanations(phones: int) -> Float[np.ndarray, "seen reflex"]:
    """Return how well each reflex explains what is seen. Only a gap has two explanations."""
    explained = np.eye(phones)
    explained[ABSENT, NOTHING], explained[NOTHING, ABSENT] = 1, LONE_GAP
    return explained
