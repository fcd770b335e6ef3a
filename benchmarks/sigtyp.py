"""`jaxcog fill` on the ten development sets of SIGTYP 2022.

    python benchmarks/sigtyp.py FOLDER [--held-out 0.10] [--out DIR] [FILL OPTIONS]

FOLDER has a folder for each family, with its training, test and solutions files. Where they
have the winner's result files too, the last line is the difference in NED, with its 95% interval
over the families.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

from jaxcog.filling.scoring import score_file
from jaxcog.metrics.sigtyp import KEYS
from jaxcog.metrics.summary import interval

if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__.replace("%", "%%"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--held-out", default="0.10")
    parser.add_argument("--out", type=Path, help="a new folder to keep the result files in")
    arguments, options = parser.parse_known_args()
    share, rows, scratch = arguments.held_out, [], tempfile.TemporaryDirectory()
    differences = []
    print("family", *KEYS, "seconds", sep="\t")
    for test in sorted(arguments.folder.glob(f"*/test-{share}.tsv")):
        family, start = test.parent, time.perf_counter()
        out = Path(arguments.out or scratch.name, f"{family.name}-{share}.tsv")
        command = ["fill", test, "--train", family / f"training-{share}.tsv", "--out", out]
        subprocess.run([sys.executable, "-m", "jaxcog", *command, *options], check=True)
        seconds = time.perf_counter() - start
        solutions = family / f"solutions-{share}.tsv"
        scores = score_file(out, solutions)
        rows.append([*scores.values(), seconds])
        if (winner := family / f"mockingbird-i1-{share}.tsv").exists():
            differences.append(scores["ned"] - score_file(winner, solutions)["ned"])
        print(
            family.name,
            *(f"{x:.4f}" for x in rows[-1][:-1]),
            f"{seconds:.0f}",
            sep="\t",
            flush=True,
        )
    print("mean", *(f"{fmean(column):.4f}" for column in zip(*rows)), sep="\t")
    if differences:
        print("NED less the winner's: {:+.4f} [{:+.4f}, {:+.4f}]".format(*interval(differences)))
