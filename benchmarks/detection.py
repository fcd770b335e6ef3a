"""Cognate detection beside LingPy's LexStat-Infomap, by B-cubed F and by processor time.

    python benchmarks/detection.py WORDLIST... [--side ours|peer] [--runs 1000] [--partial]
    python benchmarks/detection.py WORDLIST... --fit

The peer has the threshold of List, Greenhill and Gray 2017, and needs `igraph`. Loans are left out.
With --partial, morphemes are scored against the COGIDS, and the peer is `Partial`.
With --fit, the weights of `detection/pairs.py` are made anew from the wordlists, and printed.
"""

import argparse
import time
import warnings
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean

import numpy as np
from sklearn.linear_model import LogisticRegression

import jaxcog
from jaxcog.comparative.detection import pairs as detection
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
    return [form.set for form, _ in read_data(hidden, jaxcog.Config(cognates="detect")).records]


def peer(corpus: jaxcog.Corpus, runs: int) -> list[int]:
    rows = {0: ["doculect", "concept", "ipa", "tokens"]}
    for index, form in enumerate(corpus.forms, 1):
        rows[index] = [form.language, form.gloss, "".join(form.phones), list(form.phones)]
    with lingpy() as library:
        words = library.LexStat(rows)
        words.get_scorer(runs=runs)
        words.cluster(method="lexstat", threshold=0.55, cluster_method="infomap", ref="found")
        return [words[index, "found"] for index in range(1, len(rows))]


def by_morpheme(path: Path, side: Callable, runs: int) -> float:
    """Return B-cubed F over a wordlist's morphemes, of our COGIDS or of LingPy's `Partial`."""
    with lingpy() as library:
        from lingpy.compare.partial import Partial

        words = library.Wordlist(str(path))
        gold = [f"{words[i, 'concept']} {own}" for i in words for own in words[i, "cogids"]]
        if side is ours:
            config = jaxcog.Config(cognates="partial", columns=("COGIDS=ignore",))
            return b_cubed(gold, [form.set for form, _ in read_data(path, config).records])
        words = Partial(str(path))
        words.get_partial_scorer(runs=runs)
        words.partial_cluster("lexstat", 0.55, cluster_method="infomap", ref="found")
        return b_cubed(gold, [own for index in words for own in words[index, "found"]])


def _toneless(form: jaxcog.Form) -> jaxcog.Form:
    return form._replace(phones=tuple(p for p in form.phones if not p.isdigit()))


def fitted(corpora: list[jaxcog.Corpus]) -> np.ndarray:
    """Each family counts alike, and in it each word.

    Tones are left out: the toned families are nearly all cognates, so a tone would pass for proof.
    """
    corpora = [replace(c, forms=tuple(map(_toneless, c.forms))) for c in corpora]
    concepts = [detection.concepts_of(corpus.forms) for corpus in corpora]
    pairs = [detection.Pairs(corpus.forms, own) for corpus, own in zip(corpora, concepts)]
    labels = [np.equal(*corpus.set_numbers[own.real].T) for corpus, own in zip(corpora, pairs)]
    sizes = [np.array(list(map(len, own))) for own in concepts]
    shares, found = [np.repeat(1 / own / own.sum(), own * (own - 1) // 2) for own in sizes], []
    for _ in range(detection.ROUNDS):
        rows = [own.features()[: len(own.real)] for own in pairs]
        model = LogisticRegression(fit_intercept=False, max_iter=500)
        model.fit(
            *(np.concatenate(x)[::3] for x in (rows, labels)), 3e4 * np.concatenate(shares)[::3]
        )
        found.append(model.coef_[0])
        for own, features in zip(pairs, rows):
            own.chances = model.predict_proba(features)[:, 1]
    return np.array([found[0], found[-1]], float).round(2)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("wordlists", nargs="+", type=Path)
    parser.add_argument("--side", choices=("ours", "peer"))
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--partial", action="store_true")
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
            start, gold = time.process_time(), [form.set for form in corpus.forms]
            if asked.partial:
                row.append(by_morpheme(path, side, asked.runs))
            else:
                row.append(b_cubed(gold, side(corpus, asked.runs)))
            row.append(time.process_time() - start)
        rows.append(row)
        print(path.stem, *(f"{value:.3f}" for value in row), sep="\t", flush=True)
    print("mean", *(f"{value:.3f}" for value in np.mean(rows, 0)), sep="\t")
