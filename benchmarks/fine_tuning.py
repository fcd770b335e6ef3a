"""Hold a language out of romance9, and add it back with 100 sets: from nothing, and by `init`.

python benchmarks/fine_tuning.py OUT [--language pt] [--part dev]

The 100 sets are 85 to train on and 15 to pick the epoch. 300 others are only for the score, which
is the mean BLEU over the directions to and from the language, with a 95% interval over seeds.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

import jaxcog
from jaxcog.data.splits import Splitter
from jaxcog.metrics.summary import interval, seed_means

PARTS = ["train"] * 85 + ["dev"] * 15 + ["test"] * 300


def with_language(corpus: jaxcog.Corpus, language: str) -> jaxcog.Corpus:
    """Return 400 sets that have the language, of which no two share a pair of words."""
    groups = Splitter(corpus, jaxcog.Config()).groups
    sets = {group: f.set for group, f in zip(groups, corpus.forms) if f.language == language}
    shared = [s for s in sets.values() if sum(s in one for one in corpus.sets.values()) > 1]
    parts = dict(zip(np.random.default_rng(0).permutation(shared).tolist(), PARTS))
    forms = [form._replace(part=parts[form.set]) for form in corpus.forms if form.set in parts]
    return replace(corpus, forms=tuple(forms))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--language", default="pt")
    parser.add_argument("--part", default="test")
    asked = parser.parse_args()
    corpus = jaxcog.read_corpus()
    corpus = corpus.keep([name for name in corpus.languages if name != "la"])
    others = [name for name in corpus.languages if name != asked.language]
    first = jaxcog.train(corpus.keep(others), out=asked.out / "without", resume=True)
    few = with_language(corpus, asked.language)
    settings = {"nothing": {}, "init": {"init": first}, "frozen": {"init": first, "frozen": others}}
    for name, one in settings.items():
        run = jaxcog.train(few, out=asked.out / name, resume=True, **one)
        scores = [row for row in run.scores if asked.language in (row.source, row.target)]
        means = list(seed_means(scores, asked.part, "bleu").values())
        print(name, "{:.1f} [{:.1f}, {:.1f}]".format(*interval(means)))


if __name__ == "__main__":
    main()
