"""Compute Meteor 1.5 (Denkowski and Lavie 2014) with its exact and stem stages alone.

Without the synonym and paraphrase tables it scores lower than the official program, so it is
named `meteor_exact_stem`. Function words are the reference's commonest, not Meteor's lists.
"""

import re
import shutil
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.exceptions import JaxcogError
from jaxcog.sentences.moses import extra

BEAM = 40  # of partial alignments, as in Meteor
# Meteor's own rule, but its corpora are large: in a small one, a word must also be frequent.
FUNCTION_WORD_SHARE, FUNCTION_WORD_COUNT = 1e-3, 50


class Parameters(NamedTuple):
    alpha: float  # of recall, against precision
    beta: float  # the fragmentation's power
    gamma: float  # the largest penalty
    delta: float  # of content words, against function words
    stem: float  # of a stem match, against an exact one
    stemmer: str = ""


LANGUAGES = {
    "cs": Parameters(0.95, 0.2, 0.6, 0.8, 0),
    "de": Parameters(0.95, 1.0, 0.55, 0.55, 0.8, "german"),
    "en": Parameters(0.85, 0.2, 0.6, 0.75, 0.6, "english"),
    "es": Parameters(0.65, 1.3, 0.5, 0.8, 0.8, "spanish"),
    "fr": Parameters(0.9, 1.4, 0.6, 0.65, 0.2, "french"),
}
UNIVERSAL = Parameters(0.7, 1.4, 0.3, 0.7, 0)


@cache
def stemmer(language: str) -> Callable[[str], str]:
    name = LANGUAGES.get(language, UNIVERSAL).stemmer
    return cache(extra("snowballstemmer").stemmer(name).stemWord) if name else str


def function_words(references: Sequence[str]) -> set[str]:
    counts = Counter(word for line in references for word in line.lower().split())
    least = max(FUNCTION_WORD_SHARE * counts.total(), FUNCTION_WORD_COUNT)
    return {word for word, n in counts.items() if n > least or not any(map(str.isalnum, word))}


def align(ours: list[str], gold: list[str], stem: Callable) -> tuple[dict[int, int], int]:
    """Return links and their count of chunks: the most links, in the fewest and nearest chunks."""
    beam: list[tuple[tuple[int, int, int, int], dict[int, int]]] = [((0, 0, 0, 0), {})]
    for i, word in enumerate(ours):
        options = [j for j, other in enumerate(gold) if stem(word) == stem(other)]
        beam += [
            (
                (
                    count - 1,
                    chunks + (links.get(i - 1) != j - 1),
                    stems + (word != gold[j]),
                    distance + abs(i - j),
                ),
                links | {i: j},
            )
            for (count, chunks, stems, distance), links in beam
            for j in options
            if j not in links.values()
        ]
        beam = sorted(beam, key=lambda item: item[0])[:BEAM]
    return beam[0][1], beam[0][0][1]


def statistics(hypothesis: str, reference: str, language: str, common: Collection[str]) -> list:
    """Return weighed matches and length of each side, then the links and the chunks."""
    ours, gold = hypothesis.lower().split(), reference.lower().split()
    parameters = LANGUAGES.get(language, UNIVERSAL)
    links, chunks = align(ours, gold, stemmer(language))

    def weight(word: str) -> float:
        return 1 - parameters.delta if word in common else parameters.delta

    matches = [
        (ours[i], gold[j], 1 if ours[i] == gold[j] else parameters.stem) for i, j in links.items()
    ]
    is_whole = len(links) == len(ours) == len(gold) and chunks == 1
    return [
        sum(weight(word) * share for word, _, share in matches),
        sum(map(weight, ours)),
        sum(weight(word) * share for _, word, share in matches),
        sum(map(weight, gold)),
        len(links),
        0 if is_whole else chunks,
    ]


def score(sums: Float[np.ndarray, "*corpus 6"], language: str) -> Float[np.ndarray, "*corpus"]:
    alpha, beta, gamma = LANGUAGES.get(language, UNIVERSAL)[:3]
    precision, recall = (sums[..., i] / sums[..., i + 1].clip(1e-9) for i in (0, 2))
    fragmentation = sums[..., 5] / sums[..., 4].clip(1)
    mean = precision * recall / (alpha * precision + (1 - alpha) * recall).clip(1e-9)
    return 100 * mean * (1 - gamma * fragmentation**beta)


def official(
    jar: Path, hypotheses: Sequence[str], references: Sequence[str], language: str
) -> float:
    if not jar.is_file() or not shutil.which("java"):
        raise JaxcogError(f"--meteor-jar needs the file {jar}, and the java program.")
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch, name) for name in ("hypotheses", "references")]
        for file, lines in zip(files, (hypotheses, references)):
            file.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
        code = "cz" if language == "cs" else language
        command: list = ["java", "-Xmx2G", "-jar", jar.resolve(), *files, "-l", code]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if not (found := re.search(r"^Final score:\s*(\S+)", done.stdout, re.MULTILINE)):
        raise JaxcogError(f"{jar} gave no score. {done.stderr.strip()[:300]}")
    return 100 * float(found[1])
