"""How time and memory grow with seeds, languages, data and width, on generated families.

python benchmarks/scaling.py --json FILE
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.measure import apart
from jaxcog.benchmarking.machine import processor
from jaxcog.reporting.terminal import aligned

BASE = {"seeds": 3, "languages": 9, "sets": 600, "hidden": 50}
CURVES = {
    "seeds": (1, 3, 10, 30),
    "languages": (3, 9, 43),
    "sets": (600, 6000),
    "hidden": (50, 128, 256),
}
SHOWN = ("examples_in_an_epoch", "examples_per_s", "prepare_s", "compile_s", "peak_memory_mb")


def point(seeds: int, languages: int, sets: int, hidden: int) -> dict:
    # One bucket, so that compile times compare: more data earns more buckets, up to a limit.
    settings = {"seeds": seeds, "hidden": hidden, "buckets": 1}
    with tempfile.TemporaryDirectory() as cold:
        steps = max(8, 3000 // (seeds * hidden) * 4)
        return apart(
            "ours.scaling",
            Path(cold),
            languages=languages,
            sets=sets,
            steps=steps,
            settings=settings,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", type=Path, help="Write the figures here too.")
    arguments = parser.parse_args()
    base = point(**BASE)
    curves = {
        name: {
            value: base if value == BASE[name] else point(**BASE | {name: value})
            for value in values
        }
        for name, values in CURVES.items()
    }
    if arguments.json:
        arguments.json.write_text(
            json.dumps({"machine": processor(), "curves": curves}, indent=1) + "\n"
        )
    rows = [
        [f"{name} {value}", *(f"{figures[key]:,.1f}" for key in SHOWN)]
        for name, curve in curves.items()
        for value, figures in curve.items()
    ]
    print(aligned([["", *SHOWN], *rows]))


if __name__ == "__main__":
    main()
