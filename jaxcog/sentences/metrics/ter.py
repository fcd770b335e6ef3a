"""Run sacreBLEU's search for TER's shifts, with RapidFuzz's edit distance to judge each one."""

from collections import Counter
from typing import Any

from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import TER, lib_ter


class QuickTER(TER):
    """`QuickTER` gives the counts that `TER` gives."""

    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict) -> list[float]:
        words, references = hypothesis.split(), ref_kwargs["ref_words"]
        length = sum(map(len, references)) / len(references)
        return [min(_edits(words, reference) for reference in references), length]


def _edits(words: list[str], reference: list[str]) -> int:
    """Count the shifts and the other edits that turn some words into the reference."""
    if not reference:
        return len(words)
    # TER aligns within a band around the diagonal. To leave it and come back takes many edits.
    in_band = lib_ter.BeamEditDistance(reference)
    few = 2 * (lib_ter._BEAM_WIDTH - 2) - abs(len(words) - len(reference))

    def distance(order: list[str]) -> int:
        found = Levenshtein.distance(order, reference)
        return found if found <= few else in_band(order)[0]

    def aligned(order: list[str]) -> Any:
        return in_band(order) if order is words else (distance(order), "")

    # No order of the words needs fewer edits than this, and a shift is itself an edit.
    fewest = max(len(words), len(reference)) - (Counter(words) & Counter(reference)).total()
    shifts = tried = 0
    while distance(words) > fewest + 1:
        gain, shifted, tried = lib_ter._shift(words, reference, aligned, tried)
        if gain <= 0 or tried >= lib_ter._MAX_SHIFT_CANDIDATES:
            break
        words, shifts = shifted, shifts + 1
    return shifts + distance(words)
