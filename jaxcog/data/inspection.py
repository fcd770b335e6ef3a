"""This is what `jaxcog data inspect` tells about a corpus."""

import unicodedata
from collections import Counter, defaultdict
from typing import Any

import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction, Language
from jaxcog.data.draft import Reading
from jaxcog.data.selection import check_pair_count, trained_corpus, with_names_of
from jaxcog.data.splits import Split, Splitter

RARE = 3  # a phone seen fewer times than this
# What keyboards and other alphabets give for IPA letters, and the tie bars that some leave out.
_LOOK_ALIKES = str.maketrans("g:꞉'’ǝәε?γ!|аеорсухϊφ", "ɡːːʼʼəəɛʔɣǃǀaeopcyxïɸ", "\u035c\u0361")


def canonical(phone: str) -> str:
    """Return one spelling for all the phones that look the same."""
    return unicodedata.normalize("NFC", phone.translate(_LOOK_ALIKES))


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
    alike = defaultdict(list)
    for phone in sorted(set().union(*counts.values())):
        alike[canonical(phone)].append(phone)
    length_marks = [
        m for m in (":", "ː") if any(m in phone for uses in counts.values() for phone in uses)
    ]
    groups = [group for group in alike.values() if len(group) > 1]
    return {
        "words": {language: len(its_words) for language, its_words in words.items()},
        "pairs": {str(direction): len(corpus.pairs(direction)) for direction in corpus.directions},
        "phones": {language: sorted(uses) for language, uses in counts.items()},
        "notation": corpus.notation,
        "examples": {row.language: row.example for row in corpus.summary()},
        "directions": {str(direction): _statistics(corpus, direction) for direction in directions},
        "duplicates": _filled(
            {
                n: [" ".join(w) for w, k in Counter(its_words).items() if k > 1]
                for n, its_words in words.items()
            }
        ),
        "duplicate_pairs": _filled(
            {str(d): _repeated(corpus, d) for d in directions if not d.is_diagonal}
        ),
        "rare_phones": _filled(
            {n: sorted(p for p, k in uses.items() if k < RARE) for n, uses in counts.items()}
        ),
        "look_alikes": groups
        + [length_marks] * (len(length_marks) > 1 and length_marks not in groups),
        "revealed": _revealed_by_split(trained_corpus(corpus, config), config),
        **reading.decisions.to_json(),
    }


def revealed(split: Split) -> dict[str, float] | None:
    """Return the share of test pairs that training has either way round, and of targets that it
    has.
    """
    forms = split.corpus.forms
    number: dict[tuple, int] = {}
    word = np.array([number.setdefault(form[:2], len(number)) for form in forms], np.int64)
    between = [direction for direction in split.parts if not direction.is_diagonal]
    if not any(len(split.pairs(direction, "test")) for direction in between):
        return None
    train = word[np.concatenate([split.pairs(direction, "train") for direction in split.parts])]
    test = word[np.concatenate([split.pairs(direction, "test") for direction in between])]
    train_keys, test_keys = (np.sort(pairs) @ [len(number), 1] for pairs in (train, test))
    return {
        "pairs": float(np.isin(test_keys, train_keys).mean()),
        "targets": float(np.isin(test[:, 1], train[:, 1]).mean()),
    }


def _revealed_by_split(corpus: Corpus, config: Config) -> dict[str, dict[str, float]]:
    configs = (
        {"given": config}
        if corpus.has_split
        else {n: config.replace(split=n) for n in ("sets", "mirrored", "pairs")}
    )
    return _filled(
        {
            name: revealed(Splitter(corpus, variant)(config.seeds[0]))
            for name, variant in configs.items()
        }
    )


def _statistics(corpus: Corpus, direction: Direction) -> dict[str, float]:
    """Count over both sides of the pairs, or over the one side of a monolingual list."""
    forms = corpus.pairs(direction)[:, : 2 - direction.is_diagonal]
    return {
        "pairs": len(forms),
        "words": forms.size,
        "phones": int(corpus.lengths[forms].sum()),
        "distinct_phones": len(
            {phone for form in np.unique(forms) for phone in corpus.forms[form].phones}
        ),
        "mean_length": round(float(corpus.lengths[forms].mean()), 2),
    }


def _repeated(corpus: Corpus, direction: Direction) -> int:
    pairs = corpus.pairs(direction).tolist()
    return len(pairs) - len({(corpus.forms[s].phones, corpus.forms[t].phones) for s, t, _ in pairs})


def _filled(found: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in found.items() if value}
