"""Time each command, its Python function and its peer, on an input and on one ten times larger."""

import contextlib
import importlib
import math
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from benchmarks.measure import ROOT, apart, mebibytes

PEER = f"{sys.executable} -m benchmarks.rivals"
SACREBLEU = f"{sys.executable} -m sacrebleu"
FOMA = "foma -e 'source laws.foma' -e 'save stack OUT' -s && flookup -i OUT < etyma.txt"
QUICK = "--setup m-nmt+m --seeds 1"


class Row(NamedTuple):
    """`Row` is a command on the files of `inputs.py`. Later rows call its OUT {key}."""

    key: str
    command: str
    peer: tuple[str, str] = ("", "")  # its name, and its command
    is_scaled: bool = True
    after: str = ""  # the row whose compiled programs a cold run finds

    @property
    def needs(self) -> list[str]:
        return re.findall(r"{([\w-]+)}", self.command)


ROWS = [
    Row("default", "train --out OUT", is_scaled=False),
    Row("train", "train romance.tsv --setup m-nmt+m --out OUT"),
    Row("list", "train arawakan.wordlist.tsv --out OUT"),
    Row("another-list", "train hmong.wordlist.tsv --out OUT", is_scaled=False, after="list"),
    Row("smt", "train three.tsv --setup smt --out OUT"),
    Row("sweep", f"sweep three.tsv --vary dropout=0.1,0.2 {QUICK} --out OUT"),
    Row("word", "predict {default} 'n o tʃ e' --from es --to it", is_scaled=False),
    Row("words", "predict {train} --input words.txt --from es --to it"),
    Row("explain", "predict {train} 'n o tʃ e' --from es --to it --explain"),
    Row("evaluate", "evaluate {train}"),
    Row("fill", "fill gaps.tsv --out OUT.tsv --doubtful OUT-doubts.tsv"),
    Row("reconstruct", "reconstruct proto.tsv --ancestor PPn --out OUT.tsv"),
    Row("correspondences", "correspondences polynesian.tsv --from PPn"),
    Row("alignments", "correspondences polynesian.wordlist.tsv --out OUT.wordlist.tsv",
        ("LingPy", f"{PEER} align polynesian.wordlist.tsv OUT")),
    Row("patterns", "correspondences polynesian.wordlist.tsv --patterns",
        ("LingRex", f"{PEER} patterns polynesian.wordlist.tsv OUT")),
    Row("detect", "data convert arawakan.wordlist.tsv OUT.wordlist.tsv --cognates detect",
        ("LingPy", f"{PEER} detect arawakan.wordlist.tsv OUT")),
    Row("laws", "laws polynesian.tsv --from Tongan --to Samoan"),
    Row("rules", "laws polynesian.tsv --from PPn --to Hawaiian --rules laws.txt",
        ("foma", f'sh -c "{FOMA}"')),
    Row("inspect", "data inspect romance.tsv"),
    Row("convert", "data convert romance.tsv OUT.xlsx"),
    Row("extend", "data extend {train} OUT --from es --to it"),
    Row("merge", "merge {smt} --out OUT"),
    Row("compare", "compare {sweep}/points/1 {sweep}/points/2"),
    Row("errors", "errors {train}"),
    Row("probe", "probe phonotactics {sweep}/points/1"),
    Row("report", "report {train} --out OUT.html"),
    Row("reproduce", "reproduce three.tsv --seeds 1 --epochs 1 --out OUT", is_scaled=False),
    Row("check", "check gru", is_scaled=False),
    Row("score", "score a.de b.de c.de --reference reference.de",
        ("sacreBLEU", f"{SACREBLEU} reference.de -i a.de b.de c.de -tok none -m bleu ter chrf")),
    Row("combine", "combine a.de b.de c.de"),
    Row("retrieve", "retrieve asked.npy --train captions --images captions/images --to de"),
]  # fmt: skip


class Cost(NamedTuple):
    seconds: float
    cores: float  # processor time over wall time
    memory: float  # the largest process's peak, in MiB


def cost_of(command: Sequence[str], folder: Path, cache: Path, path: str = str(ROOT)) -> Cost:
    caches = {"JAX_COMPILATION_CACHE_DIR": cache / "jax", "NUMBA_CACHE_DIR": cache / "numba"}
    env = os.environ | {name: str(place) for name, place in caches.items()} | {"PYTHONPATH": path}
    env.pop("PYTHONDONTWRITEBYTECODE", None)  # an install has its bytecode
    with tempfile.TemporaryFile() as said:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, env=env, stdout=said, stderr=said)
        _, status, used = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        if status:
            said.seek(0)
            print(f"{shlex.join(command)} failed:\n{said.read().decode()[-2000:]}", file=sys.stderr)
            return Cost(math.nan, math.nan, math.nan)
    return Cost(seconds, (used.ru_utime + used.ru_stime) / seconds, mebibytes(used.ru_maxrss))


def arguments(command: str, key: str, side: str) -> list[str]:
    """Return a command's words. Each `side` has outputs of its own."""
    return shlex.split(
        re.sub(r"{([\w-]+)}", rf"{side}/\1", command).replace("OUT", f"{side}/{key}")
    )


def clear(folder: Path, side: str, key: str) -> None:
    (folder / side).mkdir(exist_ok=True)
    for old in (folder / side).glob(f"{key}*"):
        if re.fullmatch(rf"{key}(-doubts|-candidates)?(\..*)?", old.name):
            shutil.rmtree(old) if old.is_dir() else old.unlink()


def in_process(folder: str, keys: list[str]) -> dict[str, float]:
    """Time each command's function in one process, which has imported what they all need."""
    from jaxcog.cli import app

    for module in ("jaxcog.filling.fill", "jaxcog.comparative.laws.search", "orbax.checkpoint"):
        importlib.import_module(module)
    found = {}
    with contextlib.chdir(folder), contextlib.redirect_stdout(sys.stderr):
        for row in (row for row in ROWS if row.key in keys):
            clear(Path(), "ours", row.key)
            start = time.perf_counter()
            app(arguments(row.command, row.key, "ours"), standalone_mode=False)
            found[row.key] = time.perf_counter() - start
    return found


class Timer:
    def __init__(self, scratch: Path, other: Path | None, rounds: int) -> None:
        """`other` is the `jaxcog` command of another install, to time beside this one."""
        self.scratch, self.rounds = scratch, rounds
        self.programs = {"ours": [sys.executable, "-m", "jaxcog"]}
        self.programs |= {"other": [str(other.absolute())]} if other else {}

    def once(self, row: Row, size: str, side: str, cache: str) -> Cost:
        folder, place = self.scratch / size, self.scratch / "caches" / side / cache
        clear(folder, side, row.key)
        if side == "peer":
            return cost_of(arguments(row.peer[1], row.key, side), folder, place)
        command = [*self.programs[side], *arguments(row.command, row.key, side)]
        return cost_of(command, folder, place, str(ROOT) * (side == "ours"))

    def figures(self, row: Row, is_large: bool) -> Iterator[tuple[str, Cost]]:
        """Yield each side's costs in turn, so that the machine's load bears on them alike."""
        caches, peers = self.scratch / "caches", ["peer"] * bool(row.peer[0])
        for side in self.programs:
            shutil.rmtree(caches / side / (row.after or row.key), ignore_errors=True)
            for earlier in (one for one in ROWS if one.key == row.after):
                self.once(earlier, "small", side, row.after)
            yield f"{side} cold", self.once(row, "small", side, row.after or row.key)
        for side in (*self.programs, *peers):
            yield f"{side} warm", self.once(row, "small", side, row.after or row.key)
        if (loops := caches / "ours" / row.key / "numba").exists():
            for name in ("large", "python"):
                shutil.copytree(loops, caches / "ours" / name / "numba", dirs_exist_ok=True)
        for side in ("ours", *peers) if is_large and row.is_scaled else ():
            yield f"{side} large", self.once(row, "large", side, "large")

    def row(self, row: Row, is_large: bool) -> dict[str, Any]:
        rounds = [dict(self.figures(row, is_large)) for _ in range(self.rounds)]
        return {name: Cost(*map(median, zip(*(own[name] for own in rounds)))) for name in rounds[0]}


def measure(
    scratch: Path, data: Path, only: Sequence[str], other: Path | None, rounds: int, is_large: bool
) -> dict[str, dict[str, Any]]:
    """Return the costs of some rows or all, with those of the rows that they read."""
    for size, times in (("small", 1), ("large", 10))[: 1 + is_large]:
        apart(
            "inputs.write_inputs", scratch, data=data.absolute(), folder=scratch / size, times=times
        )
    asked = [row for row in ROWS if not only or row.key in only]
    keys = {key for row in asked for key in (row.key, *row.needs)}
    timer, found = Timer(scratch, other, rounds), {}
    for row in (row for row in ROWS if row.key in keys):
        found[row.key] = timer.row(row, is_large)
        print(line(row, found[row.key]), file=sys.stderr, flush=True)
    cache = scratch / "caches/ours/python"
    called = apart("commands.in_process", cache, folder=scratch / "small", keys=list(found))
    return {key: costs | {"function": called[key]} for key, costs in found.items()}


COLUMNS = (
    "Command",
    "Cold",
    "Warm",
    "In Python",
    "Cores",
    "MiB",
    "Ten times",
    "Cores",
    "MiB",
    "Peer",
)


def line(row: Row, costs: dict[str, Any]) -> str:
    def seconds(name: str) -> str:
        value = costs.get(name, [0])[0]
        return f"{value:.{(value < 10) + (value < 0.1)}f}" if value else ""

    def load(name: str) -> str:
        return f"{costs[name][1]:.1f} | {costs[name][2]:,.0f}" if name in costs else " | "

    costs = costs | ({"function": [costs["function"]]} if "function" in costs else {})
    command = re.sub(r" --out OUT\S*", "", row.command).replace("OUT-", "")
    peer = f"{row.peer[0]} {seconds('peer warm')}, {seconds('peer large')}".strip(" ,")
    cells = [
        f"`{command}`",
        *map(seconds, ("ours cold", "ours warm", "function")),
        load("ours warm"),
    ]
    cells += [seconds("ours large"), load("ours large"), peer]
    cells += [f"other: {seconds('other cold')}, {seconds('other warm')}"] * ("other cold" in costs)
    return f"| {' | '.join(cells)} |"


def table(found: dict[str, dict[str, Any]]) -> str:
    rows = (line(row, found[row.key]) for row in ROWS if row.key in found)
    return "\n".join([f"| {' | '.join(COLUMNS)} |", "|---" * len(COLUMNS) + "|", *rows])
