"""Give candidates for some gaps, each with its chance of being right."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from jaxcog.comparative.regularity import Regularity
from jaxcog.data.corpus import Phones
from jaxcog.data.names import folded, spelt_as_in
from jaxcog.data.overlap import without_leaks
from jaxcog.data.predictions import Candidates, Queries, Query
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.gaps import Gap
from jaxcog.predicting.confidence import Calibration, Scores
from jaxcog.predicting.scorers import CandidateScores, Scorer
from jaxcog.predicting.system import System, consensus_order, scores_of
from jaxcog.reading.inputs import read_words

FEW_DEV_WORDS, MOST_DEV_WORDS = 30, 1000
REGULARITY = 0.4  # the usual weight of the correspondences, beside the model's 1
RERANK_MARGIN = 10.0  # reranking with a weight of 1 seldom makes up more nats than this


class Beam(NamedTuple):
    words: list[Phones]
    scores: Scores


class Candidate(NamedTuple):
    form: str
    confidence: float


def guess(
    system: System,
    regularity: Regularity,
    gaps: Sequence[Gap],
    queries: Sequence[Query | None],
    only: str | None,
) -> list[list[Candidate]]:
    """Return each gap's candidates, the best first. `only` names the language of all the gaps.

    The rerankers' weights and the confidence are fitted to the system's dev words.
    """
    dev_queries, golds = _dev_words(system, only)
    counted: Scorer = partial(_regularity_scores, regularity)
    scorers = [*system.scorers, (REGULARITY, counted)]
    beams = _beams(system, scorers, [*dev_queries, *filter(None, queries)])
    dev, rest = beams[: len(golds)], iter(beams[len(golds) :])
    right = [b.words.index(gold) if gold in b.words else -1 for gold, b in zip(golds, dev)]
    usual = [weight for weight, _ in scorers]
    confidence = Calibration.fit([beam.scores for beam in dev], right, usual)
    found = [_ranked(next(rest), confidence, system.config.consensus) if q else [] for q in queries]
    if left := [f"{gap.language} in {gap.set}" for gap, ranked in zip(gaps, found) if not ranked]:
        warn(f"No prediction, for lack of a cognate that the model can read: {some(left)}.")
    return found


def _regularity_scores(
    regularity: Regularity, queries: Queries, found: Candidates
) -> CandidateScores:
    """Score how well the cognates follow from each candidate, by counted correspondences."""
    words = ([hypothesis.phones for hypothesis in hypotheses] for hypotheses in found[0])
    return [[regularity.logprobs(q.cognates, q.target, w) for q, w in zip(queries[0], words)]]


def _beams(system: System, scorers: list[tuple[float, Scorer]], queries: list[Query]) -> list[Beam]:
    found = system.predictor.search([queries], width := system.config.beam)[0]
    lists = [[hypothesis for hypothesis in beam[:width] if hypothesis.phones] for beam in found]
    beams, margin = [], system.config.rerank_margin or RERANK_MARGIN
    for hypotheses, scores in zip(lists, scores_of(scorers, [queries], [lists], margin)[0]):
        rows = [(hypothesis.logprob, *row) for hypothesis, row in zip(hypotheses, scores)]
        beams.append(Beam([h.phones for h in hypotheses], np.reshape(rows, (-1, 1 + len(scorers)))))
    return beams


def _ranked(beam: Beam, confidence: Calibration, by_consensus: bool) -> list[Candidate]:
    if not beam.words:
        return []
    chances = confidence(beam.scores)
    order = consensus_order(beam.words, chances) if by_consensus else np.argsort(-chances)
    return [Candidate(" ".join(beam.words[index]), float(chances[index])) for index in order]


def _dev_words(system: System, only: str | None) -> tuple[list[Query], list[Phones]]:
    """Return a query for each dev word, from all its cognates, and the right answers."""
    split = without_leaks(system.split_of(0), system.config)
    forms = split.corpus.forms
    dev = [
        (forms[target], {language: forms[index].phones for language, index in sources.items()})
        for target, sources in split.cognates(system.predictor.directions[0], "dev").items()
        if not only or folded(forms[target].language) == folded(only)
    ]
    dev = dev[:: 1 + len(dev) // MOST_DEV_WORDS]
    if len(dev) < FEW_DEV_WORDS:
        warn(f"There are only {len(dev)} dev words, so the confidences are rough.")
    return [Query(known, form.language) for form, known in dev], [form.phones for form, _ in dev]


def queries_for(system: System, gaps: Sequence[Gap], is_segmented: bool) -> list[Query | None]:
    """Return what to ask about each gap. With `is_segmented`, spaces part its cognates' phones."""
    config, predictor, corpus = system.config, system.predictor, system.split_of(0).corpus
    learnt, spelt = predictor.directions[0], cache(partial(spelt_as_in, corpus.languages))
    gaps = [
        gap._replace(
            language=spelt(gap.language), cognates={spelt(n): f for n, f in gap.cognates.items()}
        )
        for gap in gaps
    ]
    if not learnt:
        raise JaxcogError("The model diverged in training, so it predicts nothing.")
    known = {language for direction in learnt for language in direction}
    named = dict.fromkeys(language for gap in gaps for language in (gap.language, *gap.cognates))
    if gaps and known.isdisjoint(gap.language for gap in gaps):
        raise JaxcogError(
            f"The model knows {some(sorted(known), 20)}, but the forms to predict are in "
            f"{some(dict.fromkeys(gap.language for gap in gaps))}."
        )
    if strangers := [language for language in named if language not in known]:
        warn(
            f"The model was not trained on {some(strangers)}, so it neither reads nor fills those."
        )
    phones = {}
    for language in known.intersection(named):
        texts = list({gap.cognates[language]: 0 for gap in gaps if language in gap.cognates})
        words = [tuple(text.split()) for text in texts]
        if not is_segmented:
            inventory = predictor.inventory(language)
            words = read_words(texts, language, corpus.notation[language], inventory, config)
        phones[language] = dict(zip(texts, words))

    def query(gap: Gap) -> Query | None:
        usable = (name for name in gap.cognates if (name, gap.language) in learnt)
        cognates = {name: word for name in usable if (word := phones[name][gap.cognates[name]])}
        return Query(cognates, gap.language) if cognates else None

    return list(map(query, gaps))
