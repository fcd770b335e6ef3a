"""What `jaxcog train` asks of a GPU: launches, padding, memory and the time to compile.

    pip install --no-deps jax-cuda12-plugin==V jax-cuda12-pjrt==V nvidia-cuda-nvcc-cu12
    python benchmarks/accelerator.py --json FILE

V is the version of jaxlib, 0.11 or later. The programs are compiled for an H100, which need not be
present. Where JAX has a GPU, the job is timed too.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).parents[1]))

from benchmarks.measure import ROOT, apart


def counts(scratch: Path, sentences: Path) -> dict[str, Any]:
    def compiled(data: Path | None = None, **settings: Any) -> dict[str, Any]:
        return apart("compiled.job", scratch, data=data, settings=settings)

    default, hundred = compiled(), compiled(seeds=100)
    # Each estimate comes from the programs of another count of seeds, as when a job is cut down.
    memory = {"3_seeds": _memory(default, hundred), "100_seeds": _memory(hundred, default)}
    if sentences.is_dir():
        one, four = (compiled(sentences, preset="wmt18-text", seeds=n) for n in (1, 4))
        memory["wmt18-text"] = _memory(one, four)
    presets = {
        name: apart("compiled.job", scratch, data=None, settings={"preset": name}, decodes=False)
        for name in ("best", "fill")
    }
    shown = "launches_per_update", "padding_share", "lengths", "compile_cpu_s"
    return {name: {key: job[key] for key in shown} for name, job in presets.items()} | {
        "launches_per_update": default["launches_per_update"],
        "launches_per_dev_scoring": default["launches"]["judge"],
        "launches_per_decoding_call": default["launches"]["decode"],
        "padding_share_3_seeds": default["padding_share"],
        "padding_share_100_seeds": hundred["padding_share"],
        "padded_lengths": default["lengths"],
        "compile_cpu_s": default["compile_cpu_s"]["train_chunk"],
        "compile_all_cpu_s": sum(default["compile_cpu_s"].values()),
        "memory_mb": memory,
        "jax": default["jax"],
    }


def _memory(job: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    return {
        part: {
            "need": job["need"][part] / 2**20,
            "estimate": other["estimate_for_a_seed"][part] * job["seeds"] / 2**20,
        }
        for part in ("training", "decoding")
    }


def graphed(peer: Callable) -> list[dict[str, Any]]:
    """Time the peer with CUDA graphs. A failure is told, and leaves the other timings standing."""
    try:
        return [peer(task="graphed", processes=processes) for processes in (False, True)]
    except subprocess.CalledProcessError:
        print("The peer's CUDA graphs failed, so the ratio flatters jaxcog.", file=sys.stderr)
        return []


def timings(scratch: Path, settings: dict[str, Any], many: int = 100) -> dict[str, Any]:
    """Time the job on whatever device JAX finds, and the PyTorch peer on whatever that finds."""
    few, more = (
        apart("ours.job", scratch, out=scratch / f"run-{n}", settings=settings | {"seeds": n})
        for n in (3, many)
    )
    ours = apart(
        "ours.throughput", scratch, folder=scratch / "peer", warmup=2, steps=100, settings=settings
    )
    peer = partial(apart, "peer.run", scratch, folder=scratch / "peer", value=2, is_compiled=False)
    peers = [peer(task="throughput", processes=processes) for processes in (False, True)]
    peers += graphed(peer) if peers[0]["device"] == "cuda" else []
    return {
        "device": few["device"],
        "times_the_peer": min(peer["seconds"] for peer in peers) / ours["seconds"],
        "peer_had_graphs": len(peers) > 2,
        "peer_device": peers[0]["device"],
        f"{many}_seeds_over_3": more["timing"]["train_s"] / few["timing"]["train_s"],
        "job_after_compiling_s": few["seconds"] - few["timing"]["compile_s"],
        "compile_s": few["timing"]["compile_s"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--json", type=Path, help="Write the figures here too.")
    parser.add_argument(
        "--sentences",
        type=Path,
        default=ROOT.parent / "shared/data/multi30k",
        help="Multi30K, for the memory of wmt18-text. Without it, that is left out.",
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        results = counts(scratch, arguments.sentences.resolve()) | {"timings": None}
        if apart("ours.platform", scratch) == "gpu":
            results["timings"] = timings(scratch, {})
    print(text := json.dumps(results, indent=1))
    if arguments.json:
        arguments.json.write_text(text + "\n")


if __name__ == "__main__":
    main()
