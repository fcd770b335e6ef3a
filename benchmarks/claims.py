"""The figures behind the paper's claims, from folders laid out as `jaxcog reproduce` writes them.

    python benchmarks/claims.py STUDY...

A study may lack some of the setups.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import fmean

import jaxcog
from jaxcog import compare
from jaxcog.analysis import mistakes
from jaxcog.analysis.probes.results import stored_results
from jaxcog.data.corpus import Direction
from jaxcog.engine.settings import SETUPS
from jaxcog.predicting.answers import read_answers


def print_claims(study: Path) -> None:
    runs = {setup: jaxcog.load(study / setup) for setup in SETUPS if (study / setup).exists()}
    found = compare(list(runs.values()))
    for a, b, direction, difference, low, high, p in found:
        if direction == "mean":
            rate = found.win_rates[found.systems.index(a), found.systems.index(b)]
            gap = f"{difference:+.1f} [{low:+.1f}, {high:+.1f}], p = {p:.3f}"
            print(f"{a} against {b}: wins {rate:.0f}%, by {gap}")
    for setup in sorted(runs.keys() & {"smt", "m-nmt+m"}):
        run = runs[setup]
        errors = mistakes.analyse(a for seed in run.config.seeds for a in read_answers(run, seed))
        for direction in (Direction("es", "pt"), Direction("ro", "fr")):
            counts = errors.filtered_unigrams[direction]
            shares = (f"{100 * counts[kind] / counts.total():.1f}" for kind in mistakes.UNIGRAMS)
            print(setup, direction, "correct/close/wrong:", "/".join(shares))
        pairs = sum(errors.filtered_bigrams.values(), Counter())
        print(setup, f"metathesis: {pairs['metathesis']} of {pairs['two wrong']}")
        for name, result in stored_results(run).items():
            cells: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
            for row, column, _, value in result:
                cells[row][column].append(value)
            for row, columns in cells.items():
                means = (f"{column} {fmean(values):.1f}" for column, values in columns.items())
                print(setup, name, f"{row}:", ", ".join(means))


if __name__ == "__main__":
    for path in sys.argv[1:] or sys.exit(__doc__):
        print(f"\n{path}")
        print_claims(Path(path))
