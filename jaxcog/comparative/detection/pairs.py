"""Give each pair of a concept's words its chance of being cognate.

The aligner learns the list's correspondences from the likely pairs, and logistic regression judges
the alignments, in turns. `benchmarks/detection.py --fit` made the weights. Decoys, or pairs of
unlike meaning, show how alike this list's words are by chance, and so set the threshold.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Form
from jaxcog.data.phones import is_vowel, sounds_of
from jaxcog.data.sound_classes import likenesses

ROUNDS = 4
FEWEST_PAIRS, MOST_DECOYS = 50, 20_000
LONGEST = 16  # phones of a word that count
AT_AN_EDGE = 0.6
# For the first round, which has only the sound classes, and for the later ones.
WEIGHTS = np.array([
    [
        *(-1.44, 0.62, 1.34, 0.38, 0.47, -0.37, 2.97, -0.67),
        *(0.22, -0.47, -0.41, -1.07, -1.78, 0.0, 0.0),
    ],
    [
        *(-1.73, 0.44, 0.66, 0.03, -0.24, 0.09, 2.64, -0.59),
        *(0.14, -0.59, -0.61, -0.32, -0.77, 0.55, 0.2),
    ],
])  # fmt: skip


def concepts_of(
    forms: Sequence[Form], loans: Collection[str] = ()
) -> list[Int[np.ndarray, "form"]]:
    """Return the indices of the forms of each concept that has several."""
    concepts = defaultdict(list)
    for index, form in enumerate(forms):
        if form.set not in loans:
            concepts[form.gloss or form.set, form.part].append(index)
    return [np.array(own) for own in concepts.values() if len(own) > 1]


def pairs_in(concepts: Sequence[Int[np.ndarray, "form"]]) -> Int[np.ndarray, "pair 2"]:
    return np.concatenate([own[np.transpose(np.triu_indices(len(own), 1))] for own in concepts])


def cognate_chances(
    forms: Sequence[Form],
    concepts: Sequence[Int[np.ndarray, "form"]],
    known: Float[np.ndarray, "pair"] | float = np.nan,
) -> Float[np.ndarray, "pair"]:
    """Return the chance of each of `pairs_in(concepts)`. It is NaN where it is not `known`."""
    if not concepts:
        return np.zeros(0)
    pairs = Pairs(forms, concepts)
    for turn in range(ROUNDS):
        real, chance = np.split(pairs.features() @ WEIGHTS[min(turn, 1)], [len(pairs.real)])
        found = 1 / (1 + np.exp(-(real - _threshold(real, chance)).clip(-30, 30)))
        pairs.chances = np.where(np.isnan(known), found, known)
    return pairs.chances


class Pairs:
    """`Pairs` has the `real` pairs of some concepts' words, and after those their decoys."""

    def __init__(self, forms: Sequence[Form], concepts: Sequence[Int[np.ndarray, "form"]]) -> None:
        from jaxcog.comparative.alignment.aligner import Aligner

        self.real, self.chances = pairs_in(concepts), np.zeros(0)
        self._pairs = np.concatenate([self.real, _decoys(forms, concepts, _thinned(self.real))])
        self._aligner = Aligner(
            [(f.language, sounds_of(f.phones)[:LONGEST]) for f in forms], AT_AN_EDGE
        )
        self._partners = np.zeros((0, 0), np.int16)
        sizes = [len(own) * (len(own) - 1) // 2 for own in concepts]
        self._concepts = np.arange(len(concepts)).repeat(sizes)

    def features(self) -> Float[np.ndarray, "pair feature"]:
        """Learn from the likely cognates, align every pair again, and describe its alignment."""
        aligner, (first, second) = self._aligner, self._pairs.T
        if len(likely := np.flatnonzero(self.chances > 0.2)):
            aligner.learn(self.real[likely], self._partners[likely], self.chances[likely])
        partners, scores = aligner.align(self._pairs)
        self._partners = partners
        words, phones, is_match = aligner.words, [*aligner.phones] or ["a"], partners >= 0
        ours, theirs = words.phones[second], words.phones[first[:, None], partners]
        is_consonant = np.array([p[0].isalpha() and not is_vowel(p) for p in phones])[ours]
        alike = (likenesses(phones)[ours, theirs] * is_match).sum(1)
        total, matched = scores.sum(1), is_match.sum(1)
        spans = sum(
            np.where(is_match, own, -1).max(1) - np.where(is_match, own, LONGEST).min(1) + 1
            for own in (partners, np.arange(partners.shape[1]))
        )
        shorter, longer = np.sort(words.lengths[self._pairs].clip(1), 1).T
        languages = words.languages[self._pairs].T
        per_phone = (
            total,
            (scores * is_consonant).sum(1),
            alike,
            matched,
            (spans - 2 * matched).clip(0),
        )
        found = [
            *(1 + 0 * total, total / 5, total / longer, *(own / shorter for own in per_phone)),
            *(partners[:, 0] == 0, (is_consonant & (scores < 0)).sum(1)),
            *(np.log(shorter), np.log(longer), np.equal(*languages)),
            self._rate(aligner.scores.directions[*languages][: len(self.real)]),
            self._rate(self._concepts),
        ]
        return np.stack(found, 1, dtype=np.float32)

    def _rate(self, groups: Int[np.ndarray, "real"]) -> Float[np.ndarray, "pair"]:
        """Return the logit of the other cognates' share in each pair's group and its decoy's."""
        if not len(before := self.chances):
            return np.zeros(len(self._pairs))
        others = np.bincount(groups, before)[groups] - before
        mean = (others + 2 * before.mean()) / (np.bincount(groups)[groups] + 1)
        logits = np.log((mean + 0.02) / (1.02 - mean))
        return np.concatenate([logits, _thinned(logits)])


def _thinned(by_pair: np.ndarray) -> np.ndarray:
    """Return the rows of the pairs that get a decoy."""
    return by_pair[:: 1 + len(by_pair) // MOST_DECOYS]


def _decoys(
    forms: Sequence[Form], concepts: Sequence[np.ndarray], pairs: Int[np.ndarray, "pair 2"]
) -> Int[np.ndarray, "pair 2"]:
    """Return each pair with its second word swapped for one of another concept."""
    after, words = np.arange(len(forms)), defaultdict(list)
    for index in np.concatenate(concepts).tolist():
        words[forms[index].language].append(index)
    for own in words.values():
        after[own] = np.roll(own, len(own) // 2)
    return np.column_stack([pairs[:, 0], after[pairs[:, 1]]])


def _threshold(real: Float[np.ndarray, "pair"], chance: Float[np.ndarray, "decoy"]) -> float:
    """Return the logit, from 0 up, above which most true pairs are found for fewest false ones.

    Half of the unrelated pairs lie below the decoys' median, and few cognates do (Storey 2002).
    """
    if len(real) < FEWEST_PAIRS:
        return 0.0
    unrelated, tried = min(1, 2 * np.mean(real <= np.median(chance))), np.arange(0, 20, 0.25)
    found, false = (1 - np.searchsorted(np.sort(own), tried) / len(own) for own in (real, chance))
    return float(tried[np.argmax(found - 2 * unrelated * false)])
