"""Put a word into the columns of some others, by Needleman and Wunsch's algorithm."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxcog.compiled import compiled

MOST_OTHERS = 64  # words of a set that another is aligned with
Columns = Int[np.ndarray, "word place"]  # the column of each phone


class Words(NamedTuple):
    phones: Int[np.ndarray, "word place"]
    ranks: Int[np.ndarray, "word place"]  # of each phone, among its own language's
    lengths: Int[np.ndarray, "word"]
    languages: Int[np.ndarray, "word"]


class Scores(NamedTuple):
    """Two phones' odds of being cognate are `least + family * expected + counted`."""

    least: Float[np.ndarray, "phone phone"]
    family: Float[np.ndarray, "phone phone"]
    expected: Float[np.ndarray, "direction"]
    counted: Float[np.ndarray, "direction rank rank"]  # the lower language's rank comes first
    directions: Int[np.ndarray, "language language"]
    gaps: Float[np.ndarray, "language other rank"]  # the score of a phone that the other lacks
    at_an_edge: float  # where affixes are, a gap has this share of its score


@compiled
def _score(scores: Scores, words: Words, a: int, i: int, b: int, j: int) -> float:
    """Return the log odds of one word's phone and another's."""
    if words.languages[a] > words.languages[b]:
        a, i, b, j = b, j, a, i
    direction = scores.directions[words.languages[a], words.languages[b]]
    phones = words.phones[a, i], words.phones[b, j]
    odds = scores.least[phones] + scores.family[phones] * scores.expected[direction]
    return np.log(odds + scores.counted[direction, words.ranks[a, i], words.ranks[b, j]])


@compiled
def _places(
    scores: Scores, words: Words, word: int, others: np.ndarray, columns: Columns, width: int
) -> Int[np.ndarray, "phone"]:
    """Return 2i + 1 for a phone that goes in column i, and 2i for one in a new column before it.

    That is the best sum of the word's scores with each of the `others`.
    """
    length, own, edge = words.lengths[word], words.languages[word], scores.at_an_edge
    match, insert = np.zeros((width + 1, length + 1)), np.zeros((width + 1, length + 1))
    skip = np.zeros(width + 1)
    for other in others:
        i, count, theirs = 0, words.lengths[other], words.languages[other]
        for column in range(width + 1):
            has_phone, share = (
                i < count and columns[other, i] == column,
                1 if 0 < i < count else edge,
            )
            for j in range(length):
                gap = share * scores.gaps[own, theirs, words.ranks[word, j]]
                insert[column, j] += gap
                match[column, j] += _score(scores, words, other, i, word, j) if has_phone else gap
            if has_phone:
                skip[column] += scores.gaps[theirs, own, words.ranks[other, i]]
                i += 1
    best, steps = np.zeros((width + 1, length + 1)), np.zeros((width + 1, length + 1), np.int8)
    for i in range(width + 1):
        for j in range(i == 0, length + 1):
            matched = best[i - 1, j - 1] + match[i - 1, j - 1] if i and j else -np.inf
            skipped = (
                best[i - 1, j] + skip[i - 1] * (1 if 0 < j < length else edge) if i else -np.inf
            )
            inserted = best[i, j - 1] + insert[i, j - 1] if j else -np.inf
            best[i, j] = max(matched, skipped, inserted)
            # Of two equal ways, the one with its gaps later is taken.
            least = best[i, j] - 1e-6
            steps[i, j] = 1 if skipped >= least else 2 if inserted >= least else 3
    places, i, j = np.zeros(length, np.int32), width, length
    while j:
        step = steps[i, j]
        i, j = i - (step & 1), j - (step >> 1)
        if step > 1:
            places[j] = 2 * i + (step & 1)
    return places


@compiled
def align_pairs(
    scores: Scores, words: Words, pairs: Int[np.ndarray, "pair 2"], columns: Columns
) -> tuple[Int[np.ndarray, "pair place"], Float[np.ndarray, "pair place"]]:
    """Return the first word's place, or -1, for each of the second's phones, and their score."""
    partners = np.full((len(pairs), columns.shape[1]), -1, np.int16)
    found = np.zeros(partners.shape, np.float32)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        places = _places(scores, words, b, pairs[pair, :1], columns, words.lengths[a])
        for j in range(len(places)):
            if places[j] % 2:
                partners[pair, j] = places[j] // 2
                found[pair, j] = _score(scores, words, a, places[j] // 2, b, j)
    return partners, found


@compiled
def align_sets(
    scores: Scores,
    words: Words,
    ends: Int[np.ndarray, "set"],
    columns: Columns,
    is_fixed: Bool[np.ndarray, "word"],
    is_placed: Bool[np.ndarray, "word"],
) -> None:
    """Take each word that is not fixed out of its set's columns, and put it in anew."""
    start = 0
    for end in ends:
        for word in range(start, end):
            if is_fixed[word]:
                continue
            others = np.array([o for o in range(start, end) if is_placed[o] and o != word])
            width = _close_up(words, others, columns)
            some = others[:: 1 + len(others) // MOST_OTHERS]
            places = _places(scores, words, word, some, columns, width)
            room = len(places) + 1  # for new columns, before each old one
            for other in others:
                for i in range(words.lengths[other]):
                    columns[other, i] = columns[other, i] * room + room - 1
            for j in range(len(places)):
                columns[word, j] = places[j] // 2 * room + (room - 1 if places[j] % 2 else j)
            is_placed[word] = True
        _close_up(words, np.arange(start, end), columns)
        start = end


@compiled
def _close_up(words: Words, members: Int[np.ndarray, "member"], columns: Columns) -> int:
    """Number the columns that some words use from 0, and count them."""
    last = 0
    for word in members:
        last = max(last, columns[word, max(0, words.lengths[word] - 1)])
    used = np.zeros(last + 1, np.int64)
    for word in members:
        for i in range(words.lengths[word]):
            used[columns[word, i]] = 1
    counts = np.cumsum(used)
    for word in members:
        for i in range(words.lengths[word]):
            columns[word, i] = counts[columns[word, i]] - 1
    return counts[-1]


@compiled
def partners_in(
    words: Words, pairs: Int[np.ndarray, "pair 2"], columns: Columns
) -> Int[np.ndarray, "pair place"]:
    """Return what `align_pairs` does, for pairs that have their columns."""
    partners = np.full((len(pairs), columns.shape[1]), -1, np.int16)
    for pair in range(len(pairs)):
        a, b = pairs[pair, 0], pairs[pair, 1]
        for j in range(words.lengths[b]):
            for i in range(words.lengths[a]):
                if columns[a, i] == columns[b, j]:
                    partners[pair, j] = i
    return partners
