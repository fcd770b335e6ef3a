"""The paper's error analysis aligns each prediction with its gold form, and classes the phones."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
from Bio.Align import PairwiseAligner
from rapidfuzz.distance import Levenshtein

from jaxcog.analysis.rows import Confusion, Mistakes
from jaxcog.comparative.alignment.sets import Column
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.phones import GAP
from jaxcog.data.phonology import is_close
from jaxcog.predicting.answers import Answer, read_answers
from jaxcog.predicting.run import Run

UNIGRAMS = ("correct", "close", "wrong")
BIGRAMS = ("correct", "close", "one wrong", "two wrong")
# Gotoh's affine gaps. Two gaps cost more than two changes, so that a swap aligns as a swap.
_ALIGNER = PairwiseAligner(
    mode="global", match_score=2, mismatch_score=-1, open_gap_score=-2.5, extend_gap_score=-1
)


def align(gold: Phones, predicted: Phones) -> list[Column]:
    """Align two spellings of one word as the paper does, by identity alone."""
    if gold == predicted or not (gold and predicted):
        return list(itertools.zip_longest(gold, predicted, fillvalue=GAP))
    phones = [*{*gold, *predicted}]
    words = (np.array(list(map(phones.index, word)), np.int32) for word in (gold, predicted))
    rows = zip((gold, predicted), _ALIGNER.align(*words)[0].indices.tolist())
    return list(zip(*([word[at] if at >= 0 else GAP for at in row] for word, row in rows)))


def kind_of(column: Column) -> str:
    return "correct" if column[0] == column[1] else "close" if is_close(*column) else "wrong"


def mistakes_of(run: Run) -> Mistakes:
    """Analyse the best predictions of all a run's seeds."""
    return analyse(answer for seed in run.config.seeds for answer in read_answers(run, seed))


def analyse(answers: Iterable[Answer]) -> Mistakes:
    """Align the answers with their gold forms, and count the kinds of mistake.

    A word that several seeds get wrong alike counts for each. To the paper's filter it is one word.
    """
    seen: dict[tuple[Direction, tuple[Column, ...]], list[Answer]] = defaultdict(list)
    for answer in answers:
        gold = min(answer.golds, key=lambda gold: Levenshtein.distance(gold, answer.prediction))
        columns = align(gold, answer.prediction)
        for ngram in (*zip(columns), *itertools.pairwise(columns)):
            seen[answer.direction, ngram].append(answer._replace(golds=(gold,)))
    found = Mistakes()
    for (direction, ngram), sightings in seen.items():
        kinds, times = [kind_of(column) for column in ngram], len(sightings)
        is_recurring = len({answer.input for answer in sightings}) > 1
        if len(ngram) == 1:
            counts = Counter({kinds[0]: times})
            found.unigrams[direction] += counts
            if is_recurring:
                found.filtered_unigrams[direction] += counts
            if kinds[0] != "correct":
                example = min(
                    sightings, key=lambda a: Levenshtein.distance(a.golds[0], a.prediction)
                )
                words = map(" ".join, (example.input, example.golds[0], example.prediction))
                found.append(Confusion(*direction, *ngram[0], kinds[0], times, *words))
            continue
        if GAP in (*ngram[0], *ngram[1]):
            found.bigrams[direction]["with a gap"] += times
            continue
        wrong = kinds.count("wrong")
        counts = Counter({BIGRAMS[1 + wrong if wrong else "close" in kinds]: times})
        if wrong == 2 and is_close(ngram[0][0], ngram[1][1]) and is_close(ngram[1][0], ngram[0][1]):
            counts["metathesis"] = times
        found.bigrams[direction] += counts
        if is_recurring:
            found.filtered_bigrams[direction] += counts
    found.sort(key=lambda confusion: -confusion.times)
    return found
