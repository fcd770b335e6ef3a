"""Give candidates for some gaps, each with the scores that speak for it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from jaxcog.comparative import lattice
from jaxcog.comparative.columns import Cognates
from jaxcog.comparative.proto_forms import Reconstruction
from jaxcog.comparative.reflexes import reflex_columns
from jaxcog.data.corpus import Phones
from jaxcog.data.names import spelt_as_in
from jaxcog.data.predictions import Candidates, Queries, Query
from jaxcog.data.splits import Split
from jaxcog.filling.ancestor import ComparativePredictor
from jaxcog.predicting.confidence import Calibration, Scores
from jaxcog.predicting.scorers import CandidateScores, Scorer
from jaxcog.predicting.system import System, scores_of

# The usual weights of the columns' scores, beside the model's 1.
REFLEXES, DESCENT = 0.5, 0.3
RERANK_MARGIN = 6.0  # reranking with a weight of 1 seldom makes up more nats than this
USUAL_DAUGHTERS = 4  # `reverse` is a mean over the daughters, and more of them say more


class Beam(NamedTuple):
    words: list[Phones]
    scores: Scores


class Candidate(NamedTuple):
    form: str
    chance: float


def scorers_of(system: System, ancestor: str | None) -> list[tuple[float, Scorer]]:
    """Return the system's rerankers and those of the aligned columns, with their usual weights."""
    if isinstance(system.predictor, ComparativePredictor):
        return []
    sets_of = cache(lambda model: training_sets(system.split_of(model)))

    def by_reflexes(model: int, queries: Sequence[Query]) -> list[list[lattice.Column]]:
        return reflex_columns(sets_of(model), queries)

    def by_descent(model: int, queries: Sequence[Query]) -> list[list[lattice.Column]]:
        name = spelt_as_in(system.split_of(model).corpus.languages, ancestor or "")
        asked = [query.cognates for query in queries]
        return Reconstruction(sets_of(model), name, asked).columns(asked)

    found = [*system.scorers, (REFLEXES, _scorer(by_reflexes))]
    if not ancestor:
        return found
    if system.config.reverse and system.config.is_neural:
        found[0] = found[0][0], _by_daughters(found[0][1])
    return [*found, (DESCENT, _scorer(by_descent))]


def training_sets(split: Split) -> list[Cognates]:
    """Return the trained words of each set that has no dev pair, with each language's first."""
    forms, sets = split.corpus.forms, dict[str, dict[str, Phones]]()
    held_out = {forms[i].set for d in split.parts for i in split.pairs(d, "dev")[:, 0].tolist()}
    for index in np.flatnonzero(split.is_trained()).tolist():
        if (form := forms[index]).set not in held_out:
            sets.setdefault(form.set, {}).setdefault(form.language, form.phones)
    return [one for one in sets.values() if len(one) > 1]


def beams(system: System, scorers: list[tuple[float, Scorer]], queries: Queries) -> list[Beam]:
    """Return the scored candidates of each model's queries, end to end."""
    found = system.predictor.search(queries, width := system.config.beam)
    found = [[[h for h in beam[:width] if h.phones] for beam in lists] for lists in found]
    margin = system.config.rerank_margin or RERANK_MARGIN
    return [
        Beam(
            [hypothesis.phones for hypothesis in hypotheses],
            np.reshape(
                [(h.logprob, *row) for h, row in zip(hypotheses, rows)], (-1, 1 + len(scorers))
            ),
        )
        for of_model in zip(found, scores_of(scorers, queries, found, margin))
        for hypotheses, rows in zip(*of_model)
    ]


def ranked(beam: Beam, calibration: Calibration) -> list[Candidate]:
    """Return a beam's candidates, the likeliest first."""
    chances = calibration(beam.scores).tolist() if beam.words else []
    found = (Candidate(" ".join(word), chance) for word, chance in zip(beam.words, chances))
    return sorted(found, key=lambda candidate: -candidate.chance)


def _scorer(columns_of: Callable[[int, Sequence[Query]], list[list[lattice.Column]]]) -> Scorer:
    def score(queries: Queries, found: Candidates) -> CandidateScores:
        return [
            [
                [lattice.logprob(columns, word) if columns else 0.0 for word, _ in hypotheses]
                for columns, hypotheses in zip(columns_of(model, asked) if asked else [], lists)
            ]
            for model, (asked, lists) in enumerate(zip(queries, found))
        ]

    return score


def _by_daughters(scorer: Scorer) -> Scorer:
    def score(queries: Queries, found: Candidates) -> CandidateScores:
        return [
            [
                [value * (len(query.cognates) / USUAL_DAUGHTERS) ** 0.5 for value in values]
                for query, values in zip(*of_model)
            ]
            for of_model in zip(queries, scorer(queries, found))
        ]

    return score
