"""Align many words with many others at once."""

import numpy as np
from jaxtyping import Float, Int

GAP_SCORE = -1.2  # in nats, as the scores of matches are
NEVER = -1e4


def best_places(
    matches: Float[np.ndarray, "set column phone"],
    filled: Float[np.ndarray, "set column"],
    lengths: Int[np.ndarray, "set"],
    at_an_edge: float,
) -> Int[np.ndarray, "set phone"]:
    """Return 2i + 1 for a phone that goes in column i, and 2i for one in a new column before it.

    This is Needleman and Wunsch's algorithm. To skip a column costs more, the fuller it is.
    A gap `at_an_edge`, where affixes are, has that share of its cost.
    """
    sets, ends = np.arange(len(filled)), np.arange(filled.shape[1] + 1)
    widths = (filled > 0).sum(1)
    matches = np.where(filled[..., None] > 0, matches, NEVER)
    skipped = GAP_SCORE * np.pad(filled, ((0, 0), (1, 0))).cumsum(1)
    insertion = GAP_SCORE * np.where((ends == 0) | (ends >= widths[:, None]), at_an_edge, 1)
    best, steps = at_an_edge * skipped, []
    for phone in range(matches.shape[2]):
        matched = np.pad(
            best[:, :-1] + matches[..., phone], ((0, 0), (1, 0)), constant_values=NEVER
        )
        placed = np.maximum(matched, best + insertion)
        costs = skipped * np.where(phone == lengths - 1, at_an_edge, 1)[:, None]
        so_far = np.maximum.accumulate(placed - costs, 1)
        origins = np.maximum.accumulate(np.where(placed - costs == so_far, ends, 0), 1)
        steps.append((origins, placed == matched))
        best = so_far + costs
    places, at = np.zeros((len(sets), len(steps)), int), widths
    for phone, (origins, is_match) in reversed(list(enumerate(steps))):
        origin = origins[sets, at]
        places[:, phone] = 2 * origin - is_match[sets, origin]
        at = np.where(phone < lengths, origin - is_match[sets, origin], at)
    return places
