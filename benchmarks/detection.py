"""Cognate detection beside LingPy's LexStat-Infomap, by B-cubed F and by processor time.

    python benchmarks/detection.py WORDLIST... [--side ours|peer] [--runs 1000]
    python benchmarks/detection.py WORDLIST... --fit

The peer has the threshold of List, Greenhill and Gray 2017, and needs `igraph`. Loans are left out.
With --fit, the weights of `reading/detection.py` are made anew from the wordlists, and printed.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression

import jaxcog
from jaxcog.comparative.detection import sets as detection
from jaxcog.comparative.detection.pair_scores import PairScores
from jaxcog.data.sound_classes import lingpy
from jaxcog.loading import read_data


def judged(path: Path) -> jaxcog.Corpus:
    """Return each word once for each of its concepts, in the set that the authors give it."""
    reading = read_data(path, jaxcog.Config())
    forms = dict.fromkeys(form for form, entry in reading.records if not entry.is_alone)
    return replace(reading.corpus, forms=tuple(f._replace(set=f"{f.gloss} {f.set}") for f in forms))


def b_cubed(gold: Sequence[Hashable], found: Sequence[Hashable]) -> float:
    both = Counter(zip(gold, found))
    precision, recall = (
        fmean(both[pair] / sizes[pair[side]] for pair in zip(gold, found))
        for side, sizes in ((1, Counter(found)), (0, Counter(gold)))
    )
    return 2 * precision * recall / (precision + recall)


def ours(corpus: jaxcog.Corpus, _runs: int) -> list[str]:
    hidden = replace(corpus, forms=tuple(form._replace(set=form.gloss) for form in corpus.forms))
    return [form.set for form in detection.detect(hidden)[0].forms]


def peer(corpus: jaxcog.Corpus, runs: int) -> list[int]:
    rows = {0: ["doculect", "concept", "ipa", "tokens"]}
    for index, form in enumerate(corpus.forms, 1):
        rows[index] = [form.language, form.gloss, "".join(form.phones), list(form.phones)]
    with lingpy() as library:
        words = library.LexStat(rows)
        words.get_scorer(runs=runs)
        words.cluster(method="lexstat", threshold=0.55, cluster_method="infomap", ref="found")
        return [words[index, "found"] for index in range(1, len(rows))]


def _toneless(form: jaxcog.Form) -> jaxcog.Form:
    return form._replace(phones=tuple(p for p in form.phones if not p.isdigit()))


def fitted(corpora: list[jaxcog.Corpus]) -> np.ndarray:
    """Each family counts alike, and in it each word.

    Tones are left out: the toned families are nearly all cognates, so a tone would pass for proof.
    """
    corpora = [replace(c, forms=tuple(map(_toneless, c.forms))) for c in corpora]
    concepts = [detection.concepts_of(corpus.forms) for corpus in corpora]
    scores = [PairScores(c.forms, detection.pairs_in(own)) for c, own in zip(corpora, concepts)]
    labels = [np.equal(*c.set_numbers[own.pairs].T) for c, own in zip(corpora, scores)]
    sizes = [np.array(list(map(len, own))) for own in concepts]
    shares = [np.repeat(1 / own / own.sum(), own * (own - 1) // 2) for own in sizes]
    chances, found = [None] * len(corpora), []
    for _ in range(detection.ROUNDS):
        rows = list(map(detection.features, scores, concepts, chances))
        model = LogisticRegression(fit_intercept=False, max_iter=500)
        model.fit(
            *(np.concatenate(x)[::3] for x in (rows, labels)), 3e4 * np.concatenate(shares)[::3]
        )
        chances = [model.predict_proba(own)[:, 1] for own in rows]
        found.append(model.coef_[0])
        for own, learnt in zip(scores, chances):
            own.learn(learnt)
    return np.array([found[0], found[-1]], float).round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("wordlists", nargs="+", type=Path)
    parser.add_argument("--side", choices=("ours", "peer"))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--fit", action="store_true")
    asked = parser.parse_args()
    warnings.simplefilter("ignore", jaxcog.JaxcogWarning)
    if asked.fit:
        raise SystemExit(str(fitted(list(map(judged, asked.wordlists))).tolist()))
    sides, rows = [side for side in (ours, peer) if asked.side in (None, side.__name__)], []
    print("family", *(f"{side.__name__} {what}" for side in sides for what in "Fs"), sep="\t")
    for path in asked.wordlists:
        corpus, row = judged(path), []
        for side in sides:
            start, found = time.process_time(), side(corpus, asked.runs)
            row += [
                b_cubed([form.set for form in corpus.forms], found),
                time.process_time() - start,
            ]
        rows.append(row)
        print(path.stem, *(f"{value:.3f}" for value in row), sep="\t", flush=True)
    print("mean", *(f"{value:.3f}" for value in np.mean(rows, 0)), sep="\t")
