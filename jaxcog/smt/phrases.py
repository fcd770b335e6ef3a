"""Build the phrase table: every pair of phone strings that is consistent with an alignment."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from jaxcog.smt.alignment import Links

LONGEST = 5
OPTIONS = 20  # translations kept for a source phrase
# A phrase pair's features are its log-probabilities forward and backward, its lexical ones both
# ways, its rarity, a count of 1 for the phrase, and its count of phones.
# From a source phrase to its translations, each with its features.
PhraseTable = dict[str, list[tuple[str, list[float]]]]


def spans(
    source_length: int, target_length: int, links: Links
) -> Iterator[tuple[int, int, int, int]]:
    """Yield source and target starts and ends that have a link inside, and none that leaves."""
    of_source = [[j for i, j in links if i == place] for place in range(source_length)]
    of_target = [[i for i, j in links if j == place] for place in range(target_length)]
    for start in range(source_length):
        reached: list[int] = []
        for end in range(start + 1, min(start + LONGEST, source_length) + 1):
            reached += of_source[end - 1]
            if not reached:
                continue
            low, high = min(reached), max(reached) + 1
            if not all(start <= i < end for linked in of_target[low:high] for i in linked):
                continue
            # Unaligned phones at either edge may come along.
            firsts, lasts = [low], [high]
            while firsts[-1] > 0 and not of_target[firsts[-1] - 1]:
                firsts.append(firsts[-1] - 1)
            while lasts[-1] < target_length and not of_target[lasts[-1]]:
                lasts.append(lasts[-1] + 1)
            yield from ((start, end, a, b) for a in firsts for b in lasts if b - a <= LONGEST)


def lexical_scores(
    pairs: Sequence[tuple[str, str]], alignments: Sequence[Links]
) -> list[list[float]]:
    """Return the log of each target phone's mean probability, given the phones it is linked to."""
    linked = [
        [
            ([source[i] for i, j in sorted(links) if j == place] or [""], phone)
            for place, phone in enumerate(target)
        ]
        for (source, target), links in zip(pairs, alignments)
    ]
    joint = Counter(
        (given, phone) for word in linked for sources, phone in word for given in sources
    )
    totals = Counter(given for word in linked for sources, _ in word for given in sources)
    return [
        [
            math.log(sum(joint[s, phone] / totals[s] for s in sources) / len(sources))
            for sources, phone in word
        ]
        for word in linked
    ]


def phrase_table(pairs: Sequence[tuple[str, str]], alignments: Sequence[Links]) -> PhraseTable:
    forward = lexical_scores(pairs, alignments)
    backward = lexical_scores(
        [pair[::-1] for pair in pairs], [{(j, i) for i, j in alignment} for alignment in alignments]
    )
    found: dict[tuple[str, str], list[tuple[float, float]]] = defaultdict(list)
    for (source, target), links, ahead, behind in zip(pairs, alignments, forward, backward):
        for start, end, first, last in spans(len(source), len(target), links):
            found[source[start:end], target[first:last]].append(
                (sum(ahead[first:last]), sum(behind[start:end]))
            )
    sources: Counter[str] = Counter()
    targets: Counter[str] = Counter()
    for (source, target), seen in found.items():
        sources[source] += len(seen)
        targets[target] += len(seen)
    table: PhraseTable = defaultdict(list)
    for (source, target), seen in found.items():
        count = len(seen)
        logprobs = math.log(count / sources[source]), math.log(count / targets[target])
        features = *logprobs, *max(seen), 1 / count
        table[source].append((target, [*(round(value, 3) for value in features), 1, len(target)]))
    return {
        source: sorted(choices, key=lambda o: -o[1][0] - o[1][2])[:OPTIONS]
        for source, choices in table.items()
    }
