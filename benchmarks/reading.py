"""Reading ten times the data should take about ten times as long: python benchmarks/reading.py"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.measure import timed
from jaxcog.config import Config
from jaxcog.loading import read_corpus
from jaxcog.reading.read import ROMANCE9


def copies(path: Path, count: int) -> Path:
    """Each copy's words end in a phone of their own, so that no cache helps."""
    header, *rows = (ROMANCE9 / "cognates.tsv").read_text(encoding="utf-8").splitlines()
    lines = [header]
    for copy in range(count):
        for name, *cells in (row.split("\t") for row in rows):
            lines.append(
                "\t".join([f"{name}-{copy}", *(c and f"{c} {chr(ord('a') + copy)}" for c in cells)])
            )
    path.write_text("\n".join(lines), encoding="utf-8")
    return path


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        files = [copies(Path(scratch, f"{count}.tsv"), count) for count in (1, 10)]
        rounds = [
            [timed(lambda file=file: read_corpus(file, Config())) for file in files]
            for _ in range(4)
        ]
    once, tenfold = map(min, zip(*rounds))
    print(f"romance9: {once:.2f} s; ten times as much: {tenfold:.2f} s; ratio {tenfold / once:.1f}")
