"""Rank the attested forms by how likely each is to be a mistake.

Each is judged by a model that never saw its cognate set, and by its correspondences.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from rapidfuzz.distance import Levenshtein

from jaxcog.comparative.alignment import GAP, sounds_of
from jaxcog.comparative.evidence import Evidence
from jaxcog.comparative.regularity import Oddity, Regularity
from jaxcog.config import load_config
from jaxcog.data.corpus import Corpus, Form, Phones
from jaxcog.data.phonology import is_close
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.splits import Split
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.fit import fit
from jaxcog.filling.gaps import Gap, cognates_in
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.guesses import queries_for
from jaxcog.jobs.progress import progress, where

FOLDS, BUDGET = 4, 0.6  # a judge trains for this share of a guesser's epochs
NATS_AN_EDIT = 2.0  # the expected form is a likely one that is near the attested one


class Opinion(NamedTuple):
    """`Opinion` is what a model makes of a form that it has not seen."""

    logprob: float
    others: list[Hypothesis]  # the beam's, and the form as its correspondences would mend it


class Doubt(NamedTuple):
    form: Form
    cognates: dict[str, str]
    surprise: float
    expected: Phones

    @property
    def odd_phone(self) -> str:
        """This says where the form differs from the expected one, as in `k for t`."""
        ours, theirs = sounds_of(self.form.phones), sounds_of(self.expected)
        changes = [
            f"{' '.join(ours[i:j]) or GAP} for {' '.join(theirs[k:m]) or GAP}"
            for kind, i, j, k, m in Levenshtein.opcodes(ours, theirs)
            if kind != "equal"
        ]
        return ", ".join(changes)


def doubts(guesser: Guesser, evidence: Evidence, is_shown: bool) -> list[Doubt]:
    """Return the forms of `evidence` that have cognates, the most doubtful first."""
    found = [_doubt(*signs) for signs in signs_of(guesser, evidence, is_shown)]
    return sorted(found, key=lambda doubt: -doubt.surprise)


def signs_of(
    guesser: Guesser, evidence: Evidence, is_shown: bool
) -> Iterator[tuple[Form, dict[str, str], Oddity, Opinion | None]]:
    corpus, regularity = evidence.corpus, Regularity(evidence)
    sets = {name: cognates_in(corpus, name) for name in {form.set for form in corpus.forms}}
    gaps = {
        index: Gap(f.set, f.gloss, f.language, others)
        for index, f in enumerate(corpus.forms)
        if (others := {name: word for name, word in sets[f.set].items() if name != f.language})
        and sounds_of(f.phones)
    }
    oddities = {
        index: regularity.oddity(gap.phones, gap.language, corpus.forms[index].phones)
        for index, gap in gaps.items()
    }
    opinions = _opinions(guesser, corpus, gaps, oddities, is_shown) if gaps else {}
    for index, gap in gaps.items():
        yield corpus.forms[index], gap.cognates, oddities[index], opinions.get(index)


def _doubt(form: Form, cognates: dict[str, str], oddity: Oddity, opinion: Opinion | None) -> Doubt:
    """Weigh the signs of a slip. The weights come from typos planted by `benchmarks/typos.py`."""
    sounds, likelier = sounds_of(form.phones), oddity.nats
    near, expected = oddity.mended, oddity.mended if oddity.nats > 0 else form.phones
    if opinion:
        edits = {h: OSA.distance(sounds_of(h.phones), sounds) for h in opinion.others}
        neighbours = [h for h in edits if edits[h] == 1] or opinion.others[-1:]
        near, logprob = max(neighbours, key=lambda hypothesis: hypothesis.logprob)
        likelier = logprob - opinion.logprob
        edits[Hypothesis(form.phones, opinion.logprob)] = 0
        expected = max(edits, key=lambda h: h.logprob - NATS_AN_EDIT * edits[h]).phones
    changed = [pair for pair in zip(sounds, sounds_of(near)) if pair[0] != pair[1]]
    is_slight = len(sounds) == len(sounds_of(near)) and len(changed) == 1 and is_close(*changed[0])
    is_shared = sounds in [sounds_of(tuple(word.split())) for word in cognates.values()]
    surprise = 1.4 * _damped(oddity.nats) + 1.2 * _damped(likelier) + 0.6 * math.log(len(cognates))
    return Doubt(form, cognates, surprise - is_slight - is_shared, expected)


def _damped(nats: float) -> float:
    return math.copysign(math.log1p(abs(nats)), nats)


def _opinions(
    guesser: Guesser,
    corpus: Corpus,
    gaps: dict[int, Gap],
    oddities: dict[int, Oddity],
    is_shown: bool,
) -> dict[int, Opinion]:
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


def _query(gap: Gap, learnt: Sequence[tuple[str, str]]) -> Query | None:
    cognates = {name: word for name, word in gap.phones.items() if (name, gap.language) in learnt}
    return Query(cognates, gap.language) if cognates else None
