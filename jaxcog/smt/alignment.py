"""Align phones by EM in both directions, joined by grow-diag-final-and (Koehn et al. 2003)."""

import math

import numpy as np
from jaxtyping import Bool, Float, Int
from numba import int64
from numba.typed import Dict

from jaxcog.compiled import compiled
from jaxcog.smt.words import Words

Links = Int[np.ndarray, "link 2"]  # a source place and a target place, in rising order
Origins = Int[np.ndarray, "place"]  # each phone's place on the other side, or NULL

NULL = -1
ITERATIONS = 6
# As in fast_align (Dyer et al. 2013): how much the diagonal is preferred, and the share of NULL.
TENSION, NULL_SHARE = 6.0, 0.08
_NEIGHBOURS = np.array([(-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1)])


def align(sources: Words, targets: Words) -> Links:
    forward, backward = align_one_way(sources, targets), align_one_way(targets, sources)
    return grow_diag_final_and(sources.offsets, targets.offsets, forward, backward)


def align_one_way(sources: Words, targets: Words) -> Origins:
    """Return each target phone's likeliest source phone, by IBM Model 2 with a diagonal prior.

    A cell is one target phone with one candidate: NULL, and then each phone of its source.
    """
    lengths = np.diff(targets.offsets)
    firsts = np.append(0, np.repeat(np.diff(sources.offsets) + 1, lengths).cumsum())
    prior, entry, entries = np.empty(firsts[-1]), *np.empty((2, firsts[-1]), np.int64)
    given, phone = np.divmod(entries[: _cells(sources, targets, prior, entry, entries)], 2**32)
    row = np.unique(given, return_inverse=True)[1]
    # Cognates keep many of their phones, which is a better first guess than uniform.
    table, best = np.where(given == phone, 3.0, 1.0), np.empty(len(targets.letters), np.int64)
    for _ in range(ITERATIONS + 1):
        _expect(firsts, prior, entry, table, counts := np.zeros_like(table), best)
        table = (counts + 1e-12) / np.bincount(row, counts + 1e-12)[row]
    return np.where(best > 0, np.repeat(sources.offsets[:-1], lengths) + best - 1, NULL)


@compiled
def _cells(
    sources: Words,
    targets: Words,
    prior: Float[np.ndarray, "cell"],
    entry: Int[np.ndarray, "cell"],
    entries: Int[np.ndarray, "cell"],
) -> int:
    """Write each cell's prior, and its entry among the distinct pairs of phones. Count those."""
    numbers = Dict.empty(int64, int64)
    cell = count = 0
    for pair in range(len(sources.offsets) - 1):
        start, first = sources.offsets[pair], targets.offsets[pair]
        height, width = sources.offsets[pair + 1] - start, targets.offsets[pair + 1] - first
        for j in range(width):
            total = 0.0
            for i in range(height):
                offset = (i + 0.5) / height - (j + 0.5) / width
                prior[cell + 1 + i] = math.exp(-TENSION * abs(offset))
                total += prior[cell + 1 + i]
            for i in range(NULL, height):
                prior[cell] = NULL_SHARE if i == NULL else (1 - NULL_SHARE) * prior[cell] / total
                given = 0 if i == NULL else sources.letters[start + i]
                key = given * 2**32 + targets.letters[first + j]
                if key not in numbers:
                    entries[count], numbers[key] = key, count
                    count += 1
                entry[cell] = numbers[key]
                cell += 1
    return count


@compiled
def _expect(
    firsts: Int[np.ndarray, "place+1"],
    prior: Float[np.ndarray, "cell"],
    entry: Int[np.ndarray, "cell"],
    table: Float[np.ndarray, "entry"],
    counts: Float[np.ndarray, "entry"],
    best: Int[np.ndarray, "place"],
) -> None:
    """Add up the entries' expected counts, and write each phone's likeliest candidate."""
    for place in range(len(best)):
        total, most = 0.0, -1.0
        for cell in range(firsts[place], firsts[place + 1]):
            joint = prior[cell] * table[entry[cell]]
            total += joint
            if joint > most:
                most, best[place] = joint, cell - firsts[place]
        for cell in range(firsts[place], firsts[place + 1]):
            counts[entry[cell]] += prior[cell] * table[entry[cell]] / total


def is_agreed(forward: Origins, backward: Origins) -> Bool[np.ndarray, "target"]:
    """Tell which targets both alignments link to the same source."""
    return (forward != NULL) & (backward[forward] == np.arange(len(forward)))


def grow_diag_final_and(
    source_offsets: Int[np.ndarray, "pair+1"],
    target_offsets: Int[np.ndarray, "pair+1"],
    forward: Origins,
    backward: Origins,
) -> Links:
    """Join two one-way alignments. `forward` has the origins of the targets."""
    agreed = np.flatnonzero(is_agreed(forward, backward))
    # Each link is one of the two alignments', and is marked at the place whose origin it gives.
    of_target, of_source = np.zeros(len(forward), bool), np.zeros(len(backward), bool)
    of_target[agreed] = True
    has_target, has_source = of_source.copy(), of_target.copy()
    has_target[forward[agreed]] = True
    found = of_target, of_source, has_target, has_source
    _grow(source_offsets, target_offsets, forward, backward, *found)
    sources = np.append(forward[of_target], np.flatnonzero(of_source))
    targets = np.append(np.flatnonzero(of_target), backward[of_source])
    return np.column_stack([sources, targets])[np.lexsort((targets, sources))]


@compiled
def _grow(
    source_offsets: Int[np.ndarray, "pair+1"],
    target_offsets: Int[np.ndarray, "pair+1"],
    forward: Origins,
    backward: Origins,
    of_target: Bool[np.ndarray, "target"],
    of_source: Bool[np.ndarray, "source"],
    has_target: Bool[np.ndarray, "source"],
    has_source: Bool[np.ndarray, "target"],
) -> None:
    def add(i: int, j: int) -> None:
        has_target[i] = has_source[j] = True
        if forward[j] == i:
            of_target[j] = True
        else:
            of_source[i] = True

    for pair in range(len(source_offsets) - 1):
        start, end = source_offsets[pair], source_offsets[pair + 1]
        first, last = target_offsets[pair], target_offsets[pair + 1]
        has_grown = True
        while has_grown:
            has_grown, links = False, []
            for i in range(start, end):
                for j in range(first, last):
                    if (of_target[j] and forward[j] == i) or (of_source[i] and backward[i] == j):
                        links.append((i, j))
            for link in links:
                for way in range(len(_NEIGHBOURS)):
                    i, j = link[0] + _NEIGHBOURS[way, 0], link[1] + _NEIGHBOURS[way, 1]
                    is_inside = start <= i < end and first <= j < last
                    is_offered = is_inside and (forward[j] == i) != (backward[i] == j)
                    if is_offered and not (has_target[i] and has_source[j]):
                        add(i, j)
                        has_grown = True
        for is_forward in (True, False):
            for i in range(start, end):
                for j in range(first, last):
                    is_offered = forward[j] == i if is_forward else backward[i] == j
                    if is_offered and not (has_target[i] or has_source[j]):
                        add(i, j)
