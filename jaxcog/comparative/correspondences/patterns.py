"""Cluster the columns of the aligned sets into patterns over all languages, as in List 2019."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from jaxcog.comparative.alignment.sets import cognates_by_set, without_boundaries
from jaxcog.comparative.correspondences.evidence import Evidence
from jaxcog.comparative.correspondences.rows import Pattern
from jaxcog.data.phones import GAP, sounds_of

FEWEST_SITES = 3
MISSING, NO_SOUND = 0, 1  # a language has no word in the set, or has a gap in the column


def find_patterns(evidence: Evidence) -> list[Pattern]:
    """Return the patterns that recur, the most frequent first."""
    corpus = evidence.corpus
    sets = cognates_by_set(form for form in corpus.forms if sounds_of(form.phones))
    sets = {name: one for name, one in sets.items() if len(one) > 1}
    phones = ["", GAP, *sorted({phone for form in corpus.forms for phone in form.phones} - {GAP})]
    number, sites = {phone: i for i, phone in enumerate(phones)}, defaultdict(list)
    for (name, one), rows in zip(sets.items(), evidence.align(s.items() for s in sets.values())):
        for column in zip(*without_boundaries(rows[word] for word in one.items())):
            sounds = dict(zip(one, column))
            sites[tuple(number[sounds.get(n, "")] for n in corpus.languages)].append(name)
    if not sites:
        return []
    names = list(sites.values())
    found, labels = clustered(np.array(list(sites)), list(map(len, names)))
    members, patterns = defaultdict[int, list[str]](list), []
    for label, own in zip(labels, names):
        members[label] += own
    for label, own in members.items():
        sounds = {n: phones[p] for n, p in zip(corpus.languages, found[label]) if p != MISSING}
        own_sets = list(dict.fromkeys(own))
        support = {n: sum(n in sets[name] for name in own_sets) for n in sounds}
        patterns.append(Pattern(sounds, len(own), own_sets, support))
    return sorted((p for p in patterns if p.times >= FEWEST_SITES), key=lambda p: -p.times)


def clustered(
    columns: Int[np.ndarray, "column language"], counts: Sequence[int]
) -> tuple[Int[np.ndarray, "pattern language"], list[int]]:
    """Return the patterns, and each column's. The fullest and commonest columns go first.

    A column joins the largest pattern that it shares a sound with and contradicts nowhere.
    """
    patterns, sizes = np.zeros_like(columns.T), np.zeros(len(columns), int)
    labels, used = [0] * len(columns), 0
    is_known = columns != MISSING
    for index in np.argsort(-is_known.sum(1) * np.sqrt(counts), kind="stable").tolist():
        (own,) = np.nonzero(is_known[index])
        sounds, theirs = columns[index, own, None], patterns[own, :used]
        is_same = theirs == sounds
        fits = (is_same | (theirs == MISSING)).all(0) & (is_same & (sounds != NO_SOUND)).any(0)
        labels[index] = label = int((fits * sizes[:used]).argmax()) if fits.any() else used
        patterns[own, label] = sounds[:, 0]
        sizes[label] += counts[index]
        used = max(used, label + 1)
    return patterns.T[:used], labels
