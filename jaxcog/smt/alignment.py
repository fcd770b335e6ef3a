"""Align phones by EM in both directions, joined by grow-diag-final-and (Koehn et al. 2003)."""

from collections.abc import Sequence

import numpy as np

Links = set[tuple[int, int]]  # source place, target place

ITERATIONS = 6
# As in fast_align (Dyer et al. 2013): how much the diagonal is preferred, and the share of NULL.
TENSION, NULL_SHARE = 6.0, 0.08
_NEIGHBOURS = ((-1, 0), (0, -1), (1, 0), (0, 1), (-1, -1), (-1, 1), (1, -1), (1, 1))


def align(pairs: Sequence[tuple[str, str]]) -> list[Links]:
    forward = align_one_way(pairs)
    backward = align_one_way([(target, source) for source, target in pairs])
    return [grow_diag_final_and(a, {(i, j) for j, i in b}) for a, b in zip(forward, backward)]


def align_one_way(pairs: Sequence[tuple[str, str]]) -> list[Links]:
    """Return each target phone's likeliest source phone, by IBM Model 2 with a diagonal prior."""
    sources, targets = ("".join(side) for side in zip(*pairs))
    source_lengths, target_lengths = np.array([(len(s), len(t)) for s, t in pairs]).T
    # A cell is one target phone with one candidate: a source place, or -1 for NULL.
    pair = np.repeat(np.arange(len(pairs)), target_lengths)
    place = np.arange(len(targets)) - (np.cumsum(target_lengths) - target_lengths)[pair]
    firsts = np.cumsum(source_lengths[pair] + 1) - source_lengths[pair] - 1
    phone = np.repeat(np.arange(len(targets)), source_lengths[pair] + 1)
    candidate, of_pair = np.arange(len(phone)) - firsts[phone] - 1, pair[phone]
    is_null = candidate < 0

    source_share = (candidate + 0.5) / source_lengths[of_pair]
    offset = source_share - (place[phone] + 0.5) / target_lengths[of_pair]
    prior = np.where(is_null, 0, np.exp(-TENSION * np.abs(offset)))
    of_phones = (1 - NULL_SHARE) * prior / np.bincount(phone, prior)[phone]
    prior = np.where(is_null, NULL_SHARE, of_phones)

    source_codes, target_codes = (
        np.fromiter(map(ord, text), np.int64) for text in (sources, targets)
    )
    given = np.where(
        is_null, 0, source_codes[(np.cumsum(source_lengths) - source_lengths)[of_pair] + candidate]
    )
    entries, entry = np.unique(given << 32 | target_codes[phone], return_inverse=True)
    row = np.unique(entries >> 32, return_inverse=True)[1]
    # Cognates keep many of their phones, which is a better first guess than uniform.
    table = np.where(entries >> 32 == entries & 0xFFFFFFFF, 3.0, 1.0)
    for _ in range(ITERATIONS):
        joint = prior * table[entry]
        counts = np.bincount(entry, joint / np.bincount(phone, joint)[phone]) + 1e-12
        table = counts / np.bincount(row, counts)[row]

    best = candidate[np.lexsort((-prior * table[entry], phone))[firsts]]
    links: list[Links] = [set() for _ in pairs]
    for index, i, j in zip(pair.tolist(), best.tolist(), place.tolist()):
        if i >= 0:
            links[index].add((i, j))
    return links


def grow_diag_final_and(forward: Links, backward: Links) -> Links:
    links, others = forward & backward, forward ^ backward
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    size = -1
    while others and size < len(links):
        size = len(links)
        for i, j in [(i + di, j + dj) for i, j in sorted(links) for di, dj in _NEIGHBOURS]:
            if (i, j) in others and (i not in sources or j not in targets):
                add(i, j)
    for i, j in (*sorted(forward), *sorted(backward)):
        if i not in sources and j not in targets:
            add(i, j)
    return links
