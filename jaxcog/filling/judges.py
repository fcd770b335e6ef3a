"""Have each attested form scored by a model that never saw its cognate set."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple

from jaxcog.comparative.regularity import Oddity
from jaxcog.config import load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.splits import Split
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.fit import fit
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.guesses import queries_for
from jaxcog.jobs.progress import progress, where

FOLDS, BUDGET = 4, 0.6  # a judge trains for this share of a guesser's epochs


class Opinion(NamedTuple):
    """`Opinion` is what a model makes of a form that it has not seen."""

    logprob: float
    others: list[Hypothesis]  # the beam's, and last the form as its correspondences would mend it


def opinions(
    guesser: Guesser,
    corpus: Corpus,
    gaps: dict[int, Gap],
    oddities: dict[int, Oddity],
    is_shown: bool,
) -> dict[int, Opinion]:
    """Return an opinion of each form that a model can read. A handful of sets gets none."""
    if _may_judge(guesser, corpus):
        predictor, forms = guesser.predictor, [list(gaps)]
        queries = [queries_for(guesser, list(gaps.values()), is_read=True)]
    elif len({gap.set for gap in gaps.values()}) >= 2 * FOLDS:
        predictor, splits = _cross_validated(guesser, corpus, is_shown)
        forms = [[i for i in gaps if not seen[i]] for seen in map(Split.is_trained, splits)]
        queries = [
            [_query(gaps[index], learnt) for index in own]
            for own, learnt in zip(forms, predictor.directions)
        ]
    else:
        return {}
    assert isinstance(predictor, NeuralPredictor)
    asked = [[(i, q) for i, q in zip(*own) if q] for own in zip(forms, queries)]
    beams = predictor.predict([[query for _, query in own] for own in asked], predictor.config.beam)
    given, mended = (
        predictor.logprobs([[(query, words(i)) for i, query in own] for own in asked])
        for words in (lambda i: corpus.forms[i].phones, lambda i: oddities[i].mended)
    )
    return {
        index: Opinion(logprob, [*beam, Hypothesis(oddities[index].mended, other)])
        for own in zip(asked, beams, given, mended)
        for (index, _), beam, logprob, other in zip(*own)
    }


def _may_judge(guesser: Guesser, corpus: Corpus) -> bool:
    """Tell whether a guesser can score given forms, and has learnt from other words than these."""
    if not isinstance(guesser.predictor, NeuralPredictor):
        return False
    learnt = guesser.split.corpus.forms
    seen = {form.phones for form, is_in in zip(learnt, guesser.split.is_trained()) if is_in}
    return sum(form.phones in seen for form in corpus.forms) < 0.25 * len(corpus.forms)


def _cross_validated(
    guesser: Guesser, corpus: Corpus, is_shown: bool
) -> tuple[NeuralPredictor, Sequence[Split]]:
    """Train a model like the guesser's for each fold, all as one program."""
    config = guesser.config
    if config.setup == "smt" or config.init or config.loss or config.optimiser:
        config = load_config("fill")
    config = config.replace(
        **{"folds": FOLDS, "split": "sets", "members": 1, "seeds": config.seeds[:1]},
        **{"budget": BUDGET * config.budget, "directions": (), "reverse": 0, "consensus": False},
        dev_share=0 if config.select == "last" else config.dev_share,
    )
    listed = corpus.listed and tuple(pair._replace(part="") for pair in corpus.listed)
    corpus = replace(corpus, forms=tuple(f._replace(part="") for f in corpus.forms), listed=listed)
    with progress(f"Training {FOLDS} folds for the doubts, {where(config, 1)}", is_shown) as bar:
        fitted = fit(corpus, config, callbacks=[bar])
    return fitted.predictor, fitted.splits


def _query(gap: Gap, learnt: Collection[tuple[str, str]]) -> Query | None:
    cognates = {name: word for name, word in gap.phones.items() if (name, gap.language) in learnt}
    return Query(cognates, gap.language) if cognates else None
