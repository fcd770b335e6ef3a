"""Fit one seed's vocabularies, and turn the corpus into arrays of tokens."""

import copy
from collections.abc import Mapping
from functools import cache
from itertools import chain

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.data import limits
from jaxcog.data.corpus import Corpus, Phones
from jaxcog.data.splits import Split
from jaxcog.data.vocabulary import END, SPECIALS, START, Subwords, Vocabulary, tag
from jaxcog.exceptions import JaxcogError


def vocabulary_size(
    corpus: Corpus, is_joint: bool, earlier: Mapping[str, set[str]] | None = None
) -> int:
    """Return room for any seed's vocabulary, so that no shape depends on which seeds run together.

    A language keeps its `earlier` phones, from a run that this one starts from.
    """
    inventories = [
        {*corpus.inventory(language), *(earlier or {}).get(language, ())}
        for language in corpus.languages
    ]
    most = (
        len(set().union(*inventories)) + len(inventories)
        if is_joint
        else max(map(len, inventories))
    )
    if most > 2 * limits.INVENTORY and corpus.is_sentences:
        raise JaxcogError(
            f"These sentences have {most:,} distinct words. Cut them into pieces: add --config "
            "wmt18-text, or --set pieces=5000."
        )
    return -(-(SPECIALS + most) // 8) * 8


class Lexicon:
    is_backward = False

    def __init__(
        self,
        vocabularies: Mapping[str, Vocabulary],
        inventories: Mapping[str, list[str]],
        size: int,
    ) -> None:
        # A token past the tables would be looked up in silence, as some other token.
        assert all(len(vocabulary) <= size for vocabulary in vocabularies.values())
        self.vocabularies = vocabularies
        self.inventories = inventories  # the pieces that each language has in training
        self.size = size
        self.allowed = cache(self._allowed)

    @classmethod
    def fit(
        cls,
        split: Split,
        is_joint: bool,
        size: int,
        pieces: int = 0,
        earlier: "Lexicon | None" = None,
    ) -> "Lexicon":
        """Learn the training words' vocabularies, and keep what an `earlier` lexicon knew."""
        corpus = split.corpus
        words: dict[str, list[Phones]] = {language: [] for language in corpus.languages}
        for index in np.flatnonzero(split.is_trained()):
            words[corpus.forms[index].language].append(corpus.forms[index].phones)
        if pieces:
            return earlier or cls._of_pieces(words, is_joint, size, pieces)
        for name, phones in earlier.inventories.items() if earlier else ():
            words.get(name, []).append(tuple(phones))
        inventories = {
            name: sorted({p for word in its_words for p in word})
            for name, its_words in words.items()
        }
        if is_joint:
            joint = Vocabulary.fit(chain.from_iterable(words.values()), corpus.languages)
            return cls(dict.fromkeys(words, joint), inventories, size)
        return cls(dict(zip(words, map(Vocabulary.fit, words.values()))), inventories, size)

    @classmethod
    def _of_pieces(
        cls, sentences: dict[str, list[Phones]], is_joint: bool, size: int, pieces: int
    ) -> "Lexicon":
        if is_joint:
            every = [sentence for text in sentences.values() for sentence in text]
            learnt = dict.fromkeys(sentences, Subwords.learn(every, pieces, list(sentences)))
        else:
            learnt = {name: Subwords.learn(text, pieces) for name, text in sentences.items()}
        inventories = {
            n: [p for p in subwords.pieces if " " not in p] for n, subwords in learnt.items()
        }
        return cls(learnt, inventories, size)

    def facing(self, is_backward: bool) -> "Lexicon":
        """Return the lexicon of a model that reads and writes forward, or from right to left."""
        if is_backward == self.is_backward:
            return self
        turned = copy.copy(self)
        turned.is_backward = is_backward
        return turned

    def encode(self, language: str, phones: Phones) -> list[int]:
        return [
            *self.vocabularies[language].encode(phones[::-1] if self.is_backward else phones),
            END,
        ]

    def number(self, language: str) -> int:
        return list(self.vocabularies).index(language)

    def start(self, language: str) -> int:
        """Return the decoder's first input. In a joint vocabulary it names the target language."""
        return self.vocabularies[language].ids.get(tag(language), START)

    def _allowed(self, language: str) -> Bool[np.ndarray, "vocabulary"]:
        """Return the tokens that a decoder may write: the end mark and its language's phones."""
        allowed, ids = np.zeros(self.size, bool), self.vocabularies[language].ids
        allowed[[END, *(ids[piece] for piece in self.inventories[language])]] = True
        return allowed

    def tokens(self, corpus: Corpus) -> tuple[Int[np.ndarray, "token"], Int[np.ndarray, "form+1"]]:
        """Return every form end to end, and where each starts."""
        words = [self.encode(form.language, form.phones) for form in corpus.forms]
        tokens = np.fromiter((token for word in words for token in word), np.int32)
        return tokens, np.cumsum([0, *map(len, words)], dtype=np.int32)
