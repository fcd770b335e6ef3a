"""Score pairs of words by how well they fit their two languages' sound correspondences."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Form
from jaxcog.data.pairwise import best_places
from jaxcog.data.phones import is_vowel
from jaxcog.data.sound_classes import likeness

LONGEST, PAIRS_AT_ONCE = 16, 20_000  # phones of a word that count
MOST_PHONES = 63  # of a language. Its rarer ones share one row of the counts.
# The weights, in aligned phones, of what is expected of the family and of two of its languages.
FAMILY_PRIOR, PAIR_PRIOR = 200.0, 150.0
DISCOUNT = 0.8  # of each count, so that one pair of words is no evidence for itself


class PairScores:
    """`PairScores` aligns some pairs of forms, and learns from those that are likely cognates."""

    def __init__(self, forms: Sequence[Form], pairs: Int[np.ndarray, "pair 2"]) -> None:
        words = [[p for p in form.phones if p not in ("+", "_")][:LONGEST] for form in forms]
        phones = list(dict.fromkeys(phone for word in words for phone in word))
        number = {phone: index for index, phone in enumerate(phones)}
        self.languages = np.unique([form.language for form in forms], return_inverse=True)[1]
        self.lengths = np.array(list(map(len, words)))
        self._words, self._own = np.zeros((2, len(words), LONGEST), np.int32)
        counts: dict[str, Counter] = {form.language: Counter() for form in forms}
        for form, word in zip(forms, words):
            counts[form.language].update(word)
        ranks = {
            n: {p: i for i, (p, _) in enumerate(own.most_common())} for n, own in counts.items()
        }
        for index, (form, word) in enumerate(zip(forms, words)):
            self._words[index, : len(word)] = [number[phone] for phone in word]
            self._own[index, : len(word)] = [
                min(ranks[form.language][p], MOST_PHONES) for p in word
            ]
        self._is_consonant = np.array(
            [p[0].isalpha() and not is_vowel(p) for p in phones] or [False]
        )
        self._alike = np.array(
            [[likeness(a, b) for b in phones] for a in phones] or [[0]], np.float32
        )

        is_phone = np.arange(LONGEST) < self.lengths[:, None]
        of_language = np.broadcast_to(self.languages[:, None], is_phone.shape)[is_phone]
        self._shares = np.ones((len(counts), self._own.max() + 1), np.float32)
        np.add.at(self._shares, (of_language, self._own[is_phone]), 1)
        self._shares /= self._shares.sum(1, keepdims=True)
        self._usual = np.bincount(self._words[is_phone], minlength=len(self._alike)) + 0.5
        self._usual /= self._usual.sum()

        is_turned = self.languages[pairs[:, 0]] > self.languages[pairs[:, 1]]
        self.pairs = np.where(is_turned[:, None], pairs[:, ::-1], pairs)
        ends = self.languages[self.pairs]
        _, first, self.directions = np.unique(ends @ [len(counts), 1], True, True)
        self._ends = ends[first]
        self._odds = np.exp(self._alike)
        self._odds /= self._usual @ self._odds @ self._usual
        # Two phones' odds are their family's times `_expected`, plus `_counted`.
        self._expected = np.ones(len(first), np.float32)
        self._counted = np.zeros((len(first), *[self._shares.shape[1]] * 2), np.float32)
        self._family = self._odds.astype(np.float32)
        self._places = np.zeros((len(pairs), LONGEST), np.int8)

    def align(self) -> Float[np.ndarray, "pair feature"]:
        """Align the pairs. Return the sums of scores and the counts of phones that judge them."""
        found = np.zeros((len(self.pairs), 7), np.float32)
        order = np.argsort(self.lengths[self.pairs] @ [LONGEST + 1, 1], kind="stable")
        for rows in np.array_split(order, 1 + len(order) // PAIRS_AT_ONCE) if len(order) else ():
            lengths = self.lengths[self.pairs[rows]].T
            (a, b), (own_a, own_b) = (
                [x[side, : max(1, own.max())] for side, own in zip(self.pairs[rows].T, lengths)]
                for x in (self._words, self._own)
            )
            direction = self.directions[rows, None, None]
            odds = self._family[a[..., None], b[:, None]] * self._expected[direction]
            scores = np.log(odds + self._counted[direction, own_a[..., None], own_b[:, None]])
            filled = (np.arange(a.shape[1]) < lengths[0][:, None]).astype(np.float32)
            places = best_places(scores, filled, lengths[1], at_an_edge=0.6)
            is_match = (places % 2 == 1) & (np.arange(b.shape[1]) < lengths[1][:, None])
            self._places[rows, : b.shape[1]] = np.where(is_match, places, 0)
            at = np.where(is_match, places // 2, 0)
            matched = np.take_along_axis(scores, at[:, None], 1)[:, 0] * is_match
            partners, count = np.take_along_axis(a, at, 1), is_match.sum(1)
            is_consonant = self._is_consonant[b] & is_match
            spans = [
                np.where(is_match, x, -1).max(1) - np.where(is_match, x, LONGEST).min(1) + 1
                for x in (at, np.arange(b.shape[1]))
            ]
            found[rows] = np.transpose([
                *(matched.sum(1), (matched * is_consonant).sum(1)),
                (self._alike[partners, b] * is_match).sum(1),
                *(count, (sum(spans) - 2 * count).clip(0), is_match[:, 0] & (at[:, 0] == 0)),
                (is_consonant & (matched < 0)).sum(1),
            ])  # fmt: skip
        return found

    def learn(self, chances: Float[np.ndarray, "pair"]) -> None:
        """Count the aligned phones of each pair, by its chance of being cognate."""
        likely = np.flatnonzero(chances > 0.2)
        rows, at = np.nonzero(self._places[likely])
        rows = likely[rows]
        sides = (self.pairs[rows, 0], self._places[rows, at] // 2), (self.pairs[rows, 1], at)
        family, counted = np.zeros_like(self._odds), np.zeros_like(self._counted)
        # A word has many cognates, and is still one witness.
        partners = np.bincount(self.pairs.ravel(), chances.repeat(2), len(self.lengths))
        weights = chances[rows] / partners[self.pairs[rows]].mean(1).clip(1)
        np.add.at(family, tuple(self._words[side] for side in sides), weights)
        np.add.at(counted, (self.directions[rows], *(self._own[s] for s in sides)), chances[rows])
        family = (family + family.T) / 2
        odds = (family - DISCOUNT / 2).clip(0) / np.outer(self._usual, self._usual)
        self._family = ((odds + FAMILY_PRIOR * self._odds) / (family.sum() + FAMILY_PRIOR)).astype(
            np.float32
        )
        counted = (counted - DISCOUNT).clip(0)
        totals = counted.sum((1, 2)) + PAIR_PRIOR
        shares = self._shares[self._ends[:, 0], :, None] * self._shares[self._ends[:, 1], None]
        self._counted, self._expected = (
            counted / (totals[:, None, None] * shares),
            PAIR_PRIOR / totals,
        )
