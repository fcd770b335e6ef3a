"""Train models that have never seen some cognate sets, to judge those sets' forms."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple, cast

import numpy as np

from jaxcog.config import Config, load_config
from jaxcog.data.corpus import Corpus, Phones
from jaxcog.data.overlap import has_trained_on
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.scaling import linked_sets
from jaxcog.data.selection import completed
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.filling.gaps import Gap
from jaxcog.filling.queries import queries_for
from jaxcog.jobs.job import Job
from jaxcog.jobs.training import train
from jaxcog.predicting.system import System
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.draft import Reading

FOLDS = 4
BUDGET = 0.5  # a fold trains for this share of the main model's epochs


class FoldModels(NamedTuple):
    """This has, for each of a system's models, a query for each form that it has not seen."""

    system: System
    queries: list[dict[int, Query]]

    def beams(self) -> dict[int, list[Hypothesis]]:
        asked = [list(of_fold.values()) for of_fold in self.queries]
        found = self.system.predict(asked, self.system.config.beam)
        return dict(zip(chain(*self.queries), chain(*found)))

    def logprobs(self, words: Mapping[int, Sequence[Phones]]) -> dict[int, dict[Phones, float]]:
        """Score some words in the place of each form."""
        asked = [[(q, word) for i, q in fold.items() for word in words[i]] for fold in self.queries]
        found = chain(*cast(NeuralPredictor, self.system.predictor).logprobs(asked))
        return {i: {word: next(found) for word in words[i]} for i in chain(*self.queries)}


class Folds:
    """This trains a model for each fold, all as one program, and only once for the same data."""

    def __init__(self, progress: bool) -> None:
        self.progress, self._trained = progress, dict[tuple[Config, str], System]()

    def like(self, config: Config, corpus: Corpus) -> System | None:
        """Return models like the config's. A handful of sets has none."""
        if linked_sets(corpus) < 2 * FOLDS:
            return None
        config = config.replace(
            **{"folds": FOLDS, "split": "sets", "seeds": config.seeds[:1], "languages": ()},
            members=1,  # an ensemble finds no more typos
            budget=BUDGET * config.budget,
            dev_share=0 if config.select == "last" else config.dev_share,
        )
        listed = corpus.listed and tuple(pair._replace(part="") for pair in corpus.listed)
        forms = tuple(form._replace(part="") for form in corpus.forms)
        corpus = replace(corpus, forms=forms, listed=listed)
        if (key := (config, corpus.fingerprint)) not in self._trained:
            job = Job(completed(corpus, config), Reading(corpus, Decisions(), name="folds"), None)
            self._trained[key] = train([job], progress=self.progress)[0]
        return self._trained[key]


def fold_models(
    system: System, corpus: Corpus, gaps: dict[int, Gap], trainer: Folds
) -> FoldModels | None:
    """Return models to score the forms at some indices. A handful of sets has none."""
    if system.config.is_neural and (new := _new_to(system, corpus, gaps)):
        queries = zip(new, queries_for(system, list(new.values()), is_segmented=True))
        return FoldModels(_unranked(system), [{index: query for index, query in queries if query}])
    config = system.config.replace(directions=(), ancestor="")
    if not config.is_neural or config.init or config.loss or config.optimiser:
        config = load_config("fill")
    if not (folds := trainer.like(config, corpus)):
        return None
    unseen = []
    for fold, learnt in enumerate(folds.predictor.directions):
        is_seen = folds.split_of(fold).is_trained()
        asked = {index: _query(gap, learnt) for index, gap in gaps.items() if not is_seen[index]}
        unseen.append({index: query for index, query in asked.items() if query})
    return FoldModels(_unranked(folds), unseen)


def _new_to(system: System, corpus: Corpus, gaps: dict[int, Gap]) -> dict[int, Gap]:
    """Return the gaps without the cognates that a system has trained on beside their forms.

    If it has trained on a quarter of the pairs or more, there are none.
    """
    is_trained = has_trained_on(system.split_of(0), system.config, corpus)
    between = [direction for direction in corpus.directions if not direction.is_diagonal]
    if np.concatenate([is_trained[direction] for direction in between]).mean() >= 0.25:
        return {}
    seen = {(d.source, t) for d in between for t in corpus.pairs(d)[is_trained[d], 1].tolist()}
    return {
        i: gap._replace(cognates={n: f for n, f in gap.cognates.items() if (n, i) not in seen})
        for i, gap in gaps.items()
    }


def _unranked(system: System) -> System:
    plain = {"reverse": 0, "smt_weight": 0, "smt_share": 0, "consensus": False}
    return replace(system, config=system.config.replace(beam=min(system.config.beam, 10), **plain))


def _query(gap: Gap, learnt: Collection[tuple[str, str]]) -> Query | None:
    query = Query(gap.phones, gap.language).within(learnt)
    return query if query.cognates else None
