"""Give candidates for some gaps, each with the scores that speak for it."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import compress
from typing import NamedTuple

from jaxcog.comparative.alignment.sets import Cognates, cognates_by_set
from jaxcog.comparative.proto_forms.reconstruction import Reconstruction
from jaxcog.comparative.reflexes import lattice
from jaxcog.comparative.reflexes.classifier import reflex_columns
from jaxcog.data.names import spelt_as_in
from jaxcog.data.predictions import Candidates, Queries, Query
from jaxcog.data.splits import Split
from jaxcog.filling.ancestor import ComparativePredictor
from jaxcog.predicting.confidence import Calibration
from jaxcog.predicting.scorers import CandidateScores, Scorer
from jaxcog.predicting.system import System

# The usual weights of the columns' scores, beside the model's 1.
REFLEXES, DESCENT = 0.5, 0.3
USUAL_DAUGHTERS = 4  # `reverse` is a mean over the daughters, and more of them say more


class Candidate(NamedTuple):
    form: str
    chance: float


def scorers_of(system: System, ancestor: str | None) -> list[tuple[float, Scorer]]:
    """Return the system's rerankers and those of the aligned columns, with their usual weights."""
    if isinstance(system.predictor, ComparativePredictor):
        return []
    sets_of = cache(lambda model: training_sets(system.split_of(model)))
    given = system.split_of(0).corpus.aligned

    def by_reflexes(model: int, queries: Sequence[Query]) -> list[list[lattice.Column]]:
        return reflex_columns(sets_of(model), queries, given)

    def by_descent(model: int, queries: Sequence[Query]) -> list[list[lattice.Column]]:
        name = spelt_as_in(system.split_of(model).corpus.languages, ancestor or "")
        asked = [query.cognates for query in queries]
        return Reconstruction(sets_of(model), name, asked, given).columns(
            asked, with_classifier=False
        )

    found = [*system.scorers, (REFLEXES, _scorer(by_reflexes))]
    if not ancestor:
        return found
    if system.config.reverse and system.config.is_neural:
        found[0] = found[0][0], _by_daughters(found[0][1])
    return [*found, (DESCENT, _scorer(by_descent))]


def training_sets(split: Split) -> list[Cognates]:
    """Return the trained words of each set that has no dev pair, with each language's first."""
    forms = split.corpus.forms
    held_out = {forms[i].set for d in split.parts for i in split.pairs(d, "dev")[:, 0].tolist()}
    sets = cognates_by_set(f for f in compress(forms, split.is_trained()) if f.set not in held_out)
    return [one for one in sets.values() if len(one) > 1]


def guesses(
    system: System, ancestor: str | None, queries: list[Query], calibration: Calibration | None
) -> list[list[Candidate]]:
    """Return each query's candidates, the best first. Without a calibration, weigh as is usual."""
    scorers = scorers_of(system, ancestor)
    calibration = calibration or Calibration(tuple(weight for weight, _ in scorers))
    scored = system.scored([queries], scorers)
    return [
        [
            Candidate(" ".join(word), chance)
            for (word, _), chance in zip(found, calibration([h.logprob for h in found]))
            if word
        ]
        for found in system.ranked(scored, calibration.weights, system.config.beam)[0]
    ]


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
