"""Hold words as arrays. In this package a word is a string, with one letter for each phone."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

BITS = 21  # of a letter, so that three fit in one number
_ENCODING = "utf-32-le", "surrogatepass"


class Words(NamedTuple):
    """Words laid end to end. A place is an index of `letters`, none of which is 0."""

    letters: Int[np.ndarray, "place"]
    offsets: Int[np.ndarray, "word+1"]

    @classmethod
    def of(cls, words: Collection[str]) -> "Words":
        letters = np.frombuffer("".join(words).encode(*_ENCODING), "<u4").astype(np.int64)
        return cls(letters, np.cumsum([0, *map(len, words)], dtype=np.int64))

    def texts(self) -> list[str]:
        text, offsets = (
            self.letters.astype("<u4").tobytes().decode(*_ENCODING),
            self.offsets.tolist(),
        )
        return list(map(text.__getitem__, map(slice, offsets, offsets[1:])))

    def between(self, starts: Int[np.ndarray, "word"], ends: Int[np.ndarray, "word"]) -> "Words":
        """Return the letters from each start to its end, as words."""
        offsets = np.append(0, np.cumsum(ends - starts))
        places = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], ends - starts)
        return Words(self.letters[places], offsets)
