"""Tell which pairs of words a model has trained on, so that none is called dev or test."""

from collections.abc import Iterable, Mapping

import numpy as np
from jaxtyping import Bool, Int

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import DEV, TEST, TRAIN, UNUSED, Split, Splitter
from jaxcog.data.word_pairs import WordPairs

Parts = dict[Direction, Int[np.ndarray, "pair"]]
NEW = UNUSED + 1  # in place of a part, for a pair that an earlier run did not have


def has_trained_on(
    split: Split, config: Config, corpus: Corpus
) -> dict[Direction, Bool[np.ndarray, "pair"]]:
    """Tell whether a model has trained on each of a corpus's pairs, in either direction.

    `split` and `config` are the model's own. The runs that it started from count too.
    """
    return trained_pairs(split, config).contains(corpus)


def trained_pairs(split: Split, config: Config) -> WordPairs:
    """Return the pairs that a model, or a run that it started from, has trained on."""
    return _pairs_in(split, config, "train") | split.inherited


def leaked_pairs(split: Split, config: Config) -> tuple[int, int]:
    """Count the test pairs between two languages that were trained on, and all such test pairs."""
    is_trained = has_trained_on(split, config, split.corpus)
    between = [d for d in scored_directions(split.corpus, config) if not d.is_diagonal]
    tested = [is_trained[direction][split.parts[direction] == TEST] for direction in between]
    return sum(int(pairs.sum()) for pairs in tested), sum(map(len, tested))


def without_leaks(split: Split, config: Config) -> Split:
    """Return a model's split with each held-out pair that it has trained on counted as train."""
    return _with_trained(split, has_trained_on(split, config, split.corpus))


def for_new_directions(split: Split, config: Config, directions: Iterable[Direction]) -> Split:
    """Return a model's split, in which directions that it did not train hold out only new words.

    Under `sets` that is all of their held-out pairs. Under another split, the model may have
    learnt an answer from a third language.
    """
    corpus, parts = split.corpus, dict(split.parts)
    words = np.arange(len(corpus.forms)) if corpus.listed is None else corpus.word_numbers
    trained = np.concatenate([split.pairs(own, "train") for own in _used(corpus, config)])
    is_trained = has_trained_on(split, config, corpus)
    for direction in set(directions) - set(scored_directions(corpus, config)):
        sources, targets, _ = corpus.pairs(direction).T
        is_seen = np.isin(words[targets], words[trained]) | is_trained[direction]
        is_lost = np.isin(sources, sources[is_seen]) & (parts[direction] != TRAIN)
        parts[direction] = np.where(is_lost, np.int8(UNUSED), parts[direction])
    return Split(corpus, parts, split.inherited)


def after_earlier_run(splitter: Splitter, split: Split, earlier: Split, config: Config) -> Split:
    """Return the split for a model that starts from an earlier one, which had `config`.

    What the earlier model trained on stays in train. Where the splitter is free to choose, what
    that model held out is held out again, and only new pairs are divided anew.
    """
    corpus, trained = split.corpus, trained_pairs(earlier, config)
    is_trained, parts = trained.contains(corpus), split.parts
    if not splitter.config.folds and not corpus.has_split:
        is_dev, is_test = (_pairs_in(earlier, config, p).contains(corpus) for p in ("dev", "test"))
        before = {
            d: np.select([is_trained[d], is_dev[d], is_test[d]], [TRAIN, DEV, TEST], NEW)
            for d in parts
        }
        parts = _held_out_as_before(splitter, parts, before)
    return _with_trained(Split(corpus, parts, trained), is_trained)


def _held_out_as_before(splitter: Splitter, parts: Parts, before: Parts) -> Parts:
    config, corpus = splitter.config, splitter.corpus
    between = [direction for direction in parts if not direction.is_diagonal]
    if config.split == "sets":  # a set's new pairs go with its old ones
        groups = {d: splitter.groups[corpus.pairs(d)[:, 0]] for d in parts}
        of_group = np.full(splitter.groups.max() + 1, NEW)
        for direction in between:
            np.minimum.at(of_group, groups[direction], before[direction])
        before = {direction: of_group[groups[direction]] for direction in parts}
    parts = {direction: part.copy() for direction, part in parts.items()}
    for held_out, share in ((DEV, config.dev_share), (TEST, config.test_share)):
        if share and any((before[direction] == held_out).any() for direction in between):
            for direction, part in parts.items():
                part[(part == held_out) & (before[direction] != NEW)] = TRAIN
                part[before[direction] == held_out] = held_out
    return parts


def _with_trained(split: Split, is_trained: Mapping[Direction, Bool[np.ndarray, "pair"]]) -> Split:
    parts = {d: np.where(is_trained[d], np.int8(TRAIN), part) for d, part in split.parts.items()}
    return Split(split.corpus, parts, split.inherited)


def _pairs_in(split: Split, config: Config, part: str) -> WordPairs:
    pairs = [split.pairs(direction, part) for direction in _used(split.corpus, config)]
    return WordPairs([form[:2] for form in split.corpus.forms], np.concatenate(pairs))


def _used(corpus: Corpus, config: Config) -> list[Direction]:
    """Return the directions that a model trains, its languages' own words included."""
    scored = scored_directions(corpus, config)
    own_words = {Direction(language, language) for direction in scored for language in direction}
    return [*scored, *sorted(own_words)]
