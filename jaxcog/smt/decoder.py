"""Decode with monotone stacks: phones change places inside phrases, never between them."""

from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcog.compiled import compiled
from jaxcog.smt.language_model import LanguageModel
from jaxcog.smt.phrases import LONGEST, PhraseTable
from jaxcog.smt.words import Words

# For the features of a phrase, and last for the language model.
FIRST_WEIGHTS = (0.4, 0.3, 0.3, 0.2, -0.5, 0.0, 0.8, 0.5)
# A phone with no translation of its own is copied, as a last resort.
COPIED = [-5.0, -5.0, -5.0, -5.0, 1.0, 1.0, 1.0]
# Some phones read, and what they have become. Its last phrase is a `row` of the table, which
# carries on from the hypothesis of that `rank` in the stack at `start`.
HYPOTHESIS = np.dtype(
    [(name, float) for name in ("score", "fluency")]
    + [(name, np.int64) for name in ("text", "context", "start", "rank", "row")]
)
MIXER = 0x2545F4914F6CDD1D  # odd, and with its bits well spread
RECENT = 2**14  # 3-grams whose log-probabilities are kept at hand
Stacks = np.ndarray  # of HYPOTHESIS: a stack for each count of phones read, with the best first


class Candidate(NamedTuple):
    word: str
    score: float
    features: list[float]


def decode(
    table: PhraseTable,
    model: LanguageModel,
    weights: Sequence[float],
    words: Sequence[str],
    beam: int,
) -> list[list[Candidate]]:
    """Return distinct candidates for each word, best first, each by its best derivation."""
    if len(weights) != len(FIRST_WEIGHTS):
        raise ValueError("the weights are not those of a phrase-based system")
    sources = Words.of(words)
    table = _with_copies(table, sources)
    gains = (table.features * weights[:-1]).sum(1)
    hashes = _hashes(table.sources)
    order = np.lexsort((-gains, hashes))  # each phrase's options, best first
    phrases, firsts = np.unique(hashes[order], return_index=True)
    targets = table.targets.between(table.targets.offsets[order], table.targets.offsets[order + 1])
    options = phrases, np.append(firsts, len(order)), targets, gains[order]
    stacks = np.zeros((max(map(len, words), default=0) + 1, beam + 1), HYPOTHESIS)
    last = np.zeros((len(words), beam), HYPOTHESIS)
    rows = np.full((beam, len(sources.letters)), -1)
    _search(sources, *options, model, float(weights[-1]), LONGEST, stacks, last, rows)

    # Each candidate's rows, one candidate after another.
    rank, place = np.nonzero(rows >= 0)
    owner = (np.searchsorted(sources.offsets, place, "right") - 1) * beam + rank
    by_owner, is_found = np.argsort(owner, kind="stable"), last["score"] > -np.inf
    owner, used = owner[by_owner], rows[rank, place][by_owner]
    pieces = targets.between(targets.offsets[used], targets.offsets[used + 1])
    ends = np.searchsorted(owner, np.flatnonzero(is_found), "right")
    texts = Words(pieces.letters, pieces.offsets[np.append(0, ends)]).texts()
    sums = [np.bincount(owner, x[order[used]], last.size) for x in table.features.T]
    features = np.column_stack([*sums, last["fluency"].ravel()])[is_found.ravel()]
    found = map(Candidate, texts, last["score"][is_found].tolist(), features.tolist())
    return [list(islice(found, count)) for count in is_found.sum(1).tolist()]


def _with_copies(table: PhraseTable, words: Words) -> PhraseTable:
    letters, offsets = table.sources
    lacking = np.setdiff1d(words.letters, letters[offsets[:-1][np.diff(offsets) == 1]])
    sources, targets = (
        Words(np.append(letters, lacking), np.append(ends, ends[-1] + 1 + np.arange(len(lacking))))
        for letters, ends in (table.sources, table.targets)
    )
    return PhraseTable(sources, targets, np.vstack([table.features, *[COPIED] * len(lacking)]))


@compiled
def _hash(before: int, words: Words, start: int, end: int) -> int:
    """Return 64 bits that stand for a text, after some more letters."""
    for place in range(start, end):
        before = (before ^ before >> 32 ^ words.letters[place]) * MIXER
    return before


@compiled
def _hashes(words: Words) -> Int[np.ndarray, "word"]:
    found = np.zeros(len(words.offsets) - 1, np.int64)
    for word in range(len(found)):
        found[word] = _hash(found[word], words, words.offsets[word], words.offsets[word + 1])
    return found


@compiled
def _search(
    words: Words,
    phrases: Int[np.ndarray, "phrase"],
    firsts: Int[np.ndarray, "phrase+1"],
    targets: Words,
    gains: Float[np.ndarray, "row"],
    model: LanguageModel,
    weight: float,
    longest: int,
    stacks: Stacks,
    last: np.ndarray,
    rows: Int[np.ndarray, "rank place"],
) -> None:
    """Write each word's last stack, and each of its rows at the place where that phrase begins."""
    numbers = {phrases[i]: i for i in range(len(phrases))}
    logprobs = {model.ngrams[i]: model.logprobs[i] for i in range(len(model.ngrams))}
    backoffs = {model.contexts[i]: model.backoffs[i] for i in range(len(model.contexts))}
    recent, known = np.zeros(RECENT, np.int64), np.zeros(RECENT)
    beam, stacks[0, 0]["context"] = len(rows), model.start
    for rank in range(1, beam):
        stacks[0, rank]["score"] = -np.inf
    for word in range(len(last)):
        first, length = words.offsets[word], words.offsets[word + 1] - words.offsets[word]
        for end in range(1, length + 1):
            new, worst = stacks[end, beam], stacks[end, beam - 1]
            for rank in range(beam):
                stacks[end, rank]["score"] = -np.inf
            for start in range(max(0, end - longest), end):
                phrase = _hash(np.int64(0), words, first + start, first + end)
                if phrase not in numbers:
                    continue
                number = numbers[phrase]
                for rank in range(beam):
                    before = stacks[start, rank]
                    for row in range(firsts[number], firsts[number + 1]):
                        # The language model only lowers a score, so this is already out.
                        score = before["score"] + gains[row]
                        if score == -np.inf or (score < worst["score"] and weight >= 0):
                            break
                        low, high = targets.offsets[row], targets.offsets[row + 1]
                        context, fluency = before["context"], 0.0
                        for place in range(low, high + (end == length)):
                            letter = targets.letters[place] if place < high else model.end
                            ngram = context << model.bits | letter
                            slot = (ngram * MIXER >> 40) & (RECENT - 1)
                            if recent[slot] != ngram:
                                recent[slot] = ngram
                                known[slot] = _logprob(logprobs, backoffs, ngram, model.bits)
                            fluency += known[slot]
                            context = ngram & ((1 << 2 * model.bits) - 1)
                        new["score"], new["context"] = score + weight * fluency, context
                        if new["score"] >= worst["score"]:
                            new["fluency"] = before["fluency"] + fluency
                            new["text"] = _hash(before["text"], targets, low, high)
                            new["start"], new["rank"], new["row"] = start, rank, row
                            _insert(stacks, end, targets)
        for rank in range(beam):
            last[word, rank] = stacks[length, rank]
            end, at = length, rank
            while end and last[word, rank]["score"] > -np.inf:
                step = stacks[end, at]
                rows[rank, first + step["start"]] = step["row"]
                end, at = step["start"], step["rank"]


@compiled
def _logprob(logprobs: dict, backoffs: dict, ngram: int, bits: int) -> float:
    total = 0.0
    for n in range(2, -1, -1):
        logprob = logprobs.get(ngram, 1.0)
        if logprob <= 0:
            return total + logprob
        total += backoffs.get(ngram >> bits, 0.0)
        ngram %= 1 << n * bits
    return total


@compiled
def _insert(stacks: Stacks, end: int, targets: Words) -> None:
    """Move the hypothesis that lies past a stack's end into it. Of two with one text, one stays."""
    beam = stacks.shape[1] - 1
    new, place = stacks[end, beam], 0
    while place < beam - 1 and stacks[end, place]["score"] > -np.inf:
        if stacks[end, place]["text"] == new["text"]:
            break
        place += 1
    if stacks[end, place]["text"] == new["text"] and stacks[end, place]["score"] >= new["score"]:
        return
    for rank in range(place, -1, -1):
        if stacks[end, rank]["score"] > new["score"] or (
            stacks[end, rank]["score"] == new["score"] and _sorts_later(stacks, end, rank, targets)
        ):
            break
        if rank < place:
            stacks[end, rank + 1] = stacks[end, rank]
        stacks[end, rank] = new


@compiled
def _sorts_later(stacks: Stacks, end: int, rank: int, targets: Words) -> bool:
    """Tell whether a hypothesis's text sorts after that of the new one, which breaks a tie."""
    beam = stacks.shape[1] - 1
    ours, new = _backwards(stacks, end, rank, targets), _backwards(stacks, end, beam, targets)
    for i in range(1, min(len(ours), len(new)) + 1):
        if ours[-i] != new[-i]:
            return ours[-i] > new[-i]
    return len(ours) > len(new)


@compiled
def _backwards(stacks: Stacks, end: int, rank: int, targets: Words) -> list[int]:
    """Return a hypothesis's letters, from the last to the first."""
    letters = []
    while end:
        step = stacks[end, rank]
        for place in range(targets.offsets[step["row"] + 1], targets.offsets[step["row"]], -1):
            letters.append(targets.letters[place - 1])
        end, rank = step["start"], step["rank"]
    return letters
