"""Fit the `smt` setup: a phrase-based system for each direction, on all cores."""

import time
from functools import partial

from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Split
from jaxcog.metrics.fitted import Fitted
from jaxcog.smt import system
from jaxcog.smt.predictor import PhrasePredictor, in_parallel


def fit_phrase_based(split: Split, config: Config) -> Fitted[PhrasePredictor]:
    """Fit one seed, whose split is all that tells it from the others."""
    start, corpus = time.perf_counter(), split.corpus
    data = {
        direction: _words(split, direction)
        for direction in scored_directions(corpus, config)
        if len(split.pairs(direction, "train"))
    }
    examples = sum(len(pairs) for pairs, _ in data.values())
    largest_first = sorted(data, key=lambda direction: -len(data[direction][0]))
    trained = in_parallel(system.train, [data[direction] for direction in largest_first], examples)
    systems = dict(zip(largest_first, trained))
    seen: dict[str, set[str]] = {language: set() for language in corpus.languages}
    for direction, (pairs, _) in data.items():
        for language, side in zip(direction, zip(*pairs)):
            seen[language].update(*side)
    predictor = PhrasePredictor(
        config,
        [{direction: partial(bytes, systems[direction]) for direction in data}],
        [{language: sorted(phones) for language, phones in seen.items()}],
    )
    return Fitted(predictor, [split], [[]], [[]], [examples], time.perf_counter() - start)


def _words(split: Split, direction: Direction) -> tuple[list, list]:
    """Return the training pairs, and each dev word with its right answers."""
    forms = split.corpus.forms
    pairs = [
        (forms[s].phones, forms[t].phones) for s, t in split.pairs(direction, "train").tolist()
    ]
    dev = [
        (forms[source].phones, [forms[gold].phones for gold in golds])
        for source, golds in split.inputs(direction, "dev").items()
    ]
    return pairs, dev
