"""Build the phrase table: every pair of phone strings that is consistent with an alignment."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from numba import int64
from numba.typed import Dict

from jaxcog.compiled import compiled
from jaxcog.smt.alignment import Links
from jaxcog.smt.words import Words

LONGEST = 5
OPTIONS = 20  # translations kept for a source phrase
FEATURES = 7
# From a source phrase to its translations, each with its features. This is how a table is stored.
ByPhrase = dict[str, list[tuple[str, list[float]]]]


class PhraseTable(NamedTuple):
    """A row for each pair of phrases.

    Its features are its log-probabilities forward and backward, its lexical ones both ways, its
    rarity, a count of 1 for the phrase, and its count of phones.
    """

    sources: Words
    targets: Words
    features: Float[np.ndarray, "pair feature"]

    @classmethod
    def of(cls, table: ByPhrase) -> "PhraseTable":
        sources = [source for source, options in table.items() for _ in options]
        targets = [target for options in table.values() for target, _ in options]
        features = np.array([row for options in table.values() for _, row in options], float)
        return cls(Words.of(sources), Words.of(targets), features.reshape(-1, FEATURES))

    def by_phrase(self) -> ByPhrase:
        table: ByPhrase = {}
        for source, target, row in zip(
            self.sources.texts(), self.targets.texts(), self.features.tolist()
        ):
            table.setdefault(source, []).append((target, row))
        return table


def phrase_table(sources: Words, targets: Words, links: Links) -> PhraseTable:
    found = spans(sources.offsets, targets.offsets, links)
    ahead = _lexical_scores(sources, targets, links)
    behind = _lexical_scores(targets, sources, links[:, ::-1])
    source, source_lexical = _phrases(sources.letters, found[:, 0], found[:, 1], behind)
    target, target_lexical = _phrases(targets.letters, found[:, 2], found[:, 3], ahead)
    _, first, pair, counts = np.unique(source * 2**32 + target, True, True, True)
    # A pair gets the lexical scores of its best alignment.
    lexical = np.full((2, len(first)), -np.inf)
    np.maximum.at(lexical[0], pair, target_lexical)
    is_best = target_lexical == lexical[0, pair]
    np.maximum.at(lexical[1], pair[is_best], source_lexical[is_best])
    logprobs = [np.log(counts / np.bincount(side)[side[first]]) for side in (source, target)]
    lengths = found[first, 3] - found[first, 2]
    features = np.column_stack([*logprobs, *lexical, 1 / counts, counts > 0, lengths]).round(3)
    order = np.lexsort((first, -features[:, 0] - features[:, 2], source[first]))
    groups = source[first[order]]
    kept = order[np.arange(len(order)) - np.searchsorted(groups, groups) < OPTIONS]
    start, end, low, high = found[first[kept]].T
    return PhraseTable(sources.between(start, end), targets.between(low, high), features[kept])


def spans(
    source_offsets: Int[np.ndarray, "pair+1"],
    target_offsets: Int[np.ndarray, "pair+1"],
    links: Links,
) -> Int[np.ndarray, "span 4"]:
    """Return source and target starts and ends that have a link inside, and none that leaves."""
    reaches = []
    for size, own, other in zip((source_offsets[-1], target_offsets[-1]), links.T, links.T[::-1]):
        reaches += [np.full(size, 2**62), np.zeros(size, np.int64)]
        np.minimum.at(reaches[-2], own, other)
        np.maximum.at(reaches[-1], own, other + 1)
    given = source_offsets, target_offsets, *reaches
    found = np.empty((_spans(*given, np.empty((0, 4), np.int64)), 4), np.int64)
    _spans(*given, found)
    return found


@compiled
def _spans(
    source_offsets: Int[np.ndarray, "pair+1"],
    target_offsets: Int[np.ndarray, "pair+1"],
    lows: Int[np.ndarray, "source"],
    highs: Int[np.ndarray, "source"],
    starts: Int[np.ndarray, "target"],
    ends: Int[np.ndarray, "target"],
    found: Int[np.ndarray, "span 4"],
) -> int:
    """Count the spans, and write those that there is room for.

    A source phone's links lie from its `low` to its `high`, and a target phone's from its `start`
    to its `end`. The second is 0 for a phone with none.
    """
    count = 0
    for pair in range(len(source_offsets) - 1):
        for start in range(source_offsets[pair], source_offsets[pair + 1]):
            low, high = 2**62, 0
            for end in range(start + 1, min(start + LONGEST, source_offsets[pair + 1]) + 1):
                low, high = min(low, lows[end - 1]), max(high, highs[end - 1])
                is_closed = high > 0
                for j in range(low, high):
                    is_closed &= starts[j] >= start and ends[j] <= end
                if not is_closed:
                    continue
                # Unaligned phones at either edge may come along.
                lowest, highest = low, high
                while lowest > target_offsets[pair] and not ends[lowest - 1]:
                    lowest -= 1
                while highest < target_offsets[pair + 1] and not ends[highest]:
                    highest += 1
                for first in range(low, lowest - 1, -1):
                    for last in range(high, min(highest, first + LONGEST) + 1):
                        if count < len(found):
                            row = found[count]
                            row[0], row[1], row[2], row[3] = start, end, first, last
                        count += 1
    return count


def _lexical_scores(sources: Words, targets: Words, links: Links) -> Float[np.ndarray, "place"]:
    """Return the log of each target phone's mean probability, given the phones it is linked to."""
    unlinked = np.flatnonzero(np.bincount(links[:, 1], minlength=len(targets.letters)) == 0)
    places = np.append(links[:, 1], unlinked)
    given = np.append(sources.letters[links[:, 0]], np.zeros_like(unlinked))
    chances = _times_seen(given * 2**32 + targets.letters[places]) / _times_seen(given)
    return np.log(np.bincount(places, chances) / np.bincount(places))


def _times_seen(keys: Int[np.ndarray, "item"]) -> Int[np.ndarray, "item"]:
    _, which, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return counts[which]


@compiled
def _phrases(
    letters: Int[np.ndarray, "place"],
    starts: Int[np.ndarray, "span"],
    ends: Int[np.ndarray, "span"],
    scores: Float[np.ndarray, "place"],
) -> tuple[Int[np.ndarray, "span"], Float[np.ndarray, "span"]]:
    """Return a number for each span that equal phrases share, and the sum of its scores."""
    numbers, sums = np.zeros(len(starts), np.int64), np.zeros(len(starts))
    trie = Dict.empty(int64, int64)
    for span in range(len(starts)):
        for place in range(starts[span], ends[span]):
            branch = numbers[span] * 2**32 + letters[place]
            if branch not in trie:
                trie[branch] = len(trie) + 1
            numbers[span] = trie[branch]
            sums[span] += scores[place]
    return numbers, sums
