"""Word accuracy in grapheme-to-phoneme conversion and inflection, with no option.

    python benchmarks/tasks.py TRAIN... [--part dev] [--folds 5] [--set KEY=VALUE]

Each TRAIN is a SIGMORPHON training file, with its dev and test files beside it. `--folds`
cross-validates over the training and dev words, which is how to choose settings.
"""

import argparse
import math
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import jaxcog


def without_test_words(file: Path) -> jaxcog.Corpus:
    corpus = jaxcog.read_corpus(file)
    forms = (form._replace(part="") for form in corpus.forms if form.part != "test")
    return replace(corpus, forms=tuple(forms))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    parser.add_argument("--folds", type=int, default=0)
    parser.add_argument("--set", action="append", default=[])
    asked, scores = parser.parse_args(), []
    settings = dict(change.split("=") for change in asked.set)
    if asked.folds:
        settings |= {
            "config": "task",
            "folds": asked.folds,
            "dev_share": 0,
            "directions": "source>target",
        }
    for file in asked.files:
        with tempfile.TemporaryDirectory() as folder:
            start, data = time.perf_counter(), without_test_words(file) if asked.folds else file
            run = jaxcog.train(data, out=folder, progress=False, **settings)
            scores += (row for row in run.scores if row.split == asked.part)
            seconds = time.perf_counter() - start
            print(f"{file.name:24}{scores[-1].accuracy:.1f}% right, {seconds:.0f} s", flush=True)
    mean = sum(row.accuracy for row in scores) / len(scores)
    error = math.sqrt(sum(r.accuracy * (100 - r.accuracy) / r.n for r in scores)) / len(scores)
    print(f"{'mean':24}{mean:.1f}% [{mean - 1.96 * error:.1f}, {mean + 1.96 * error:.1f}]")
