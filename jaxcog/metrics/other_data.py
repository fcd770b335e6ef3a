"""These functions choose the words to score when a trained run meets other data."""

from typing import Any

import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.phones import PHONETIZED
from jaxcog.data.read import Data, described, read_corpus
from jaxcog.data.selection import trained_corpus
from jaxcog.data.settings import READING
from jaxcog.data.splits import TEST, Split
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.metrics.heldout import HeldOutWords, held_out_words


def read_like(data: Data, stored: Corpus, config: Config, reading: dict[str, Any]) -> Corpus:
    """Read data as a run's own was read, but with `reading` for the settings about one file."""
    reading = {name: getattr(Config, name) for name in READING} | reading
    is_spelling = PHONETIZED in stored.notation.values() and not isinstance(data, Corpus)
    corpus = read_corpus(data, config.replace(languages=(), phonetize=is_spelling, **reading))
    return corpus.named_as_in(trained_corpus(stored, config).languages)


def words_to_score(
    corpus: Corpus, data: Data, trained: Split, directions: list[Direction]
) -> HeldOutWords:
    """Return the corpus's test part if it has one, or else all of it."""
    shared = [direction for direction in directions if set(direction) <= set(corpus.languages)]
    parts = {direction: corpus.pairs(direction)[:, 2] for direction in shared}
    if not any((part == TEST).any() for part in parts.values()):
        parts = {direction: np.full_like(part, TEST) for direction, part in parts.items()}
    words = held_out_words(Split(corpus, parts), shared, ["test"])
    if not words:
        raise JaxcogError(
            f"{described(data)} has no pair in a direction of this run. Its languages are "
            f"{', '.join(corpus.languages)}; the run's are {', '.join(trained.corpus.languages)}."
        )
    _warn_of_overlap(words, data, trained)
    return words


def _warn_of_overlap(words: HeldOutWords, data: Data, trained: Split) -> None:
    forms, seen = trained.corpus.forms, []
    for (direction, _), items in words.items():
        if not direction.is_diagonal:
            pairs = trained.pairs(direction, "train").tolist()
            known = {(forms[source].phones, forms[target].phones) for source, target in pairs}
            seen += [
                any((form.phones, gold) in known for gold in golds) for form, golds, _ in items
            ]
    if any(seen):
        warn(
            f"{sum(seen)} of the {len(seen)} pairs in {described(data)} were trained on, so these "
            "scores flatter the run."
        )
