"""Detect cognate sets, by learning a list's correspondences and judging its words in turns.

Logistic regression gives each pair of a concept's words its chance of being cognate, and average
linkage joins them into sets. `benchmarks/detection.py --fit` made the weights. Decoys, which are
pairs of unlike meaning, show how alike this list's words are by chance, and so set the threshold.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Float, Int

from jaxcog.comparative.detection.pair_scores import PairScores
from jaxcog.data.corpus import Corpus, Form
from jaxcog.exceptions import JaxcogError

ROUNDS = 4
FEWEST_PAIRS, MOST_DECOYS = 50, 20_000
JOINED = 0.5  # Two sets are one if their pairs' mean chance is above this.
# For the first round, which has only the sound classes, and for the later ones.
WEIGHTS = np.array([
    [
        *(-1.44, 0.62, 0.38, 1.34, 0.47, -0.37, 2.97, -0.67),
        *(0.22, -0.47, -0.41, -1.07, -1.78, 0.0, 0.0),
    ],
    [
        *(-1.73, 0.44, 0.03, 0.66, -0.24, 0.09, 2.64, -0.59),
        *(0.14, -0.59, -0.61, -0.32, -0.77, 0.55, 0.2),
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
    pairs = pairs_in(concepts)
    decoys = _decoys(forms, concepts, _thinned(pairs))
    scores, chances = PairScores(forms, np.concatenate([pairs, decoys])), None
    for turn in range(ROUNDS):
        if chances is not None:
            scores.learn(np.concatenate([chances, np.zeros(len(decoys))]))
        found, weights = features(scores, concepts, chances), WEIGHTS[min(turn, 1)]
        real, chance = np.split(found @ weights, [len(pairs)])
        chances = 1 / (1 + np.exp(-(real - _threshold(real, chance)).clip(-30, 30)))
    assert chances is not None
    return chances


def _thinned(by_pair: np.ndarray) -> np.ndarray:
    """Return the rows of the pairs that get a decoy."""
    return by_pair[:: 1 + len(by_pair) // MOST_DECOYS]


def _decoys(
    forms: Sequence[Form], concepts: Sequence[np.ndarray], pairs: Int[np.ndarray, "pair 2"]
) -> Int[np.ndarray, "pair 2"]:
    """Return each pair with its second word swapped for one of another concept."""
    after, words = np.arange(len(forms)), defaultdict(list)
    for index in np.concatenate(concepts).tolist():
        words[forms[index].language].append(index)
    for own in words.values():
        after[own] = np.roll(own, len(own) // 2)
    return np.column_stack([pairs[:, 0], after[pairs[:, 1]]])


def _threshold(real: Float[np.ndarray, "pair"], chance: Float[np.ndarray, "decoy"]) -> float:
    """Return the logit, from 0 up, above which most true pairs are found for fewest false ones.

    Half of the unrelated pairs lie below the decoys' median, and few cognates do (Storey 2002).
    """
    if len(real) < FEWEST_PAIRS:
        return 0.0
    unrelated, tried = min(1, 2 * np.mean(real <= np.median(chance))), np.arange(0, 20, 0.25)
    found, false = (1 - np.searchsorted(np.sort(own), tried) / len(own) for own in (real, chance))
    return float(tried[np.argmax(found - 2 * unrelated * false)])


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
            for groups in (scores.directions[: len(before)], of_concept)
        )
        logits = (np.log((mean + 0.02) / (1.02 - mean)) for mean in means)
        # Any further pairs are decoys, and get the rates of those that they were made from.
        rates = [np.concatenate([own, _thinned(own)])[: len(total)] for own in logits]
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
