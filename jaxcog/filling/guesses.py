"""A guesser gives candidates for some gaps, each with its chance of being right."""

from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from jaxcog.data.inputs import read_words
from jaxcog.data.names import folded, spelt_as_in
from jaxcog.data.predictions import Query
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.confidence import Calibration
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesser import Guesser

FEW_DEV_WORDS, MOST_DEV_WORDS = 30, 1000


class Candidate(NamedTuple):
    form: str
    confidence: float


def guess(
    guesser: Guesser, gaps: Sequence[Gap], queries: Sequence[Query | None], only: str | None
) -> list[list[Candidate]]:
    """Return each gap's candidates, the best first."""
    predictor = guesser.predictor
    found = iter(predictor.predict([[query for query in queries if query]], guesser.config.beam)[0])
    lists = [next(found) if query else [] for query in queries]
    if left := [
        f"{gap.language} in {gap.set}" for gap, hypotheses in zip(gaps, lists) if not hypotheses
    ]:
        warn(f"No prediction, for lack of a cognate that the model can read: {some(left)}.")
    confidence = calibration(guesser, only)
    return [
        [Candidate(" ".join(h.phones), p) for h, p in zip(hypotheses, confidence(hypotheses))]
        for hypotheses in lists
    ]


def calibration(guesser: Guesser, only: str | None) -> Calibration:
    """Fit the confidence to the dev words, or those of `only` one language."""
    predictor, split, forms = guesser.predictor, guesser.split, guesser.split.corpus.forms
    dev = list(split.cognates(predictor.directions[0], "dev").items())
    dev = [word for word in dev if not only or folded(forms[word[0]].language) == folded(only)]
    dev = dev[:: 1 + len(dev) // MOST_DEV_WORDS]
    if len(dev) < FEW_DEV_WORDS:
        warn(f"There are only {len(dev)} dev words, so the confidences are rough.")
    queries = [
        Query(
            {language: forms[i].phones for language, i in sources.items()}, forms[target].language
        )
        for target, sources in dev
    ]
    lists = predictor.predict([queries], guesser.config.beam)[0]
    right = [
        next((i for i, h in enumerate(hypotheses) if h.phones == forms[target].phones), -1)
        for (target, _), hypotheses in zip(dev, lists)
    ]
    return Calibration.fit(lists, right)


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
