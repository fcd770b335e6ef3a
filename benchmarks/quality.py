"""Runs on CopperMT's data beside the paper's figures, over the 19 directions that it publishes.

    python benchmarks/quality.py PUBLISHED.tsv RUN...

PUBLISHED.tsv has the columns source and target, and one for each setup. The interval is 95%.
"""

import csv
import sys
from pathlib import Path
from statistics import fmean

import jaxcog
from jaxcog.metrics.summary import interval, seed_means
from jaxcog.reporting.terminal import aligned

if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    lines = Path(sys.argv[1]).read_text(encoding="utf-8").splitlines()
    published = {
        (row["source"], row["target"]): row for row in csv.DictReader(lines, delimiter="\t")
    }
    rows = [["run", "setup", "split", "test BLEU", "paper"]]
    for run in map(jaxcog.load, sys.argv[2:]):
        scores = [score for score in run.scores if (score.source, score.target) in published]
        if missing := published.keys() - {(score.source, score.target) for score in scores}:
            sys.exit(f"{run.path} lacks {sorted(missing)}.")
        paper = fmean(float(row[run.config.setup]) for row in published.values())
        ours = "{:.1f} [{:.1f}, {:.1f}]".format(
            *interval([*seed_means(scores, "test", "bleu").values()])
        )
        rows.append([str(run.path), run.config.setup, run.config.split, ours, f"{paper:.1f}"])
    print(aligned(rows))
