"""A guesser gives candidates for some gaps, each with its chance of being right."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from jaxcog.comparative.regularity import Regularity
from jaxcog.data.corpus import Phones
from jaxcog.data.inputs import read_words
from jaxcog.data.names import folded, spelt_as_in
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.confidence import Calibration
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesser import Guesser
from jaxcog.metrics.n_best import consensus_order, moved

FEW_DEV_WORDS, MOST_DEV_WORDS = 30, 1000
REGULARITY = 0.4  # the weight of the correspondences, beside the model's 1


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
    asked = [*dev_queries, *filter(None, queries)]
    beams = guesser.predictor.predict([asked], guesser.config.beam)[0]
    lists = [_by_regularity(regularity, query, beam) for query, beam in zip(asked, beams)]
    right = [
        next((index for index, own in enumerate(hypotheses) if own.phones == gold), -1)
        for gold, hypotheses in zip(golds, lists)
    ]
    confidence, rest = Calibration.fit(lists[: len(golds)], right), iter(lists[len(golds) :])
    lists = [next(rest) if query else [] for query in queries]
    if left := [f"{gap.language} in {gap.set}" for gap, found in zip(gaps, lists) if not found]:
        warn(f"No prediction, for lack of a cognate that the model can read: {some(left)}.")
    return [
        _ranked(found, confidence, guesser.config.consensus) if found else [] for found in lists
    ]


def _by_regularity(
    regularity: Regularity, query: Query, beam: list[Hypothesis]
) -> list[Hypothesis]:
    """Favour the candidates from which the cognates follow by regular correspondences."""
    beam = [hypothesis for hypothesis in beam if hypothesis.phones]
    logprobs = regularity.logprobs(query.cognates, query.target, [own.phones for own in beam])
    return moved(beam, [REGULARITY * logprob for logprob in logprobs])


def _ranked(
    found: list[Hypothesis], confidence: Calibration, by_consensus: bool
) -> list[Candidate]:
    words, chances = [hypothesis.phones for hypothesis in found], np.array(confidence(found))
    order = consensus_order(words, chances) if by_consensus else np.argsort(-chances, kind="stable")
    return [Candidate(" ".join(words[index]), float(chances[index])) for index in order]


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
