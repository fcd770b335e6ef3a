"""Build a phrase table and decode with it in C++, or else in the Python that the C++ repeats.

The C++ lets go of Python's lock, so that threads can run it on every core.
"""

import ctypes
from collections.abc import Collection, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.kernels import builds
from jaxcog.smt.alignment import align
from jaxcog.smt.decoder import COPIED, Candidate, PhraseDecoder
from jaxcog.smt.language_model import LanguageModel
from jaxcog.smt.phrases import PhraseTable, phrase_table

_ENCODING = "utf-32-le", "surrogatepass"


class Phrases(NamedTuple):
    """This is a phrase table as columns, with a row for each pair of phrases."""

    sources: bytes
    targets: bytes
    features: Float[np.ndarray, "pair feature"]

    @classmethod
    def of(cls, table: PhraseTable) -> "Phrases":
        sources = [source for source, options in table.items() for _ in options]
        targets = [target for options in table.values() for target, _ in options]
        features = [row for options in table.values() for _, row in options]
        matrix = np.array(features, float).reshape(len(sources), len(COPIED))
        return cls(_joined(sources), _joined(targets), matrix)

    def table(self) -> PhraseTable:
        table: PhraseTable = {}
        for source, target, features in zip(
            _split(self.sources), _split(self.targets), self.features.tolist()
        ):
            table.setdefault(source, []).append((target, features))
        return table


def is_built() -> bool:
    return bool(builds.instruction_sets())


def phrases_of(pairs: Sequence[tuple[str, str]]) -> Phrases:
    if not is_built():
        return Phrases.of(phrase_table(pairs, align(pairs)))
    sources, targets, features = _call("jaxcog_phrase_table", *map(_joined, zip(*pairs)))
    return Phrases(sources, targets, np.frombuffer(features).reshape(-1, len(COPIED)))


def decode(
    phrases: Phrases,
    trigrams: Mapping[str, int],
    weights: Sequence[float],
    words: Sequence[str],
    beam: int,
) -> list[list[Candidate]]:
    """Return what a `PhraseDecoder` does for each word."""
    if not is_built():
        decoder = PhraseDecoder(phrases.table(), LanguageModel(trigrams), weights)
        return [decoder(word, beam) for word in words]
    if len(weights) != len(COPIED) + 1 or min(trigrams.values(), default=1) < 1:
        raise ValueError("the weights or the counts are not those of a phrase-based system")
    model = _joined(trigrams), np.fromiter(trigrams.values(), float), np.array(weights, float)
    sizes, texts, numbers = _call("jaxcog_phrase_decode", *phrases, *model, _joined(words), beam)
    rows = np.frombuffer(numbers).reshape(-1, 1 + len(weights))
    found = map(Candidate, _split(texts), rows[:, 0].tolist(), rows[:, 1:].tolist())
    return [list(islice(found, size)) for size in np.frombuffer(sizes, np.int64).tolist()]


def _joined(words: Collection[str]) -> bytes:
    if (text := "\0".join([*words, ""])).count("\0") != len(words):
        raise ValueError("a word holds the letter that parts words")
    return text.encode(*_ENCODING)


def _split(letters: bytes) -> list[str]:
    return letters.decode(*_ENCODING).split("\0")[:-1]


def _call(name: str, *given: bytes | np.ndarray | int) -> list[bytes]:
    """Call a function of `cpu/smt.h`'s kind, and return the three results that it gives."""
    results: list[bytes] = []
    keep = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(
        lambda data, size: results.append(ctypes.string_at(data, size))
    )
    arguments: list = []
    for value in given:
        if isinstance(value, bytes):
            arguments += value, ctypes.c_int64(len(value) // 4)
        else:
            arguments += [ctypes.c_int64(value) if isinstance(value, int) else value.ctypes]
    function = getattr(builds.load("smt"), name)
    function.restype = ctypes.c_bool
    if not function(keep, *arguments):
        raise MemoryError
    if len(results) < 3:  # ctypes drops what a signal raises in a callback
        raise KeyboardInterrupt
    return results
