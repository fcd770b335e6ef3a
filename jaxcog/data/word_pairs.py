"""Hold pairs of words apart from any corpus, so that they can be looked up in another."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.data.corpus import Corpus, Direction, Phones
from jaxcog.data.names import folded

Word = tuple[str, Phones]  # a language, and a word's phones


@dataclass(frozen=True, eq=False)
class WordPairs:
    """These pairs index `words`. A pair stands for both of its directions."""

    words: Sequence[Word]
    pairs: Int[np.ndarray, "pair 2"]

    def __len__(self) -> int:
        return len(self.pairs)

    def __or__(self, other: "WordPairs") -> "WordPairs":
        pairs = np.concatenate([self.pairs, other.pairs + len(self.words)])
        return WordPairs([*self.words, *other.words], pairs)

    @property
    def languages(self) -> set[str]:
        return {self.words[index][0] for index in np.unique(self.pairs)}

    def contains(self, corpus: Corpus) -> dict[Direction, Bool[np.ndarray, "pair"]]:
        """Tell which of a corpus's pairs are among these, for each direction."""
        ours, theirs = _numbered(self.words, [form[:2] for form in corpus.forms])
        pairs = [corpus.pairs(direction)[:, :2] for direction in corpus.directions]
        asked, known = _keys(theirs[np.concatenate(pairs)]), np.sort(_keys(ours[self.pairs]))
        found = np.append(known, -1)[np.searchsorted(known, asked)] == asked  # `isin` is slower
        return dict(zip(corpus.directions, np.split(found, np.cumsum(list(map(len, pairs))))))

    def without(self, other: "WordPairs") -> "WordPairs":
        ours, theirs = _numbered(self.words, other.words)
        keys, first = np.unique(_keys(ours[self.pairs]), return_index=True)
        kept = self.pairs[first[~np.isin(keys, _keys(theirs[other.pairs]))]]
        used, pairs = np.unique(kept, return_inverse=True)
        return WordPairs([self.words[index] for index in used], pairs.reshape(-1, 2))

    def to_json(self) -> str:
        content = {"words": self.words, "pairs": self.pairs.tolist()}
        return json.dumps(content, ensure_ascii=False, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "WordPairs":
        content = json.loads(text)
        words = [(language, tuple(phones)) for language, phones in content["words"]]
        return cls(words, np.array(content["pairs"], int).reshape(-1, 2))


NO_PAIRS = WordPairs([], np.zeros((0, 2), int))


def _numbered(*lists: Sequence[Word]) -> list[Int[np.ndarray, "word"]]:
    """Number the words of several lists, so that equal words get equal numbers."""
    names = {name: folded(name) for name in {word[0] for words in lists for word in words}}
    number: dict[Word, int] = {}
    return [
        np.array([number.setdefault((names[n], p), len(number)) for n, p in words], np.int64)
        for words in lists
    ]


def _keys(pairs: Int[np.ndarray, "pair 2"]) -> Int[np.ndarray, "pair"]:
    return np.minimum(*pairs.T) << 32 | np.maximum(*pairs.T)
