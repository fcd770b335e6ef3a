"""The paper's error analysis aligns each prediction with its gold form, and classes the phones."""

import itertools
from collections import defaultdict
from collections.abc import Iterable

from Bio.Align import PairwiseAligner
from rapidfuzz.distance import Levenshtein

from jaxcog.analysis.answers import Answer, read_answers
from jaxcog.analysis.rows import Confusion, Mistakes
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.phonology import is_close
from jaxcog.runs.run import Run

GAP = "∅"
UNIGRAMS = ("correct", "close", "wrong")
BIGRAMS = ("correct", "close", "one wrong", "two wrong")
# Gotoh's affine gaps. Two gaps cost more than two changes, so that a swap aligns as a swap.
_ALIGNER = PairwiseAligner(
    mode="global", match_score=2, mismatch_score=-1, open_gap_score=-2.5, extend_gap_score=-1
)

Column = tuple[str, str]  # gold, predicted


def align(gold: Phones, predicted: Phones) -> list[Column]:
    if gold == predicted or not predicted:
        return list(itertools.zip_longest(gold, predicted, fillvalue=GAP))
    code = {phone: chr(0x100 + index) for index, phone in enumerate({*gold, *predicted})}
    best = _ALIGNER.align(*("".join(code[phone] for phone in word) for word in (gold, predicted)))[
        0
    ]
    return [
        (gold[i] if i >= 0 else GAP, predicted[j] if j >= 0 else GAP)
        for i, j in best.indices.T.tolist()
    ]


def kind_of(column: Column) -> str:
    return "correct" if column[0] == column[1] else "close" if is_close(*column) else "wrong"


def mistakes_of(run: Run) -> Mistakes:
    """Analyse the best predictions of all a run's seeds."""
    return analyse(answer for seed in run.config.seeds for answer in read_answers(run, seed))


def analyse(answers: Iterable[Answer]) -> Mistakes:
    """Align the answers with their gold forms, and count the kinds of mistake.

    A word that several seeds get wrong alike counts for each, but is seen only once.
    """
    seen: dict[tuple[Direction, tuple[Column, ...]], list[Answer]] = defaultdict(list)
    for answer in answers:
        gold = min(answer.golds, key=lambda gold: Levenshtein.distance(gold, answer.prediction))
        columns = align(gold, answer.prediction)
        pairs = (pair for pair in itertools.pairwise(columns) if GAP not in (*pair[0], *pair[1]))
        for ngram in (*zip(columns), *pairs):
            seen[answer.direction, ngram].append(answer._replace(golds=(gold,)))

    found = Mistakes()
    for (direction, ngram), sightings in seen.items():
        if len({answer.input for answer in sightings}) < 2:
            continue
        kinds = [kind_of(column) for column in ngram]
        if len(ngram) == 1:
            found.unigrams[direction][kinds[0]] += len(sightings)
            if kinds[0] != "correct":
                example = min(
                    sightings, key=lambda a: Levenshtein.distance(a.golds[0], a.prediction)
                )
                words = map(" ".join, (example.input, example.golds[0], example.prediction))
                found.append(Confusion(*direction, *ngram[0], kinds[0], len(sightings), *words))
            continue
        wrong = kinds.count("wrong")
        found.bigrams[direction][BIGRAMS[1 + wrong if wrong else "close" in kinds]] += len(
            sightings
        )
        if wrong == 2 and is_close(ngram[0][0], ngram[1][1]) and is_close(ngram[1][0], ngram[0][1]):
            found.bigrams[direction]["metathesis"] += len(sightings)
    found.sort(key=lambda confusion: -confusion.times)
    return found
