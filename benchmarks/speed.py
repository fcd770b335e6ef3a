"""Time jaxcog, and print the tables of docs/performance.md. Run it with nothing else running.

    python -m benchmarks.speed DATA [PART...] [--json FILE]

DATA has the folders polynesian, families, multi30k and sigmorphon. The parts are:

commands     every command, beside LingPy, LingRex, foma and sacreBLEU
pytorch      the same training and beam search in PyTorch
ctranslate2  the Transformer's beam search in CTranslate2
models       `jaxcog bench` for each model that ships
scaling      how training grows with seeds, languages, data and width
yoyodyne     the time to Yoyodyne's dev accuracy, which takes hours

The default is the first three. The peers need the `bench` extra, and foma.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from benchmarks import (
    against_ctranslate2,
    against_pytorch,
    against_yoyodyne,
    commands,
    models,
    scaling,
)
from jaxcog.benchmarking.machine import processor

PARTS = {
    "commands": commands,
    "pytorch": against_pytorch,
    "ctranslate2": against_ctranslate2,
    "models": models,
    "scaling": scaling,
    "yoyodyne": against_yoyodyne,
}


def measure(part: str, scratch: Path, asked: argparse.Namespace) -> Any:
    only = [name for name in asked.only.split(",") if name]
    arguments = {
        "commands": (asked.data, only, asked.beside, asked.rounds, not asked.small),
        "ctranslate2": (asked.rounds,),
        "models": (asked.data / "multi30k", only),
        "yoyodyne": (asked.yoyodyne, asked.data / "sigmorphon", only),
    }
    return PARTS[part].measure(scratch, *arguments.get(part, ()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=list(PARTS)[:3])
    parser.add_argument("--only", default="", help="Some rows, between commas.")
    parser.add_argument("--small", action="store_true", help="Leave out the larger inputs.")
    parser.add_argument("--rounds", type=int, default=1, help="Give the median of so many.")
    parser.add_argument("--beside", type=Path, help="Also time this other install's `jaxcog`.")
    parser.add_argument("--yoyodyne", type=Path, default="yoyodyne", help="Its command.")
    parser.add_argument("--json", type=Path, help="Add the figures to this file.")
    asked = parser.parse_args()
    if wrong := set(asked.parts) - PARTS.keys():
        parser.error(f"there is no part {min(wrong)}")
    found = json.loads(asked.json.read_text()) if asked.json and asked.json.exists() else {}
    print(found.setdefault("machine", processor()))
    for part in asked.parts:
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(part, Path(scratch), asked)
        print(PARTS[part].table(figures), end="\n\n", flush=True)
        if asked.json:
            found[part] = found.get(part, {}) | figures
            asked.json.write_text(json.dumps(found, indent=1) + "\n")
