"""Lay the columns of aligned sets end to end, and tell a lost sound from an absent morpheme."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.comparative.alignment.sets import Cells
from jaxcog.comparative.proto_forms.changes import ABSENT, NOTHING

INNER, FIRST, LAST = PLACES = range(3)  # of a column, in most of its words
MISSING = -1  # the set has no word in that language


class Sites(NamedTuple):
    reflexes: Int[np.ndarray, "site language"]
    places: Int[np.ndarray, "site"]
    sets: Int[np.ndarray, "site"]

    @classmethod
    def of(cls, cells: Cells, daughters: int) -> "Sites":
        """Take the columns in which one of the first so many languages has a phone."""
        is_phone, has_word = cells > 0, cells.max(1, keepdims=True) > 0
        so_far = is_phone.cumsum(1)
        is_outer = (so_far == 0) | (so_far == so_far[:, -1:])
        gaps = np.where(is_outer & _is_in_a_run(is_phone), ABSENT, NOTHING)
        reflexes = np.where(has_word, np.where(is_phone, cells, gaps), MISSING)

        def in_most(holds: Bool[np.ndarray, "set column language"]) -> np.ndarray:
            return 2 * (holds & has_word)[..., :daughters].sum(2) > has_word[..., :daughters].sum(2)

        ends = [in_most(so_far == is_phone), in_most(so_far == so_far[:, -1:])]
        at = np.nonzero(is_phone[..., :daughters].any(2))
        return cls(reflexes[at], np.select(ends, [FIRST, LAST], INNER)[at], at[0])


def _is_in_a_run(is_phone: Bool[np.ndarray, "set column language"]) -> np.ndarray:
    """Tell whether a word lacks a phone that stands beside a column's, in most words that have it.

    The columns beside it would not do: with many daughters, most are some one word's own.
    """
    sets, languages, columns = np.nonzero(is_phone.mT)
    is_next = (sets[1:] == sets[:-1]) & (languages[1:] == languages[:-1])
    beside = np.zeros((*is_phone.shape[:2], is_phone.shape[1]), np.float32)
    np.add.at(beside, (sets[1:][is_next], columns[:-1][is_next], columns[1:][is_next]), 1)
    return 2 * (beside + beside.mT) @ ~is_phone >= is_phone.sum(2, keepdims=True)
