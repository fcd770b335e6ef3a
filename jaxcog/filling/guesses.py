"""A guesser gives candidates for some gaps, each with its chance of being right."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from jaxcog.comparative.regularity import Regularity
from jaxcog.data.corpus import Phones
from jaxcog.data.inputs import read_words
from jaxcog.data.names import folded, spelt_as_in
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.confidence import Calibration, Scores
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesser import Guesser
from jaxcog.metrics.n_best import consensus_order

FEW_DEV_WORDS, MOST_DEV_WORDS = 30, 1000
REGULARITY = 0.4  # the usual weight of the correspondences, beside the model's 1
REACH = 10.0  # reranking with a weight of 1 seldom makes up more nats than this


class Beam(NamedTuple):
    words: list[Phones]
    scores: Scores


class Candidate(NamedTuple):
    form: str
    confidence: float


def guess(
    guesser: Guesser,
    regularity: Regularity,
    gaps: Sequence[Gap],
    queries: Sequence[Query | None],
    only: str | None,
) -> list[list[Candidate]]:
    """Return each gap's candidates, the best first. `only` names the language of all the gaps."""
    dev_queries, golds = _dev_words(guesser, only)
    beams = _beams(guesser, regularity, [*dev_queries, *filter(None, queries)])
    dev, rest = beams[: len(golds)], iter(beams[len(golds) :])
    right = [b.words.index(gold) if gold in b.words else -1 for gold, b in zip(golds, dev)]
    usual = guesser.config.reverse, REGULARITY
    confidence = Calibration.fit([beam.scores for beam in dev], right, usual)
    found = [
        _ranked(next(rest), confidence, guesser.config.consensus) if q else [] for q in queries
    ]
    if left := [f"{gap.language} in {gap.set}" for gap, own in zip(gaps, found) if not own]:
        warn(f"No prediction, for lack of a cognate that the model can read: {some(left)}.")
    return found


def _beams(guesser: Guesser, regularity: Regularity, queries: list[Query]) -> list[Beam]:
    """Also score how well the cognates follow from each candidate, by the model and by counts."""
    predictor, config = guesser.predictor, guesser.config
    reranker = predictor if isinstance(predictor, NeuralPredictor) and config.reverse else None
    search = reranker.beams if reranker else predictor.predict
    lists = [[own for own in beam if own.phones] for beam in search([queries], config.beam)[0]]
    near = [_within(REACH * max(config.reverse, REGULARITY), hypotheses) for hypotheses in lists]
    if reranker:
        reverse = reranker.reverse_logprobs([queries], [near])[0]
    else:
        reverse = [[0.0] * len(hypotheses) for hypotheses in near]
    beams = []
    for query, hypotheses, scored, backwards in zip(queries, lists, near, reverse):
        counted = regularity.logprobs(query.cognates, query.target, [h.phones for h in scored])
        beams.append(_beam(hypotheses, dict(zip(scored, zip(backwards, counted)))))
    return beams


def _within(margin: float, hypotheses: Sequence[Hypothesis]) -> list[Hypothesis]:
    """Return the hypotheses that reranking could put first. Scoring the others would be slow."""
    best = max((own.logprob for own in hypotheses), default=0.0)
    return [own for own in hypotheses if own.logprob >= best - margin]


def _beam(hypotheses: Sequence[Hypothesis], scores: Mapping[Hypothesis, Sequence[float]]) -> Beam:
    """A hypothesis that was not scored gets the worst of the others' scores."""
    worst = [min(column) for column in zip(*scores.values())]
    rows = [(own.logprob, *scores.get(own, worst)) for own in hypotheses]
    return Beam([own.phones for own in hypotheses], np.reshape(rows, (-1, 3)))


def _ranked(beam: Beam, confidence: Calibration, by_consensus: bool) -> list[Candidate]:
    if not beam.words:
        return []
    chances = confidence(beam.scores)
    order = consensus_order(beam.words, chances) if by_consensus else np.argsort(-chances)
    return [Candidate(" ".join(beam.words[index]), float(chances[index])) for index in order]


def _dev_words(guesser: Guesser, only: str | None) -> tuple[list[Query], list[Phones]]:
    """Return a query for each dev word, from all its cognates, and the right answers."""
    forms = guesser.split.corpus.forms
    dev = [
        (forms[target], {language: forms[index].phones for language, index in sources.items()})
        for target, sources in guesser.split.cognates(
            guesser.predictor.directions[0], "dev"
        ).items()
        if not only or folded(forms[target].language) == folded(only)
    ]
    dev = dev[:: 1 + len(dev) // MOST_DEV_WORDS]
    if len(dev) < FEW_DEV_WORDS:
        warn(f"There are only {len(dev)} dev words, so the confidences are rough.")
    return [Query(known, form.language) for form, known in dev], [form.phones for form, _ in dev]


def queries_for(guesser: Guesser, gaps: Sequence[Gap], is_read: bool) -> list[Query | None]:
    """Return what to ask about each gap. With `is_read`, its cognates are a corpus's phones."""
    config, predictor, corpus = guesser.config, guesser.predictor, guesser.split.corpus
    learnt, spelt = predictor.directions[0], cache(partial(spelt_as_in, corpus.languages))
    gaps = [
        gap._replace(
            language=spelt(gap.language), cognates={spelt(n): f for n, f in gap.cognates.items()}
        )
        for gap in gaps
    ]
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
        words = (
            [tuple(text.split()) for text in texts]
            if is_read
            else read_words(
                texts, language, corpus.notation[language], predictor.inventory(language), config
            )
        )
        phones[language] = dict(zip(texts, words))
    cognates = (
        {
            language: phones[language][text]
            for language, text in gap.cognates.items()
            if (language, gap.language) in learnt and phones[language][text]
        }
        for gap in gaps
    )
    return [
        Query(sources, gap.language) if sources else None for gap, sources in zip(gaps, cognates)
    ]
