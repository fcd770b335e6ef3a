"""Learn which phones of each two languages go together, and which are lost."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.alignment import search
from jaxcog.data.corpus import Word
from jaxcog.data.phones import BOUNDARIES
from jaxcog.data.sound_classes import likenesses

GAP_SCORE = -1.2  # in nats, as the scores of matches are
LEAST = 0.15  # However regular the data, one consonant for another beats a loss and an insertion.
MOST_RANKS, MOST_COUNTS = 64, 30_000_000  # A language's rarer phones share the last rank.
# The weights, in aligned phones, of what is expected of the family, of two of its languages, and of
# a phone's being kept.
FAMILY_PRIOR, PAIR_PRIOR, KEPT_PRIOR = 200.0, 150.0, 3.0
DISCOUNT = 0.8  # of each count, so that one pair of words is no evidence for itself


class Aligner:
    """`Aligner` has the `scores` for some `words`, which at first follow LingPy's sound classes."""

    def __init__(self, words: Sequence[Word], at_an_edge: float) -> None:
        counts: dict[str, Counter] = defaultdict(Counter)
        for language, phones in words:
            counts[language].update(map(_plain, phones))
        size = len(counts) + 1  # The last language is any other, of which nothing is learnt.
        self._last = min(MOST_RANKS, int((2 * MOST_COUNTS) ** 0.5 / size)) - 1
        self._languages = {name: number for number, name in enumerate(counts)}
        self._ranks = {
            name: {phone: rank for rank, (phone, _) in enumerate(own.most_common(self._last))}
            for name, own in counts.items()
        }
        self.phones: dict[str, int] = {}
        directions = np.zeros((size, size), np.int32)
        self._ends = np.triu_indices(size)
        directions[self._ends] = directions.T[self._ends] = np.arange(len(self._ends[0]))
        self.scores = search.Scores(
            np.zeros((0, 0), np.float32),
            np.zeros((0, 0), np.float32),
            np.ones(len(self._ends[0]), np.float32),
            np.zeros((len(self._ends[0]), self._last + 1, self._last + 1), np.float32),
            *(directions, np.full((size, size, self._last + 1), GAP_SCORE, np.float32), at_an_edge),
        )
        self.words = own = self.numbered(words)

        is_phone = np.arange(own.phones.shape[1]) < own.lengths[:, None]
        self._shares = np.zeros((size, self._last + 1), np.float32)
        np.add.at(self._shares, (own.languages.repeat(own.lengths), own.ranks[is_phone]), 1)
        self._shares[:, : own.ranks.max(initial=0) + 1] += 1
        self._shares = (self._shares / self._shares.sum(1, keepdims=True)).clip(1e-9)
        self._usual = np.bincount(own.phones[is_phone], minlength=len(self.phones)) + 0.5
        self._usual /= self._usual.sum()
        self._odds = self.scores.family / (self._usual @ self.scores.family @ self._usual)
        self.scores = self.scores._replace(family=self._odds.astype(np.float32))

    def numbered(self, words: Sequence[Word]) -> search.Words:
        """Return any words as arrays. A new phone is scored by its sound class."""
        lengths = np.array([len(phones) for _, phones in words], np.int32)
        plain = [(language, _plain(phone)) for language, phones in words for phone in phones]
        self._add(phone for _, phone in plain)
        phones, ranks = np.zeros((2, len(words), lengths.max(initial=1)), np.int32)
        is_phone = np.arange(phones.shape[1]) < lengths[:, None]
        phones[is_phone] = [self.phones[phone] for _, phone in plain]
        ranks[is_phone] = [self._ranks.get(n, {}).get(phone, self._last) for n, phone in plain]
        languages = [self._languages.get(language, len(self._languages)) for language, _ in words]
        return search.Words(phones, ranks, lengths, np.array(languages, np.int32))

    def _add(self, phones: Iterable[str]) -> None:
        known = len(self.phones)
        for phone in phones:
            self.phones.setdefault(phone, len(self.phones))
        if len(self.phones) > known:
            odds = np.exp(likenesses([*self.phones]))
            is_boundary = np.isin([*self.phones], BOUNDARIES)
            odds[is_boundary[:, None] != is_boundary] = 1e-30
            odds[np.ix_(is_boundary, is_boundary)] = np.e
            least = LEAST * odds.clip(max=1)
            odds[:known, :known] = self.scores.family
            self.scores = self.scores._replace(least=least, family=odds)

    def align(
        self, pairs: Int[np.ndarray, "pair 2"]
    ) -> tuple[Int[np.ndarray, "pair place"], Float[np.ndarray, "pair place"]]:
        """Align pairs of the `words`, as `search.align_pairs` says."""
        columns = np.indices(self.words.phones.shape, np.int32)[1]
        return search.align_pairs(self.scores, self.words, pairs, columns)

    def learn(
        self,
        pairs: Int[np.ndarray, "pair 2"],
        partners: Int[np.ndarray, "pair place"],
        chances: Float[np.ndarray, "pair"],
    ) -> None:
        """Count the aligned phones of pairs of the `words`, each by its chance of being cognate."""
        words, scores = self.words, self.scores
        rows, at = np.nonzero(partners >= 0)
        sides = (pairs[rows, 0], partners[rows, at]), (pairs[rows, 1], at)
        # A word has many cognates, and is still one witness.
        cognates = np.bincount(pairs.ravel(), chances.repeat(2), len(words.lengths))
        weights = chances / cognates[pairs].mean(1).clip(1)
        family = _counts(self._odds.shape, [words.phones[side] for side in sides], weights[rows])
        family = (family + family.T) / 2
        odds = (family - DISCOUNT / 2).clip(0) / np.outer(self._usual, self._usual)
        odds = (odds + FAMILY_PRIOR * self._odds) / (family.sum() + FAMILY_PRIOR)

        (a, b), ranks = words.languages[pairs[rows]].T, [words.ranks[side] for side in sides]
        places = scores.directions[a, b], *np.where(a > b, ranks[::-1], ranks)
        counted = (_counts(scores.counted.shape, places, chances[rows]) - DISCOUNT).clip(0)
        totals = counted.sum((1, 2)) + PAIR_PRIOR
        counted /= totals[:, None, None] * self._shares[self._ends[0], :, None]
        counted /= self._shares[self._ends[1], None]

        kept = sum(
            _counts(scores.gaps.shape, own, chances[rows])
            for own in ((a, b, ranks[0]), (b, a, ranks[1]))
        )
        seen = np.zeros_like(scores.gaps)
        for one, other in (pairs.T, pairs.T[::-1]):
            rows, at = np.nonzero(np.arange(partners.shape[1]) < words.lengths[one, None])
            own = (
                words.languages[one][rows],
                words.languages[other][rows],
                words.ranks[one[rows], at],
            )
            seen += _counts(seen.shape, own, chances[rows])
        lost = (seen - kept - DISCOUNT).clip(0) / (seen + KEPT_PRIOR)
        self.scores = scores._replace(
            family=odds.astype(np.float32),
            expected=PAIR_PRIOR / totals,
            counted=counted,
            gaps=GAP_SCORE * (1 - lost),
        )


def _counts(
    shape: tuple[int, ...], places: Sequence[np.ndarray], weights: np.ndarray
) -> np.ndarray:
    flat = np.bincount(np.ravel_multi_index(tuple(places), shape), weights, np.prod(shape))
    return flat.reshape(shape).astype(np.float32)


def _plain(phone: str) -> str:
    return phone.lstrip("ˈˌ")
