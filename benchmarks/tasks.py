"""Word accuracy in grapheme-to-phoneme conversion and inflection, with no option.

    python benchmarks/tasks.py TRAIN... [--part dev]

Each TRAIN is a SIGMORPHON training file, with its dev and test files beside it.
"""

import argparse
import tempfile
import time
from pathlib import Path

import jaxcog
from jaxcog.metrics.summary import mean_score

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("files", type=Path, nargs="+")
    parser.add_argument("--part", choices=("dev", "test"), default="test")
    asked = parser.parse_args()
    for file in asked.files:
        with tempfile.TemporaryDirectory() as folder:
            start = time.perf_counter()
            run = jaxcog.train(file, out=folder, progress=False)
            right = mean_score(run.scores, asked.part, "accuracy")
            print(f"{file.name:24}{right}% right, {time.perf_counter() - start:.0f} s", flush=True)
