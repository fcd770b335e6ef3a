"""Compute WMT18's automatic scores, each from counts that are summed over sentences."""

import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import joblib
import numpy as np
from jaxtyping import Float
from sacrebleu.metrics import BLEU, CHRF

from jaxcog.data.splits import rng_for
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.text import read_lines
from jaxcog.sentences.metrics import meteor
from jaxcog.sentences.metrics.ter import QuickTER

Outputs = Sequence[Sequence[str]]  # each system's lines
Counts = Float[np.ndarray, "sentence count"]
TRIALS = 2000
PART = 1000  # lines for one process. Two parts take less time than to start any.


class Metric(NamedTuple):
    name: str
    counts: Callable[[Outputs], list[Counts]]
    score: Callable[[Float[np.ndarray, "count"]], float]
    sign: int = 1  # -1 where less is better

    def p_value(self, a: Counts, b: Counts) -> float:
        """Return how often swapping the outputs at random gives so large a gap.

        This is WMT18's approximate randomisation, which scores each swapped corpus anew.
        """
        swaps = (rng_for("randomisation").random((TRIALS, len(a))) < 0.5) @ (b - a)
        a, b = a.sum(0), b.sum(0)
        seen = abs(self.score(a) - self.score(b))
        gaps = np.array([abs(self.score(a + moved) - self.score(b - moved)) for moved in swaps])
        return float((gaps >= seen - 1e-9).sum() + 1) / (TRIALS + 1)


def from_sacrebleu(name: str, *references: Sequence[str]) -> Metric:
    """Return one of sacreBLEU's metrics, on the tokens as they are."""
    bleu = partial(BLEU, tokenize="none", force=True)
    kinds: dict[str, Callable] = {"bleu": bleu, "chrf": CHRF, "ter": QuickTER}
    scorer = kinds[name]()

    def counts(outputs: Outputs) -> list[Counts]:
        parts = [slice(first, first + PART) for first in range(0, len(references[0]), PART)]
        count = joblib.delayed(partial(_counts, kinds[name]))
        found = joblib.Parallel(-1 if len(parts) > 2 else 1)(
            count([own[part] for own in outputs], [own[part] for own in references])
            for part in parts
        )
        return [np.concatenate(of_output, dtype=float) for of_output in zip(*found)]

    return Metric(
        name,
        counts,
        lambda sums: scorer._compute_score_from_stats(sums.tolist()).score,
        -1 if name == "ter" else 1,
    )


def _counts(kind: Callable, outputs: Outputs, references: Outputs) -> list[list]:
    scorer = kind(references=references)  # which takes their n-grams once, for all the outputs
    return [scorer._extract_corpus_statistics(lines, None) for lines in outputs]


def meteor_exact_stem(references: Sequence[str], language: str) -> Metric:
    count = partial(meteor.statistics, language=language, common=meteor.function_words(references))
    return Metric(
        "meteor_exact_stem",
        lambda outputs: [np.array(list(map(count, lines, references))) for lines in outputs],
        lambda sums: float(meteor.score(sums, language)),
    )


def lexical_accuracy(path: Path, sentences: int) -> Metric:
    """Return the share of ambiguous words for which the output holds an accepted translation."""
    accepted = []
    for number, line in enumerate(read_lines(path), 1):
        if words := unicodedata.normalize("NFC", line).split():
            if len(words) < 3 or not words[-1].isdecimal() or int(words[-1]) >= sentences:
                raise JaxcogError(
                    f"{path}, line {number}: expected a word, its translations, and a sentence "
                    f"number from 0 to {sentences - 1}."
                )
            accepted.append((int(words[-1]), set(words[1:-1])))
    if not accepted:
        raise JaxcogError(f"{path} is empty.")

    def count(lines: Sequence[str]) -> Counts:
        counts = np.zeros((sentences, 2))
        for index, translations in accepted:
            counts[index] += not translations.isdisjoint(lines[index].split()), 1
        return counts

    return Metric(
        "lta",
        lambda outputs: list(map(count, outputs)),
        lambda sums: float(100 * sums[0] / sums[1]),
    )
