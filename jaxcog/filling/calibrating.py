"""Fit the rerankers' weights and the confidence to words that a model has not trained on."""

import dataclasses
from collections.abc import Callable
from itertools import chain
from pathlib import Path

import numpy as np

from jaxcog.data.corpus import Phones
from jaxcog.data.names import folded
from jaxcog.data.overlap import without_leaks
from jaxcog.data.predictions import Candidates, Query
from jaxcog.filling.guesses import scorers_of
from jaxcog.predicting.confidence import Calibration
from jaxcog.predicting.system import ScoreRows, System
from jaxcog.runs.folder import read_json, write_json

# The words of one cognate set are mostly right or wrong together, so it is sets that count.
FEWEST_SETS, ENOUGH_SETS = 15, 100
MOST_WORDS = 600
SHAPING = "smt_share", "length_penalty"  # these too change the lists that are calibrated
FILE = "confidence.json"  # in a kept run

HeldOut = list[tuple[str, Query, Phones]]  # each word's set, its query and its right answer


def calibration_of(
    system: System, only: str | None, folds: Callable[[], System | None] | None, run: Path | None
) -> Calibration | None:
    """Return a calibration, or None where too few words are held out to show a confidence.

    That is by dev words where they are many, and else by `folds`, if those may be trained. What
    they gave is stored in the `run`. `only` names the language of all the gaps.
    """
    config, stored = system.config, run and run / FILE
    key = str([only and folded(only), config.beam, *(weight for weight, _ in system.scorers)])
    key += "".join(f" {name}={value}" for name in SHAPING if (value := getattr(config, name)))
    kept = read_json(stored) if stored and stored.exists() else {}
    if key in kept:
        return Calibration(tuple(kept[key][0]), *kept[key][1:])
    dev = _held_out(system, 0, "dev", only)
    if _sets([dev]) >= ENOUGH_SETS or not folds or not (models := folds()):
        return _fitted(system, [dev], only)
    models = dataclasses.replace(models, config=config)
    words: list[HeldOut] = []
    for fold in range(len(models.predictor.directions)):
        words.append(_held_out(models, fold, "test", only) if _sets(words) < ENOUGH_SETS else [])
    if (found := _fitted(models, words, only)) and stored:
        write_json(stored, kept | {key: found})
    return found


def _fitted(system: System, words: list[HeldOut], only: str | None) -> Calibration | None:
    if _sets(words) < FEWEST_SETS:
        return None
    words = [own[:: 1 + sum(map(len, words)) // MOST_WORDS] for own in words]
    scorers = scorers_of(system, only)
    scored = system.scored([[query for _, query, _ in own] for own in words], scorers)
    golds = [gold for own in words for *_, gold in own]

    def fit(found: Candidates, scores: list[list[ScoreRows]], usual: list[float]) -> Calibration:
        lists = list(chain.from_iterable(found))
        rows: list = list(chain.from_iterable(scores)) or [[()] * len(one) for one in lists]
        tables = [
            np.reshape([(h.logprob, *row) for h, row in zip(*word)], (-1, 1 + len(usual)))
            for word in zip(lists, rows)
        ]
        places = [{h.phones: place for place, h in enumerate(one)} for one in lists]
        return Calibration.fit(tables, [at.get(gold, -1) for at, gold in zip(places, golds)], usual)

    # First the rerankers' weights, and then the confidence in the lists that a user would get.
    weights = fit(scored.found, scored.scores, [weight for weight, _ in scorers]).weights
    return fit(system.ranked(scored, weights, system.config.beam), [], [])._replace(weights=weights)


def _held_out(system: System, model: int, part: str, only: str | None) -> HeldOut:
    """Return a query for each word of a part, from all its cognates."""
    split = system.split_of(model)
    if system.config.split == "pairs" or system.config.init:
        split = without_leaks(split, system.config)
    forms, learnt = split.corpus.forms, system.predictor.directions[model]
    found = [
        (
            form.set,
            Query({n: forms[i].phones for n, i in sources.items()}, form.language),
            form.phones,
        )
        for target, sources in split.cognates([d for d in learnt if d in split.parts], part).items()
        for form in [forms[target]]
        if not only or folded(form.language) == folded(only)
    ]
    several = [word for word in found if len(word[1].cognates) > 1]
    return several or found if only else found


def _sets(words: list[HeldOut]) -> int:
    return len({name for own in words for name, *_ in own})
