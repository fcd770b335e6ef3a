"""Have each attested form scored by a model that never saw its cognate set."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from jaxcog.config import load_config
from jaxcog.data.corpus import Corpus, Phones
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.selection import completed
from jaxcog.data.splits import Split
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.fit import fit
from jaxcog.filling.gaps import Gap
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.guesses import queries_for
from jaxcog.jobs.progress import progress, where

FOLDS, MEMBERS = 4, 2
BUDGET = 0.5  # a judge trains for this share of a guesser's epochs


class Judges(NamedTuple):
    """`Judges` has, for each of a predictor's folds, a query for each form that it has not seen."""

    predictor: NeuralPredictor
    queries: list[dict[int, Query]]

    def beams(self) -> dict[int, list[Hypothesis]]:
        asked = [list(own.values()) for own in self.queries]
        found = self.predictor.predict(asked, self.predictor.config.beam)
        return {index: beam for own in zip(self.queries, found) for index, beam in zip(*own)}

    def logprobs(self, words: Mapping[int, Sequence[Phones]]) -> dict[int, dict[Phones, float]]:
        """Score some words in the place of each form."""
        asked = [[(q, word) for i, q in own.items() for word in words[i]] for own in self.queries]
        found = map(iter, self.predictor.logprobs(asked))
        return {
            index: {word: next(values) for word in words[index]}
            for own, values in zip(self.queries, found)
            for index in own
        }


def judges_for(
    guesser: Guesser, corpus: Corpus, gaps: dict[int, Gap], is_shown: bool
) -> Judges | None:
    """Return judges of the forms at some indices. A handful of sets has none."""
    if isinstance(guesser.predictor, NeuralPredictor) and _is_new_to(guesser, corpus):
        queries = zip(gaps, queries_for(guesser, list(gaps.values()), is_read=True))
        return Judges(guesser.predictor, [{index: query for index, query in queries if query}])
    if len({gap.set for gap in gaps.values()}) < 2 * FOLDS:
        return None
    predictor, splits = _cross_validated(guesser, corpus, is_shown)
    unseen = [
        {i: query for i, gap in gaps.items() if not seen[i] and (query := _query(gap, learnt))}
        for seen, learnt in zip(map(Split.is_trained, splits), predictor.directions)
    ]
    return Judges(predictor, unseen)


def _is_new_to(guesser: Guesser, corpus: Corpus) -> bool:
    """Tell whether a guesser has trained on under a quarter of a corpus's pairs of words."""
    ours, learnt = (
        {
            (own.forms[source].phones, own.forms[target].phones)
            for direction in own.directions
            if not direction.is_diagonal
            for source, target, _ in own.pairs(direction).tolist()
        }
        for own in (corpus, guesser.split.training_corpus())
    )
    return len(ours & learnt) < 0.25 * len(ours)


def _cross_validated(
    guesser: Guesser, corpus: Corpus, is_shown: bool
) -> tuple[NeuralPredictor, Sequence[Split]]:
    """Train a model like the guesser's for each fold, all as one program."""
    config = guesser.config
    if config.setup == "smt" or config.init or config.loss or config.optimiser:
        config = completed(corpus, load_config("fill", ancestor=""))
    config = config.replace(
        **{"folds": FOLDS, "split": "sets", "seeds": config.seeds[:1]},
        members=min(config.members, MEMBERS),
        **{
            "budget": BUDGET * config.budget,
            "directions": (),
            "reverse": 0,
            "consensus": False,
            "beam": min(config.beam, 10),
        },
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
