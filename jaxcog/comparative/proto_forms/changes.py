"""Say how likely one sound is to become another, before any data is seen.

Like sounds turn into each other. Consonants weaken more often than they strengthen, and weak ones
are lost, so of two reflexes the stronger is more often the older. The figures were chosen on seven
families' proto-forms.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxcog.comparative.classes import kind_of
from jaxcog.data.phones import BOUNDARIES
from jaxcog.data.phonology import manner, place, segments

# The first two sounds are none at all: there is a gap in the morpheme, or the morpheme is absent.
NOTHING, ABSENT, FIRST_PHONE = range(3)

STRENGTHS = {"stop": 4, "affricate": 3, "fricative": 2, "nasal": 2, "liquid": 1.5, "glide": 1}
GLOTTAL_STRENGTH = 0.5
# Costs, in nats.
FEATURE_COST = 1.2
STRENGTHENING_COST = 1.5  # for each step
ANOTHER_KIND_COST = 5.0  # between vowels, consonants and tones
TO_GLOTTAL_COST = 3.0  # from any obstruent
VOWEL_LOSS_COST = 4.0
# Chances.
INSERTION = 0.03
GLOTTAL_LOSS = 0.4
MORPHEME_LOSS, MORPHEME_GAIN = 0.06, 0.15

Changes = Float[np.ndarray, "*language sound reflex"]


def normalised(weights: Float[np.ndarray, "... outcome"]) -> Float[np.ndarray, "... outcome"]:
    return weights / weights.sum(-1, keepdims=True)


def expected_changes(
    phones: Sequence[str], shares: Float[np.ndarray, "phone"], rate: float
) -> Changes:
    """Return the chance of each reflex, where a sound changes at about that `rate`.

    `phones` begins with two stand-ins for NOTHING and ABSENT. `shares` says how common each is.
    """
    odds = np.exp(-_costs(phones)) * (1 - np.eye(len(phones)))
    odds[:, ABSENT] = 0
    changes = rate * odds / odds.sum(1, keepdims=True).clip(0.5)
    changes[NOTHING], changes[ABSENT] = INSERTION * shares, MORPHEME_GAIN * shares
    changes[NOTHING, ABSENT] = changes[FIRST_PHONE:, ABSENT] = MORPHEME_LOSS
    changes += 1e-6
    return changes + np.diag(1 - changes.sum(1))


def with_glottal_loss(changes: Changes, phones: Sequence[str]) -> Changes:
    """Expect h and ʔ to be lost often, so that a few daughters are enough to show one."""
    is_glottal = np.array([[place(phone) == "glottal"] for phone in phones])
    lost = np.eye(len(phones))[NOTHING]
    return changes + is_glottal * GLOTTAL_LOSS * (lost - changes)


def regular(changes: Changes, counts: Changes, expected: Changes, weight: float) -> Changes:
    """Keep the gain and loss of morphemes, and insertions, from depending on the sound.

    A sound that some daughters have in the same words is then inherited, and not inserted in each.
    The rate of insertion is expected with the `weight` of so many words.
    """
    changes, sounds = changes.copy(), counts[..., FIRST_PHONE:, :]
    lost = (sounds[..., ABSENT].sum(-1) + 1) / (sounds.sum((-1, -2)) + 1 / MORPHEME_LOSS)
    changes[..., ABSENT] = 0
    changes = normalised(changes + 1e-12) * (1 - lost[..., None, None])
    changes[..., ABSENT] = lost[..., None]
    for none in (NOTHING, ABSENT):
        own, usual = counts[..., none, :], expected[none]
        gained = own[..., FIRST_PHONE:].sum(-1) + weight * usual[FIRST_PHONE:].sum()
        rate = (gained / (own.sum(-1) + weight))[..., None]
        changes[..., none, :FIRST_PHONE] = normalised(usual[:FIRST_PHONE]) * (1 - rate)
        changes[..., none, FIRST_PHONE:] = normalised(usual[FIRST_PHONE:]) * rate
    return changes


def _costs(phones: Sequence[str]) -> Float[np.ndarray, "sound reflex"]:
    features = np.array([_features(phone) for phone in phones])
    kinds = np.array(["+" if phone in BOUNDARIES else kind_of(phone) for phone in phones])
    strengths = np.array([_strength(phone) for phone in phones])
    costs = 1 + FEATURE_COST * np.array([abs(features - own).sum(1) / 2 for own in features])
    costs += STRENGTHENING_COST * np.maximum(strengths - strengths[:, None], 0)
    is_obstruent = np.array([[manner(p) in ("stop", "affricate", "fricative")] for p in phones])
    weakens = is_obstruent & (strengths == GLOTTAL_STRENGTH)
    costs = np.where(weakens, np.minimum(costs, TO_GLOTTAL_COST), costs)
    costs += ANOTHER_KIND_COST * (kinds != kinds[:, None])
    costs[:, NOTHING] = np.where(kinds == "V", VOWEL_LOSS_COST, 1.5 + 0.4 * strengths)
    return costs


def _features(phone: str) -> Float[np.ndarray, "feature"]:
    """A diphthong has the mean of its halves' features, and a tone has none."""
    found = [list(segment.values()) for segment in segments(phone)]
    return np.mean(found, 0) if found else np.zeros(len(segments("a")[0]))


def _strength(phone: str) -> float:
    return GLOTTAL_STRENGTH if place(phone) == "glottal" else STRENGTHS.get(manner(phone) or "", 0)
