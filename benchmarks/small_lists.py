"""The `best` preset beside SMT on a small list, with a 95% interval for the difference.

python benchmarks/small_lists.py DATA OUT [--sets 300] [--seeds 3]

With --sets, the list is so many of DATA's sets that have two daughters or more, drawn at random.
"""

import argparse
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

import jaxcog
from jaxcog.metrics.summary import mean_and_sd, seed_means


def sample(corpus: jaxcog.Corpus, count: int) -> jaxcog.Corpus:
    sizes = Counter(form.set for form in corpus.forms if form.language != corpus.ancestor)
    linked = [name for name, size in sizes.items() if size > 1]
    kept = set(np.random.default_rng(0).choice(linked, count, replace=False))
    return replace(corpus, forms=tuple(form for form in corpus.forms if form.set in kept))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("data")
    parser.add_argument("out", type=Path)
    parser.add_argument("--sets", type=int)
    parser.add_argument("--seeds", default="3")
    asked = parser.parse_args()
    data = sample(jaxcog.read_corpus(asked.data), asked.sets) if asked.sets else asked.data
    runs = [
        jaxcog.train(data, out=asked.out / name, seeds=asked.seeds, resume=True, **settings)
        for name, settings in {"best": {"config": "best"}, "smt": {"setup": "smt"}}.items()
    ]
    for run in runs:
        print(run.path.name, mean_and_sd([*seed_means(run.scores, "test", "bleu").values()]))
    *_, gap, low, high, p = next(row for row in jaxcog.compare(*runs) if row.direction == "mean")
    print(f"difference {gap:+.1f} [{low:+.1f}, {high:+.1f}], p = {p:.3f}")
