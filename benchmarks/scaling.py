"""How time and memory grow with seeds, languages, data and width, on generated families."""

import tempfile
from pathlib import Path

from benchmarks.measure import apart
from jaxcog.reporting.terminal import aligned

BASE = {"seeds": 3, "languages": 9, "sets": 600, "hidden": 50}
CURVES = {
    "seeds": (1, 10, 30),
    "languages": (3, 43),
    "sets": (6000,),
    "hidden": (128, 256),
}
SHOWN = ("examples_in_an_epoch", "examples_per_s", "prepare_s", "compile_s", "peak_memory_mb")


def point(scratch: Path, seeds: int, languages: int, sets: int, hidden: int) -> dict:
    # One bucket, so that compile times compare: more data earns more buckets, up to a limit.
    settings = {"seeds": seeds, "hidden": hidden, "buckets": 1}
    with tempfile.TemporaryDirectory(dir=scratch) as cold:
        steps = max(8, 3000 // (seeds * hidden) * 4)
        return apart(
            "ours.scaling",
            Path(cold),
            languages=languages,
            sets=sets,
            steps=steps,
            settings=settings,
        )


def measure(scratch: Path) -> dict[str, dict]:
    points = {f"{name} {value}": {name: value} for name in CURVES for value in CURVES[name]}
    return {name: point(scratch, **BASE | own) for name, own in ({"base": {}} | points).items()}


def table(points: dict[str, dict]) -> str:
    rows = [[name, *(f"{own[key]:,.1f}" for key in SHOWN)] for name, own in points.items()]
    return aligned([["", *SHOWN], *rows])
