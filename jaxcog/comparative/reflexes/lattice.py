"""Score a word against the columns of its aligned cognates."""

import math
from collections.abc import Sequence

from jaxcog.data.corpus import Phones

Column = dict[Phones, float]  # the chance of each thing that a word may have there, () for nothing
UNEXPLAINED = 0.003  # the chance of a phone, or a gap, that no column offers
LONGEST = 3  # phones in one column


def logprob(columns: Sequence[Column], word: Phones) -> float:
    """Return how likely the columns make a word, over all the ways to align the two."""
    ends = range(1, len(word) + 1)
    reached = [1.0, *(UNEXPLAINED**end for end in ends)]
    for column in columns:
        before, skip = reached, column.get((), UNEXPLAINED)
        reached = [before[0] * skip]
        for end in ends:
            chance = before[end] * skip + reached[-1] * UNEXPLAINED
            chance += before[end - 1] * column.get(word[end - 1 : end], UNEXPLAINED)
            for start in range(max(0, end - LONGEST), end - 1):
                chance += before[start] * column.get(word[start:end], 0)
            reached.append(chance)
    return math.log(reached[-1] or 1e-300)
