"""Predict what a language has in each column of its aligned cognates, by logistic regression.

This is the method of List, Hill and Forkel 2022, with contexts and a weight for copying. It errs
elsewhere than a network does, and so reranks a network's candidates well.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int
from scipy import sparse, special

from jaxcog.comparative.alignment.sets import Alignments, Cells, Cognates
from jaxcog.comparative.reflexes.lattice import LONGEST, UNEXPLAINED, Column
from jaxcog.data.corpus import AlignedSet
from jaxcog.data.phones import GAP
from jaxcog.data.predictions import Query

STEPS, PENALTY = 30, 0.3
CONTEXT, ENDING = 0.7, 0.3  # the values of those features, beside a correspondence's 1
SHARING = 0.35  # each of n cognates counts for n to the minus this


def reflex_columns(
    sets: Sequence[Cognates], queries: Sequence[Query], given: Sequence[AlignedSet] = ()
) -> list[list[Column]]:
    """Learn from some sets, and return the chances in each column of each query."""
    every = [*sets, *(query.cognates for query in queries)]
    languages = [*dict(Counter(name for one in every for name in one).most_common())]
    phones = [GAP, *dict.fromkeys(p for one in every for word in one.values() for p in word)]
    cells = Alignments((one.items() for one in sets), given).cells(every, languages, phones)
    known, asked = np.split(cells, [len(sets)])
    by_target, found = defaultdict(list), [list[Column]() for _ in queries]
    for index, query in enumerate(queries):
        by_target[query.target].append(index)
    for target in by_target.keys() & set(languages):
        own = languages.index(target)
        has_word = known.max(1) > 0
        if len(examples := known[has_word[:, own] & (has_word.sum(1) > 1)]):
            columns = predicted(examples, asked[by_target[target]], own, phones)
            for index, one in zip(by_target[target], columns):
                found[index] = one
    return found


def predicted(examples: Cells, asked: Cells, own: int, phones: list[str]) -> list[list[Column]]:
    """Return the chances of what language `own` has before each asked set, and in its columns."""
    shape = np.maximum(examples.shape[1:], asked.shape[1:])
    cells = np.vstack(
        [np.pad(c, [(0, 0), *((0, n) for n in shape - c.shape[1:])]) for c in (examples, asked)]
    )
    words, cells[..., own] = cells[: len(examples), :, own].copy(), 0
    answers = _answers(words, cells[: len(examples)].max(2) > 0)
    counts = Counter(answers)
    usable = (a for a in counts if len(a) < 2 or (counts[a] > 1 and len(a) <= LONGEST))
    number = {answer: i for i, answer in enumerate(dict.fromkeys([(), *usable]))}
    labels = np.array([number.get(answer, -1) for answer in answers])

    cells = np.take_along_axis(cells, np.argsort(~cells.any(2), 1, kind="stable")[..., None], 1)
    # An empty first column takes the phones that come before all the cognates'.
    cells = np.pad(cells, ((0, 0), (1, 0), (0, 0)))
    is_site = cells.any(2) | (np.arange(cells.shape[1]) == 0)
    as_answer = np.array([0, *(number.get((phone,), -1) for phone in range(1, len(phones)))])
    chances = _fitted(*_features(cells, is_site, as_answer, len(number)), labels, len(number))

    spelt = [tuple(phones[phone] for phone in answer) for answer in number]
    columns = (
        {spelt[i]: float(row[i]) for i in np.flatnonzero(row > UNEXPLAINED)} for row in chances
    )
    return [[next(columns) for _ in range(count)] for count in is_site[len(examples) :].sum(1)]


def _answers(
    words: Int[np.ndarray, "set column"], is_site: Bool[np.ndarray, "set column"]
) -> list[tuple[int, ...]]:
    """Return the words' phones at each site. One that no cognate matches joins the site before."""
    answers: list[tuple[int, ...]] = []
    for word, sites in zip(words.tolist(), is_site.tolist()):
        answers.append(())
        for phone, is_new in zip(word, sites):
            answers += [()] * is_new
            answers[-1] += (phone,) if phone else ()
    return answers


def _features(
    cells: Cells,
    is_site: Bool[np.ndarray, "set column"],
    as_answer: Int[np.ndarray, "phone"],
    answers: int,
) -> tuple[sparse.csr_array, sparse.csr_array]:
    """Return each site's features, and which languages have each answer at each site."""
    size, (sets, columns) = len(as_answer), np.nonzero(is_site)
    rows, has_word = cells[is_site].astype(int), cells.max(1)[sets] > 0
    site, language = np.nonzero(has_word)
    phone, count = rows[site, language], has_word.sum(1)[site]
    votes = np.zeros((len(rows), size))
    np.add.at(votes, (site, phone), phone > 0)
    usual, every = votes.argmax(1), np.arange(len(rows))  # a word's edge has 0
    before, after = np.roll(usual, 1), np.roll(usual, -1)
    last = np.take_along_axis(cells, (cells > 0).cumsum(1).argmax(1)[:, None], 1)[:, 0]
    weight, is_inner = count**-SHARING, columns[site] > 0
    kinds = [
        (every, 0 * usual, 1),
        (every, usual, 1),
        *(
            (every, code, CONTEXT)
            for code in (before, after, before * size + usual, after * size + usual)
        ),
        (site, (2 * language + is_inner) * size + phone, weight),
        (site, phone, 1 / count),
        (site, language * size + last[sets[site], language], ENDING * weight),
    ]
    blocks = [
        sparse.coo_array((np.broadcast_to(value, len(at)), (at, np.unique_inverse(code)[1])))
        for at, code, value in kinds
    ]
    for block in blocks:
        block.resize(len(rows), block.shape[1])
    is_copy = is_inner & (as_answer[phone] >= 0)
    at = (site * answers + as_answer[phone])[is_copy], (2 * language + (phone == 0))[is_copy]
    copies = sparse.csr_array((weight[is_copy], at), (len(rows) * answers, 2 * cells.shape[2]))
    return sparse.hstack(blocks, "csr", np.float32), copies.astype(np.float32)


def _fitted(
    features: sparse.csr_array,
    copies: sparse.csr_array,
    labels: Int[np.ndarray, "known"],
    answers: int,
) -> Float[np.ndarray, "asked answer"]:
    """Fit the first sites' labels by AdaGrad with momentum, and return the others' chances."""
    known = len(labels)
    inputs = features[:known], copies[: known * answers]
    is_labelled, wanted = labels[:, None] >= 0, np.eye(answers, dtype=np.float32)[labels]
    usual = np.zeros((features.shape[1], answers), np.float32), np.ones(copies.shape[1], np.float32)
    weights, moves = [x.copy() for x in usual], [0 * x for x in usual]
    squares = [x + 0.1 for x in moves]

    def chances(features: sparse.csr_array, copies: sparse.csr_array) -> np.ndarray:
        return special.softmax(
            features @ weights[0] + (copies @ weights[1]).reshape(-1, answers), 1
        )

    for _ in range(STEPS):
        errors = (chances(*inputs) - wanted) * is_labelled
        for i, gradient in enumerate((inputs[0].T @ errors, inputs[1].T @ errors.ravel())):
            gradient += PENALTY * (weights[i] - usual[i])
            squares[i] += gradient**2
            moves[i] = 0.6 * moves[i] + gradient / np.sqrt(squares[i])
            weights[i] -= 0.4 * moves[i]
    return chances(features[known:], copies[known * answers :])
