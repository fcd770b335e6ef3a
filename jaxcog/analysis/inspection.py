"""Describe a corpus, for `jaxcog data inspect`."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction, Language, Phones
from jaxcog.data.overlap import leaked_pairs
from jaxcog.data.phones import canonical
from jaxcog.data.selection import check_pair_count, trained_corpus, with_names_of
from jaxcog.data.splits import Splitter
from jaxcog.reading.draft import Reading

RARE = 3  # a phone seen fewer times than this


class Inspection(list[Language]):
    """`Inspection` has a row for each language. `details` is what `data inspect --json` prints."""

    def __init__(self, reading: Reading, config: Config) -> None:
        super().__init__(reading.corpus.summary())
        self.details = inspect(reading, config)


def inspect(reading: Reading, config: Config) -> dict[str, Any]:
    corpus, config = reading.corpus, with_names_of(reading.corpus, config)
    check_pair_count(corpus)
    words = {language: corpus.words(language) for language in corpus.languages}
    counts = {
        language: Counter(phone for word in its_words for phone in word)
        for language, its_words in words.items()
    }
    directions = [direction for direction in corpus.directions if len(corpus.pairs(direction))]
    alike, between = defaultdict(list), [d for d in directions if not d.is_diagonal]
    for phone in sorted(set().union(*counts.values())):
        alike[canonical(phone)].append(phone)
    number = {phone: index for index, phone in enumerate(set().union(*counts.values()))}
    # Each form's phones, as the bits of one number.
    has_phone = np.array([sum(1 << number[p] for p in set(f.phones)) for f in corpus.forms], object)
    length_marks = [
        m for m in (":", "ː") if any(m in phone for uses in counts.values() for phone in uses)
    ]
    groups = [group for group in alike.values() if len(group) > 1]
    groups += [length_marks] if len(length_marks) > 1 and length_marks not in groups else []
    return {
        "words": {language: len(its_words) for language, its_words in words.items()},
        "pairs": {str(direction): len(corpus.pairs(direction)) for direction in corpus.directions},
        "phones": {language: sorted(uses) for language, uses in counts.items()},
        "notation": corpus.notation,
        "examples": {row.language: row.example for row in corpus.summary()},
        "directions": {str(d): _statistics(corpus, d, has_phone) for d in directions},
        "duplicates": _filled({n: _repeated_words(its_words) for n, its_words in words.items()}),
        "duplicate_pairs": _filled({str(d): _repeated(corpus, d) for d in between}),
        "rare_phones": _filled({n: _rare(uses) for n, uses in counts.items()}),
        "look_alikes": groups,
        "revealed": _revealed_by_split(trained_corpus(corpus, config), config),
        **reading.decisions.to_json(),
    }


def _revealed_by_split(corpus: Corpus, config: Config) -> dict[str, dict[str, float]]:
    """Return the share of test pairs that training has either way round, and of their words."""
    found, word = {}, corpus.word_numbers
    between = [d for d in corpus.directions if not d.is_diagonal and len(corpus.pairs(d))]
    between = between[:1] if corpus.is_task else between
    names = ["given"] if corpus.has_split else ["sets", "mirrored", "pairs"]
    for name in names if between else ():
        split = Splitter(corpus, config.replace(split=name))(config.seeds[0])
        leaked, tested = leaked_pairs(split, config)
        if tested:
            test = np.concatenate([split.pairs(direction, "test") for direction in between])
            train = np.concatenate([split.pairs(direction, "train") for direction in split.parts])
            targets = np.isin(word[test[:, 1]], word[train[:, 1]]).mean()
            pairs = ((split.pairs(d, "test"), split.pairs(d, "train")) for d in between)
            inputs = np.concatenate(
                [np.isin(word[a[:, 0]], word[b[:, 0]]) for a, b in pairs]
            ).mean()
            found[name] = {
                "pairs": leaked / tested,
                "inputs": float(inputs),
                "targets": float(targets),
            }
    return found


def _statistics(corpus: Corpus, direction: Direction, has_phone: np.ndarray) -> dict[str, float]:
    """Count over both sides of the pairs, or over the one side of a monolingual list."""
    forms = corpus.pairs(direction)[:, : 2 - direction.is_diagonal]
    return {
        "pairs": len(forms),
        "words": forms.size,
        "phones": int(corpus.lengths[forms].sum()),
        "distinct_phones": np.bitwise_or.reduce(has_phone[forms.ravel()]).bit_count(),
        "mean_length": round(float(corpus.lengths[forms].mean()), 2),
    }


def _repeated_words(words: list[Phones]) -> list[str]:
    return [" ".join(word) for word, count in Counter(words).items() if count > 1]


def _rare(uses: Counter[str]) -> list[str]:
    return sorted(phone for phone, count in uses.items() if count < RARE)


def _repeated(corpus: Corpus, direction: Direction) -> int:
    sources, targets = corpus.word_numbers[corpus.pairs(direction)[:, :2]].T
    return len(sources) - len(np.unique(sources * len(corpus.forms) + targets))


def _filled(found: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in found.items() if value}
