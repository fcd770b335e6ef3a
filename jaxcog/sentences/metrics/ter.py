"""Give sacreBLEU's TER a quicker edit distance, which it calls for every shift that it tries."""

from types import SimpleNamespace
from typing import Any
from unittest import mock

from rapidfuzz.distance import Levenshtein
from sacrebleu.metrics import TER, lib_ter


class QuickTER(TER):
    """`QuickTER` gives the counts that `TER` gives."""

    def _extract_corpus_statistics(self, *texts: Any) -> Any:
        with mock.patch.object(lib_ter, "BeamEditDistance", _Distance):
            return super()._extract_corpus_statistics(*texts)


class _Distance(lib_ter.BeamEditDistance):
    def __call__(self, words: list[str]) -> tuple[int, Any]:
        """Return the distance to the reference, and the edits, which are found only if read."""
        in_band, reference = super().__call__, self._words_ref
        distance = Levenshtein.distance(words, reference)
        # TER aligns within a band around the diagonal. To leave it and come back takes many edits.
        if distance > 2 * (lib_ter._BEAM_WIDTH - 2) - abs(len(words) - len(reference)):
            return in_band(words)
        return distance, SimpleNamespace(translate=lambda table: in_band(words)[1].translate(table))
