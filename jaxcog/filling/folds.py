"""Train models that have never seen some cognate sets, to fit the confidence to those sets."""

import math
from collections import Counter
from dataclasses import replace
from functools import cached_property

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.names import folded
from jaxcog.data.scaling import linked_sets
from jaxcog.data.selection import completed, scored_directions
from jaxcog.data.splits import Splitter
from jaxcog.filling.calibrating import ENOUGH_SETS
from jaxcog.jobs.job import Job
from jaxcog.jobs.training import train
from jaxcog.predicting.system import System
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.draft import Reading

FOLDS = 4
BUDGET = 0.5  # a fold trains for this share of the main model's epochs


class _FirstFolds(Job):
    """This job trains only as many of the `FOLDS` as its config has."""

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.corpus, self.config.replace(folds=FOLDS))


def _sets_to_calibrate_by(corpus: Corpus, config: Config, only: str | None) -> int:
    """Count the sets with a word to predict. A proto-form should have several witnesses."""
    witnesses = Counter(
        form
        for direction in scored_directions(corpus, config)
        if not direction.is_diagonal and (not only or folded(direction.target) == folded(only))
        for form in set(corpus.pairs(direction)[:, 1].tolist())
    )
    several = [form for form, count in witnesses.items() if count > 1 and only]
    return len({corpus.forms[form].set for form in several or witnesses})


def folds_like(config: Config, corpus: Corpus, only: str | None, progress: bool) -> System | None:
    """Return models like the config's, for as many folds as hold out enough sets.

    Those must have a word in the language `only`, if one is named. A handful of sets has no folds.
    """
    if linked_sets(corpus) < 2 * FOLDS:
        return None
    sets = _sets_to_calibrate_by(corpus, config, only)
    count = min(FOLDS, math.ceil(FOLDS * ENOUGH_SETS / max(sets, 1)))
    config = config.replace(
        **{"split": "sets", "seeds": config.seeds[:1], "languages": (), "members": 1},
        folds=count if count > 1 else 0,
        budget=BUDGET * config.budget,
        dev_share=0 if config.select == "last" else config.dev_share,
    )
    listed = corpus.listed and tuple(pair._replace(part="") for pair in corpus.listed)
    forms = tuple(form._replace(part="") for form in corpus.forms)
    corpus = replace(corpus, forms=forms, listed=listed)
    job = _FirstFolds(completed(corpus, config), Reading(corpus, Decisions(), name="folds"), None)
    return train([job], progress=progress)[0]
