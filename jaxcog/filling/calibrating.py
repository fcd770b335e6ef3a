"""Fit the rerankers' weights and the confidence to words that a model has not trained on."""

import dataclasses
from collections.abc import Callable
from pathlib import Path

from jaxcog.data.corpus import Phones
from jaxcog.data.names import folded
from jaxcog.data.overlap import without_leaks
from jaxcog.data.predictions import Query
from jaxcog.filling.guesses import beams, scorers_of
from jaxcog.predicting.confidence import Calibration
from jaxcog.predicting.system import System
from jaxcog.runs.folder import read_json, write_json

# The words of one cognate set are mostly right or wrong together, so it is sets that count.
FEWEST_SETS, ENOUGH_SETS = 15, 100
MOST_WORDS = 600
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
    found = beams(system, scorers, [[query for _, query, _ in own] for own in words])
    golds = (gold for own in words for *_, gold in own)
    right = [beam.words.index(g) if g in beam.words else -1 for g, beam in zip(golds, found)]
    return Calibration.fit([beam.scores for beam in found], right, [w for w, _ in scorers])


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
