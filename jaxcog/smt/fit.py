"""Fit a system for each direction, on all cores."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Split
from jaxcog.results import Fitted
from jaxcog.smt.predictor import PhrasePredictor, Stored, in_parallel

if TYPE_CHECKING:
    from jaxcog.smt.system import PhraseSystem


def fit_by_direction(
    splits: Sequence[Split], config: Config, train: Callable[..., bytes], load: Callable
) -> Fitted[PhrasePredictor]:
    """Fit some seeds or folds. `train` turns pairs and dev words into bytes, which `load` reads."""
    start = time.perf_counter()
    fitted = (_fit(split, config, train, load) for split in splits)
    systems, inventories, examples = map(list, zip(*fitted))
    predictor, seconds = PhrasePredictor(config, systems, inventories), time.perf_counter() - start
    none: list = [[] for _ in splits]
    return Fitted(predictor, list(splits), none, none, [0] * len(splits), examples, seconds)


def untuned_systems(splits: Sequence[Split], config: Config) -> PhrasePredictor:
    """Return systems to rerank by, each of which trains when it is first asked.

    They are not tuned, so they have seen no dev word, and need no storing.
    """
    systems: list[dict] = [
        {
            direction: _Untuned(split, direction)
            for direction in scored_directions(split.corpus, config)
            if len(split.pairs(direction, "train"))
        }
        for split in splits
    ]
    return PhrasePredictor(config, systems, [])


@dataclass
class _Untuned:
    split: Split
    direction: Direction
    system: "PhraseSystem | None" = None

    def __call__(self) -> "PhraseSystem":
        self.system = self.system or _trained(_training_pairs(self.split, self.direction))
        return self.system


def trained_smt(pairs: list, dev: list) -> bytes:
    return _trained(pairs, dev).to_bytes()


def _trained(pairs: Sequence, dev: Sequence = ()) -> "PhraseSystem":
    from jaxcog.smt.system import PhraseSystem  # which imports Numba

    return PhraseSystem.train(pairs, dev)


def _fit(
    split: Split, config: Config, train: Callable, load: Callable
) -> tuple[dict, dict[str, list[str]], int]:
    """Return each direction's system, each language's phones, and the count of training pairs."""
    corpus = split.corpus
    data = {
        direction: _words(split, direction)
        for direction in scored_directions(corpus, config)
        if len(split.pairs(direction, "train"))
    }
    examples = sum(len(pairs) for pairs, _ in data.values())
    largest_first = sorted(data, key=lambda direction: -len(data[direction][0]))
    calls = [data[direction] for direction in largest_first]
    trained = in_parallel(train, calls, examples)
    systems = dict(zip(largest_first, trained))
    seen: dict[str, set[str]] = {language: set() for language in corpus.languages}
    for direction, (pairs, _) in data.items():
        for language, side in zip(direction, zip(*pairs)):
            seen[language].update(*side)
    return (
        {direction: Stored(partial(bytes, systems[direction]), load) for direction in data},
        {language: sorted(phones) for language, phones in seen.items()},
        examples,
    )


def _words(split: Split, direction: Direction) -> tuple[list, list]:
    """Return the training pairs, and each dev word with its right answers."""
    forms = split.corpus.forms
    dev = [
        (forms[source].phones, [forms[gold].phones for gold in golds])
        for source, golds in split.inputs(direction, "dev").items()
    ]
    return _training_pairs(split, direction), dev


def _training_pairs(split: Split, direction: Direction) -> list[tuple[Phones, Phones]]:
    forms = split.corpus.forms
    return [(forms[s].phones, forms[t].phones) for s, t in split.pairs(direction, "train").tolist()]
