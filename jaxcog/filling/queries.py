"""Turn gaps into what a system is asked."""

from collections.abc import Sequence
from functools import cache, partial

from jaxcog.data.names import spelt_as_in
from jaxcog.data.predictions import Query
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.filling.gaps import Gap
from jaxcog.predicting.system import System
from jaxcog.reading.inputs import read_words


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
    for language in known & {language for gap in gaps for language in gap.cognates}:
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
