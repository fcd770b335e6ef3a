"""The test BLEU of runs: the mean over directions, with a 95% interval over seeds.

    python benchmarks/quality.py RUN... [--published PUBLISHED.tsv]

PUBLISHED.tsv has the columns source and target, and one for each setup. With it, only its
directions count, and its figure stands beside each run's.
"""

import argparse
import csv
import sys
from pathlib import Path
from statistics import fmean

import jaxcog
from jaxcog.metrics.summary import interval, seed_means
from jaxcog.reporting.terminal import aligned


def read_published(path: Path) -> dict[tuple[str, str], dict[str, str]]:
    rows = csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t")
    return {(row["source"], row["target"]): row for row in rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("runs", nargs="+")
    parser.add_argument("--published", type=Path)
    asked = parser.parse_args()
    published = read_published(asked.published) if asked.published else {}
    rows = [["run", "setup", "split", "test BLEU", "paper"]]
    for run in map(jaxcog.load, asked.runs):
        scores = [s for s in run.scores if not published or (s.source, s.target) in published]
        if missing := published.keys() - {(score.source, score.target) for score in scores}:
            sys.exit(f"{run.path} lacks {sorted(missing)}.")
        theirs = [float(row[run.config.setup]) for row in published.values()]
        paper = f"{fmean(theirs):.1f}" if theirs else "n/a"
        ours = "{:.1f} [{:.1f}, {:.1f}]".format(
            *interval([*seed_means(scores, "test", "bleu").values()])
        )
        rows.append([str(run.path), run.config.setup, run.config.split, ours, paper])
    print(aligned(rows))
