"""Detect cognate sets, by learning a list's correspondences and judging its words in turns.

Logistic regression gives each pair of a concept's words its chance of being cognate, and average
linkage joins them into sets. `benchmarks/detection.py --fit` made the weights.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from jaxcog.data.corpus import Corpus, Form
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.pair_scores import PairScores

ROUNDS = 4
JOINED = 0.5  # Two sets are one if their pairs' mean chance is above this.
# For the first round, which has only the sound classes, and for the later ones.
WEIGHTS = np.array([
    [
        *(-4.45, -0.4, 2.58, 1.63, -0.08, -1.81, 4.21, -0.74),
        *(0.25, -0.87, 0.86, -0.53, -1.81, 0.0, 0.0),
    ],
    [
        *(-5.05, -0.44, 0.35, 1.03, -0.38, 0.2, 4.02, -0.65),
        *(0.0, -0.72, 0.39, 0.3, -0.71, 0.56, 0.26),
    ],
])  # fmt: skip


def detect(corpus: Corpus, loans: Collection[str] = ()) -> tuple[Corpus, list[float]]:
    """Divide each concept's words into sets. Return those, and each word's chance of being right.

    The words of the sets named in `loans` stay alone.
    """
    if corpus.listed is not None:
        raise JaxcogError(
            "Pair files have no concepts to find cognates in. Leave out --cognates detect."
        )
    concepts = concepts_of(corpus.forms, loans)
    ends = np.cumsum([len(own) * (len(own) - 1) // 2 for own in concepts])
    labels, confidences = np.arange(len(corpus.forms)), np.ones(len(corpus.forms))
    for own, chances in zip(concepts, np.split(cognate_chances(corpus.forms, concepts), ends)):
        sets, confidences[own] = _clustered(chances)
        labels[own] = own[np.unique(sets, True)[1]][sets]
    number = {label: str(index) for index, label in enumerate(dict.fromkeys(labels.tolist()), 1)}
    forms = (
        form._replace(set=number[label], gloss=form.gloss or form.set)
        for form, label in zip(corpus.forms, labels.tolist())
    )
    return replace(corpus, forms=tuple(forms)), confidences.tolist()


def concepts_of(
    forms: Sequence[Form], loans: Collection[str] = ()
) -> list[Int[np.ndarray, "form"]]:
    """Return the indices of the forms of each concept that has several."""
    concepts = defaultdict(list)
    for index, form in enumerate(forms):
        if form.set not in loans:
            concepts[form.gloss or form.set, form.part].append(index)
    return [np.array(own) for own in concepts.values() if len(own) > 1]


def pairs_in(concepts: Sequence[Int[np.ndarray, "form"]]) -> Int[np.ndarray, "pair 2"]:
    return np.concatenate([own[np.transpose(np.triu_indices(len(own), 1))] for own in concepts])


def cognate_chances(
    forms: Sequence[Form], concepts: Sequence[Int[np.ndarray, "form"]]
) -> Float[np.ndarray, "pair"]:
    """Return the chance of each of `pairs_in(concepts)`."""
    if not concepts:
        return np.zeros(0)
    scores, chances = PairScores(forms, pairs_in(concepts)), None
    for turn in range(ROUNDS):
        if chances is not None:
            scores.learn(chances)
        logits = features(scores, concepts, chances) @ WEIGHTS[min(turn, 1)]
        chances = 1 / (1 + np.exp(-logits.clip(-30, 30)))
    assert chances is not None
    return chances


def features(
    scores: PairScores, concepts: Sequence[Int[np.ndarray, "form"]], before: np.ndarray | None
) -> Float[np.ndarray, "pair feature"]:
    """Describe each pair's alignment, and how often the pairs `before` were cognate.

    That is among the pairs of the same two languages, and among those of the same concept.
    """
    total, consonants, alike, matched, gaps, is_start, misfits = scores.align().T
    shorter, longer = np.sort(scores.lengths[scores.pairs].clip(1), 1).T
    of_concept = np.repeat(np.arange(len(concepts)), [len(c) * (len(c) - 1) // 2 for c in concepts])
    rates = [0 * total] * 2
    if before is not None:
        means = (
            (np.bincount(groups, before)[groups] - before + 2 * before.mean())
            / (np.bincount(groups)[groups] + 1)
            for groups in (scores.directions, of_concept)
        )
        rates = [np.log((mean + 0.02) / (1.02 - mean)) for mean in means]
    is_one_language = np.equal(*scores.languages[scores.pairs].T)
    found = [
        *(1 + 0 * total, total / 5, total / shorter, total / longer, consonants / shorter),
        *(alike / shorter, matched / shorter, gaps / shorter, is_start, misfits),
        *(np.log(shorter), np.log(longer), is_one_language, *rates),
    ]
    return np.stack(found, 1, dtype=np.float32)


def _clustered(chances: Float[np.ndarray, "pair"]) -> tuple[Int[np.ndarray, "word"], np.ndarray]:
    """Return each word's set, and how far it fits that set and no other."""
    from scipy.cluster import hierarchy
    from scipy.spatial.distance import squareform

    tree = hierarchy.linkage(1 - chances, "average")
    sets = hierarchy.fcluster(tree, 1 - JOINED, "distance") - 1
    is_member = np.eye(sets.max() + 1, dtype=bool)[sets]
    sizes = is_member.sum(0) - is_member
    means = squareform(chances) @ is_member / sizes.clip(1)
    inside = np.where(sizes[is_member] > 0, means[is_member], 1)
    return sets, inside * (1 - np.where(is_member, 0, means).max(1))
