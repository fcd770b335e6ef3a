"""The `rules` setup predicts one direction by its laws."""

import gzip
import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from jaxcog.comparative.alignment.sets import Alignments
from jaxcog.comparative.laws.account import shared_morphemes
from jaxcog.comparative.laws.cascade import derivations
from jaxcog.comparative.laws.notation import Law
from jaxcog.comparative.laws.sounds import as_sounds, unescaped, unstressed
from jaxcog.data.corpus import Phones
from jaxcog.data.predictions import Hypothesis


@dataclass(frozen=True)
class LawSystem:
    laws: list[Law]
    has_stress: bool  # the target language marks it

    @classmethod
    def from_bytes(cls, stored: bytes) -> "LawSystem":
        content = json.loads(gzip.decompress(stored))
        return cls([Law(*map(tuple, law)) for law in content["laws"]], content["has_stress"])

    def predict(self, words: Sequence[Phones], _n_best: int) -> list[list[Hypothesis]]:
        """Laws give each word one form, and are sure of it."""
        forms = map(unescaped, derivations(self.laws, list(map(as_sounds, words)))[-1])
        return [[Hypothesis(form if self.has_stress else unstressed(form), 0.0)] for form in forms]


def trained_laws(pairs: Sequence[tuple[Phones, Phones]], _dev: Sequence, effort: float) -> bytes:
    """Return a `LawSystem` as it is stored."""
    from jaxcog.comparative.laws.search import Search

    words = [(("source", old), ("target", new)) for old, new in pairs]
    search = Search(list(shared_morphemes(words, cache(lambda: Alignments(words)))))
    content = {
        "laws": search.laws(effort),
        "has_stress": any(unstressed(target) != target for _, target in pairs),
    }
    return gzip.compress(json.dumps(content, ensure_ascii=False).encode(), mtime=0)
