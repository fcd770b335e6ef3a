"""Rank the attested forms by how likely each is to be a mistake.

A slip is one change away from a form that is far likelier and more regular. The weights of the
signs were fitted to typos that `benchmarks/typos.py` planted in eight families.
"""

import math
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA, Levenshtein

from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.reflexes.regularity import Gain, Regularity
from jaxcog.data.corpus import Form, Phones
from jaxcog.data.phones import GAP, sounds_of
from jaxcog.data.phonology import is_close
from jaxcog.data.predictions import Hypothesis
from jaxcog.filling.folds import Folds, fold_models
from jaxcog.filling.gaps import Gap, cognates_in
from jaxcog.predicting.system import System

NATS_AN_EDIT = 2.0  # the expected form is a likely one that is near the attested one
UNRELATED = 0.75  # a form that differs from the expected one in this share may be another word
CORRECTIONS = 4  # so many of the most regular changes are scored, beside those in the beam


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


def doubts(system: System, evidence: Evidence, folds: Folds) -> list[Doubt]:
    """Return the forms of `evidence` that have cognates, the most doubtful first."""
    corpus, regularity, forms = evidence.corpus, Regularity(evidence), evidence.corpus.forms
    sets = {name: cognates_in(corpus, name) for name in {form.set for form in forms}}
    gaps = {
        index: Gap(form.set, form.gloss, form.language, others)
        for index, form in enumerate(forms)
        if (others := {n: word for n, word in sets[form.set].items() if n != form.language})
        and sounds_of(form.phones)
    }
    models = fold_models(system, corpus, gaps, folds) if gaps else None
    beams, corrections = models.beams() if models else {}, {}
    for index, gap in gaps.items():
        every = regularity.corrections(gap.phones, gap.language, forms[index].phones)
        tried = sorted(every, key=lambda word: -sum(every[word]))[:CORRECTIONS]
        tried += [word for word, _ in beams.get(index, ()) if word in every]
        corrections[index] = {word: every[word] for word in tried}
    words = {index: [forms[index].phones, *corrections[index]] for index in gaps}
    logprobs = models.logprobs(words) if models else {}
    found = [
        _doubt(forms[i], gap, corrections[i], logprobs.get(i, {}), beams.get(i, []), regularity)
        for i, gap in gaps.items()
        if corrections[i]
    ]
    return sorted(found, key=lambda doubt: -doubt.surprise)


def _doubt(
    form: Form,
    gap: Gap,
    corrections: dict[Phones, Gain],
    logprobs: dict[Phones, float],
    beam: list[Hypothesis],
    regularity: Regularity,
) -> Doubt:
    """Sum the odds of each slip, and of a loan. With no model, regularity decides."""
    word, cognates = form.phones, list(map(sounds_of, gap.phones.values()))
    logprobs = logprobs or {word: 0.0} | {other: sum(gain) for other, gain in corrections.items()}
    shapes = regularity.shapes(form.language, word)

    def odds(other: Phones, gain: Gain) -> float:
        by_sounds, by_kinds = shapes(other)
        return (
            1.35 * _damped(gain.correspondences + by_sounds + by_kinds)
            + 0.5 * _damped(gain.correspondences)
            + 0.65 * _damped(by_kinds)
            + 0.45 * _damped(logprobs[other] - logprobs[word])
            - min(OSA.normalized_distance(sounds_of(other), cognate) for cognate in cognates)
            - _is_slight(word, other)
        )

    faults = [odds(*correction) for correction in corrections.items()]
    for best, logprob in beam[:1]:
        if OSA.normalized_distance(best, word) >= UNRELATED:
            faults.append(1.5 * _damped(logprob - logprobs[word]) + logprob)
    surprise = np.logaddexp.reduce(faults)
    surprise += 0.8 * math.log(len(cognates)) - 2.1 * (sounds_of(word) in cognates)
    known = {k: v for k, v in (dict(beam) | logprobs).items() if sounds_of(k) != sounds_of(word)}
    expected = max(known, key=lambda near: known[near] - NATS_AN_EDIT * OSA.distance(near, word))
    return Doubt(form, gap.cognates, float(surprise), expected)


def _is_slight(word: Phones, other: Phones) -> bool:
    """Tell whether two words differ in one feature of one phone, as real variants often do."""
    changed = [pair for pair in zip(word, other) if pair[0] != pair[1]]
    return len(word) == len(other) and len(changed) == 1 and is_close(*changed[0])


def _damped(nats: float) -> float:
    return math.copysign(math.log1p(abs(nats)), nats)
