"""Infer the sound that each column of aligned cognates descends from, with no proto-form given.

EM goes between the columns' sounds and each daughter's reflexes of them (after Bouchard-Côté et al.
2013). A column's sound depends only on its correspondence and its place, so the result is regular.
Two correspondences that a daughter keeps apart are explained best by two sounds.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse, special

from jaxcog.comparative.alignment.sets import Cells
from jaxcog.comparative.proto_forms.changes import (
    ABSENT,
    FIRST_PHONE,
    NOTHING,
    expected_changes,
    normalised,
    regular,
    with_glottal_loss,
)

INNER, FIRST, LAST = PLACES = range(3)  # of a column, in most of its words
MISSING = -1  # the set has no word in that language
STEPS = 4  # With more, sounds that are rare come to stand for exceptions.
CHANGE_RATE = 0.15
PRIOR = 3.0  # the weight, in words, of what is expected of a daughter before any is counted
PLAUSIBILITY = 0.3  # the power of a change's prior that its count is multiplied by
INDEPENDENCE = 0.5  # Daughters share changes, so each counts for this much.
LONE_GAP = 0.1  # how well an absent morpheme explains a gap of one column
UNATTESTED = 0.02  # the odds of a sound that no daughter has in that column


class Sites(NamedTuple):
    """`Sites` has the columns of some sets, end to end. A gap beside another gap is ABSENT."""

    reflexes: Int[np.ndarray, "site language"]
    places: Int[np.ndarray, "site"]
    sets: Int[np.ndarray, "site"]

    @classmethod
    def of(cls, cells: Cells, daughters: int) -> "Sites":
        """Take the columns in which one of the first so many languages has a phone."""
        is_phone, has_word = cells > 0, cells.max(1, keepdims=True) > 0
        is_gap = np.pad(~is_phone & is_phone.any(2, keepdims=True), ((0, 0), (1, 1), (0, 0)))
        gaps = np.where(is_gap[:, :-2] | is_gap[:, 2:], ABSENT, NOTHING)
        reflexes = np.where(has_word, np.where(is_phone, cells, gaps), MISSING)

        def in_most(holds: Bool[np.ndarray, "set column language"]) -> np.ndarray:
            return 2 * (holds & has_word)[..., :daughters].sum(2) > has_word[..., :daughters].sum(2)

        so_far = is_phone.cumsum(1)
        ends = [in_most(so_far == is_phone), in_most(so_far == so_far[:, -1:])]
        at = np.nonzero(is_phone[..., :daughters].any(2))
        return cls(reflexes[at], np.select(ends, [FIRST, LAST], INNER)[at], at[0])


class Descent:
    """`Descent` has each daughter's reflexes of the first `sounds` of some phones.

    A morpheme's odds of being absent from the proto-form rise by `absence[0]` nats times the share
    of the daughters that lack it, beyond `absence[1]`.
    """

    def __init__(
        self,
        reflexes: Int[np.ndarray, "site language"],
        places: Int[np.ndarray, "site"],
        phones: Sequence[str],
        sounds: int,
        absence: tuple[float, float],
    ) -> None:
        counts = np.bincount(reflexes[reflexes >= FIRST_PHONE], minlength=len(phones))
        self.shares, self.absence = normalised(counts + 1e-3), absence
        expected = expected_changes(phones, self.shares, CHANGE_RATE)
        expected = with_glottal_loss(expected, phones)[:sounds]
        self.changes = np.tile(expected, (reflexes.shape[1], 1, 1))
        self.odds = np.tile([0.1, 0.1, *self.shares[FIRST_PHONE:sounds]], (len(PLACES), 1))
        for _ in range(STEPS):
            found = self(reflexes, places)
            counted = self._counted(reflexes, found)
            changes = counted * expected**PLAUSIBILITY + PRIOR * expected
            self.changes = regular(changes, counted, expected, weight=1000)
            by_place = np.eye(len(PLACES))[places].T @ found
            self.odds = normalised(by_place + 20 * normalised(by_place.sum(0) + 0.01))

    def __call__(
        self, reflexes: Int[np.ndarray, "site language"], places: Int[np.ndarray, "site"]
    ) -> Float[np.ndarray, "site sound"]:
        """Return the chance that each site descends from each sound."""
        _, sounds, phones = self.changes.shape
        by_reflex = np.log(self.changes @ explanations(phones).T).transpose(0, 2, 1)
        logits = INDEPENDENCE * (self._one_hot(reflexes) @ by_reflex.reshape(-1, sounds))
        lacking = (reflexes == ABSENT).sum(1) / (reflexes != MISSING).sum(1)
        logits[:, ABSENT] += self.absence[0] * (lacking - self.absence[1])
        is_attested = np.zeros((len(reflexes), phones + 1), bool)  # the last is for MISSING
        np.put_along_axis(is_attested, reflexes, True, 1)
        is_attested[:, :FIRST_PHONE] = is_attested[:, :FIRST_PHONE].any(1, keepdims=True)
        odds = self.odds[places] * np.where(is_attested[:, :sounds], 1, UNATTESTED)
        return special.softmax(logits + np.log(odds), 1)

    def _counted(
        self, reflexes: Int[np.ndarray, "site language"], found: Float[np.ndarray, "site sound"]
    ) -> Float[np.ndarray, "language sound reflex"]:
        """Count each daughter's changes. A gap is shared between its two explanations."""
        languages, sounds, phones = self.changes.shape
        seen = (self._one_hot(reflexes).T @ found).reshape(languages, phones, sounds)
        explained = explanations(phones)
        return self.changes * (seen.mT / (self.changes @ explained.T) @ explained)

    def _one_hot(self, reflexes: Int[np.ndarray, "site language"]) -> sparse.csr_array:
        (sites, languages), phones = np.nonzero(reflexes != MISSING), self.changes.shape[2]
        at = sites, languages * phones + reflexes[sites, languages]
        shape = len(reflexes), reflexes.shape[1] * phones
        return sparse.csr_array((np.ones(len(sites)), at), shape=shape)


def explanations(phones: int) -> Float[np.ndarray, "seen reflex"]:
    """Return how well each reflex explains what is seen. Only a gap has two explanations."""
    explained = np.eye(phones)
    explained[ABSENT, NOTHING], explained[NOTHING, ABSENT] = 1, LONE_GAP
    return explained
