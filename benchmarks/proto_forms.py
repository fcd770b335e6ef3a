"""`jaxcog reconstruct` on a test table, as means over seeds with their 95% intervals.

    python benchmarks/proto_forms.py FOLDER ANCESTOR [--seeds 3] [--known 10]

FOLDER has training.tsv, test.tsv and solutions.tsv, with spaces between the phones. With
--known, only the training sets that labelled.tsv marks for that percentage keep their proto-form.
"""

import argparse
import csv
import time
from pathlib import Path
from statistics import fmean

from rapidfuzz.distance import Levenshtein

import jaxcog
from jaxcog.data.phones import clean
from jaxcog.metrics.summary import interval


def rows_of(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text(encoding="utf-8").splitlines(), delimiter="\t"))


def distances(folder: Path, ancestor: str, seed: int, known: int | None) -> list[int]:
    """Return each proto-form's edit distance in phones. One that is not predicted is empty."""
    train = rows_of(folder / "training.tsv")
    if known:
        marks = rows_of(folder / "labelled.tsv")
        hidden = {row["COGID"] for row in marks if row[f"{known}%"] == "0"}
        train = [row | {ancestor: ""} if row["COGID"] in hidden else row for row in train]
    filled = jaxcog.reconstruct(folder / "test.tsv", ancestor, train=train, seeds=[seed])
    predicted = {row.set: row.prediction for row in filled}
    return [
        Levenshtein.distance(predicted.get(row["COGID"], "").split(), clean(row[ancestor]).split())
        for row in rows_of(folder / "solutions.tsv")
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("ancestor")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--known", type=int, choices=(5, 10, 20, 30))
    asked = parser.parse_args()
    accuracies, edits = [], []
    for seed in range(asked.seeds):
        start = time.perf_counter()
        found = distances(asked.folder, asked.ancestor, seed, asked.known)
        accuracies.append(100 * found.count(0) / len(found))
        edits.append(fmean(found))
        seconds = time.perf_counter() - start
        print(f"seed {seed}: {accuracies[-1]:.1f}%, {edits[-1]:.3f}, {seconds:.0f} s", flush=True)
    print("whole forms right, %: {:.1f} [{:.1f}, {:.1f}]".format(*interval(accuracies)))
    print("edit distance: {:.3f} [{:.3f}, {:.3f}]".format(*interval(edits)))
