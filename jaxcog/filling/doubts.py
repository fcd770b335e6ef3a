"""Rank the attested forms by how likely each is to be a mistake.

A slip is one change away from a form that is far likelier and more regular. The weights of the
signs were fitted to typos that `benchmarks/typos.py` planted in five word lists.
"""

import math
from collections import Counter
from typing import NamedTuple

from rapidfuzz.distance import OSA, Levenshtein

from jaxcog.comparative.alignment import GAP, sounds_of
from jaxcog.comparative.evidence import Evidence
from jaxcog.comparative.regularity import Oddity, Regularity
from jaxcog.data.corpus import Form, Phones
from jaxcog.data.phonology import is_close
from jaxcog.data.predictions import Hypothesis
from jaxcog.filling.gaps import Gap, cognates_in
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.judges import Opinion, opinions

NATS_AN_EDIT = 2.0  # the expected form is a likely one that is near the attested one
Changes = tuple[tuple[Phones, Phones], ...]  # what a form has, and what another has in its place


class Doubt(NamedTuple):
    form: Form
    cognates: dict[str, str]
    surprise: float
    expected: Phones

    @property
    def odd_phone(self) -> str:
        """This says where the form differs from the expected one, as in `k for t`."""
        changes = _changes(self.form.phones, self.expected)
        return ", ".join(f"{' '.join(a) or GAP} for {' '.join(b) or GAP}" for a, b in changes)


class Signs(NamedTuple):
    """`Signs` compares a form with the likeliest one that is a single change away."""

    irregularity: float  # in nats, as the next two are
    likelier: float
    logprob: float  # of the other form
    changes: Changes
    expected: Phones


def doubts(guesser: Guesser, evidence: Evidence, is_shown: bool) -> list[Doubt]:
    """Return the forms of `evidence` that have cognates, the most doubtful first."""
    corpus, regularity, forms = evidence.corpus, Regularity(evidence), evidence.corpus.forms
    sets = {name: cognates_in(corpus, name) for name in {form.set for form in forms}}
    gaps = {
        index: Gap(form.set, form.gloss, form.language, others)
        for index, form in enumerate(forms)
        if (others := {n: word for n, word in sets[form.set].items() if n != form.language})
        and sounds_of(form.phones)
    }
    oddities = {
        i: regularity.oddity(g.phones, g.language, forms[i].phones) for i, g in gaps.items()
    }
    judged = opinions(guesser, corpus, gaps, oddities, is_shown) if gaps else {}
    signs = {
        index: _signs(forms[index].phones, oddities[index], judged.get(index)) for index in gaps
    }
    times = Counter(
        (forms[i].language, own.changes) for i, own in signs.items() if own.likelier > 0
    )
    found = [
        Doubt(
            forms[index],
            gaps[index].cognates,
            _surprise(forms[index], gaps[index], own, times[forms[index].language, own.changes]),
            own.expected,
        )
        for index, own in signs.items()
    ]
    return sorted(found, key=lambda doubt: -doubt.surprise)


def _signs(word: Phones, oddity: Oddity, opinion: Opinion | None) -> Signs:
    nats, mended = oddity
    if not opinion:
        return Signs(nats, nats, 0, _changes(word, mended), mended if nats > 0 else word)
    edits = {other: OSA.distance(other.phones, word) for other in opinion.others}
    neighbours = [h for h in edits if edits[h] == 1 and h.phones.count("+") == word.count("+")]
    near, logprob = max(neighbours or opinion.others[-1:], key=lambda other: other.logprob)
    edits[Hypothesis(word, opinion.logprob)] = 0
    expected = max(edits, key=lambda other: other.logprob - NATS_AN_EDIT * edits[other]).phones
    return Signs(nats, logprob - opinion.logprob, logprob, _changes(word, near), expected)


def _surprise(form: Form, gap: Gap, signs: Signs, times: int) -> float:
    """Weigh the signs. A change that is slight, recurs, or is shared is seldom a slip."""
    sizes = [(len(ours), len(theirs)) for ours, theirs in signs.changes]
    is_slight = sizes == [(1, 1)] and is_close(*(side[0] for side in signs.changes[0]))
    is_shared = sounds_of(form.phones) in map(sounds_of, gap.phones.values())
    return (
        1.3 * _damped(signs.irregularity)
        + 0.85 * _damped(signs.likelier)
        + 0.3 * max(signs.logprob, -6)
        + 0.3 * math.log(len(gap.cognates))
        - 1.5 * is_slight
        - 1.2 * is_shared
        - 0.55 * math.log(max(times, 1))
    )


def _damped(nats: float) -> float:
    return math.copysign(math.log1p(abs(nats)), nats)


def _changes(word: Phones, other: Phones) -> Changes:
    ours, theirs = sounds_of(word), sounds_of(other)
    return tuple(
        (ours[step.src_start : step.src_end], theirs[step.dest_start : step.dest_end])
        for step in Levenshtein.opcodes(ours, theirs)
        if step.tag != "equal"
    )
