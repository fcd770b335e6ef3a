"""Rank the attested forms by how likely each is to be a mistake.

A slip is one change away from a form that is far likelier and more regular. The weights of the
signs were fitted to typos that `benchmarks/typos.py` planted in eight families.
"""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein

from jaxcog.comparative.alignment.sets import Cognates, cognates_by_set
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.reflexes import lattice
from jaxcog.comparative.reflexes.classifier import reflex_columns
from jaxcog.comparative.reflexes.regularity import Correction, Regularity
from jaxcog.config import Config
from jaxcog.data.corpus import Form, Phones
from jaxcog.data.phones import GAP, sounds_of
from jaxcog.data.phonology import is_close
from jaxcog.data.predictions import Query
from jaxcog.data.splits import Splitter

NATS_AN_EDIT = 2.0  # the expected form is a likely one that is near the attested one
UNRELATED = 0.75  # a form that differs from the expected one in this share may be another word
CORRECTIONS = 6  # so many of the most regular changes are scored
FOLDS = 4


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
            (ours[step.src_start : step.src_end], theirs[step.dest_start : step.dest_end])
            for step in Levenshtein.opcodes(ours, theirs)
            if step.tag != "equal"
        ]
        return ", ".join(f"{' '.join(a) or GAP} for {' '.join(b) or GAP}" for a, b in changes)


def doubts(evidence: Evidence, known: Sequence[Cognates] = ()) -> list[Doubt]:
    """Return the forms of `evidence` that have cognates, the most doubtful first.

    The classifier that judges a set learns from the other folds, and from those `known` sets of
    other data that have none of its fold's words.
    """
    corpus, regularity = evidence.corpus, Regularity(evidence)
    sets = {name: one for name, one in cognates_by_set(corpus.forms).items() if len(one) > 1}
    groups = Splitter(corpus, Config()).groups.tolist()  # sets that share words share a fold
    fold_of = {f.set: group % FOLDS for f, group in zip(corpus.forms, groups) if f.set in sets}
    found: dict[Form, Doubt | None] = {}
    for fold in range(FOLDS):
        forms = [f for f in corpus.forms if fold_of.get(f.set) == fold and sounds_of(f.phones)]
        queries = [
            Query({n: word for n, word in sets[f.set].items() if n != f.language}, f.language)
            for f in forms
        ]
        words = {form[:2] for form in forms}
        learnt: list[Cognates] = [one for name, one in sets.items() if fold_of[name] != fold]
        learnt += [one for one in known if words.isdisjoint(one.items())]
        columns = reflex_columns(learnt, queries, corpus.aligned) if forms else []
        found |= dict(zip(forms, map(partial(_doubt, regularity), forms, queries, columns)))
    return sorted(filter(None, map(found.get, corpus.forms)), key=lambda doubt: -doubt.surprise)


def _doubt(
    regularity: Regularity, form: Form, query: Query, columns: list[lattice.Column]
) -> Doubt | None:
    """Sum the odds of each slip, and of a loan. With no classifier, regularity decides."""
    word, sounds = form.phones, sounds_of(form.phones)
    corrections = regularity.corrections(query.cognates, form.language, word, CORRECTIONS)
    if not corrections:
        return None
    cognates, shapes = [*map(sounds_of, query.cognates.values())], regularity.shapes(*form[:2])
    best = tuple(phone for column in columns for phone in max(column, key=column.__getitem__))
    if columns:
        words = word, best, *(one.word for one in corrections)
        logprobs = {other: lattice.logprob(columns, other) for other in words}
    else:
        logprobs = {word: 0.0} | {one.word: one.gain for one in corrections}

    def odds(correction: Correction) -> float:
        other, regular = correction.word, correction.correspondences
        (by_sounds, by_kinds), changed = shapes(other), sum(a != b for a, b in zip(word, other))
        return (
            1.15 * _damped(regular + by_sounds + by_kinds)
            + 0.35 * _damped(regular)
            + 0.7 * _damped(by_kinds)
            + 0.45 * _damped(logprobs[other] - logprobs[word])
            + 0.35 * _damped(min(logprobs[other], 0))
            - 0.5 * min(OSA.normalized_distance(sounds_of(other), own) for own in cognates)
            - 1.3 * _is_slight(word, other)
            + 0.95 * (len(word) == len(other) and changed == 2)  # a swap
            - 3 * correction.undoes_a_shared_loss  # not fitted: it costs almost no planted typo
        )

    faults = list(map(odds, corrections))
    if best and OSA.normalized_distance(best, word) >= UNRELATED:
        faults.append(1.5 * _damped(logprobs[best] - logprobs[word]) + logprobs[best])
    surprise = np.logaddexp.reduce(faults) - 0.3 * math.log(len(sounds))
    surprise += 0.8 * math.log(len(cognates)) - 2.15 * (sounds in cognates)
    others = (other for other in logprobs if sounds_of(other) not in (sounds, ()))
    expected = max(
        others, key=lambda near: logprobs[near] - NATS_AN_EDIT * OSA.distance(near, word)
    )
    spelt = {language: " ".join(phones) for language, phones in query.cognates.items()}
    return Doubt(form, spelt, float(surprise), expected)


def _is_slight(word: Phones, other: Phones) -> bool:
    """Tell whether two words differ in one feature of one phone, as real variants often do."""
    changed = [pair for pair in zip(word, other) if pair[0] != pair[1]]
    return len(word) == len(other) and len(changed) == 1 and is_close(*changed[0])


def _damped(nats: float) -> float:
    return math.copysign(math.log1p(abs(nats)), nats)
