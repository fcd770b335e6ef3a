"""jaxcog against a PyTorch peer, on the same data, batches and updates."""

import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import apart
from jaxcog.reporting.terminal import aligned

# Settings, then updates to warm up and to time.
CASES = {
    "default": ({}, 10, 100),
    "input_feeding": ({"input_feeding": True}, 5, 50),
    "81_blocks": ({"sampling": "round_robin"}, 1, 6),
}
BEAM = 10
DEV_BLEU = 35


def peer_variants(scratch: Path, warmup: int) -> dict[tuple[bool, bool], dict[str, Any]]:
    """The default case by (a process for each seed, compiled). Compiled, on the better layout."""

    def run(processes: bool, is_compiled: bool) -> dict[str, Any]:
        options = {"processes": processes, "is_compiled": is_compiled}
        return apart(
            "peer.run",
            scratch,
            folder=scratch / "default",
            task="throughput",
            value=warmup,
            **options,
        )

    found = {(processes, False): run(processes, False) for processes in (False, True)}
    processes = min(found, key=lambda key: found[key]["seconds"])[0]
    try:
        cold = run(processes, True)
        found[processes, True] = run(processes, True) | {"cold_warmup_s": cold["warmup_s"]}
    except subprocess.CalledProcessError:
        print(
            "torch.compile failed here; it needs a C++ compiler. Timing eager alone.",
            file=sys.stderr,
        )
    return found


def measure(scratch: Path) -> dict[str, Any]:
    def peaks() -> list[float]:
        return [apart(f"{side}.matmul_peak", scratch) for side in ("ours", "peer")]

    peak = max(peaks())
    ours, theirs = {}, {}
    for case, (settings, warmup, steps) in CASES.items():
        ours[case] = apart(
            "ours.throughput",
            scratch,
            folder=scratch / case,
            warmup=warmup,
            steps=steps,
            settings=settings,
        )
        if case == "default":
            variants = peer_variants(scratch, warmup)
            processes, is_compiled = best = min(variants, key=lambda key: variants[key]["seconds"])
            theirs[case], options = (
                variants[best],
                {"processes": processes, "is_compiled": is_compiled},
            )
        else:
            theirs[case] = apart(
                "peer.run",
                scratch,
                folder=scratch / case,
                task="throughput",
                value=warmup,
                **options,
            )

    eager = options | {"is_compiled": False}
    began = time.time()
    our_job = apart(
        "ours.to_bleu", scratch, folder=scratch, target=DEV_BLEU, width=BEAM, settings={}
    )
    beams = [
        apart(
            "peer.run",
            scratch,
            folder=scratch / "trained",
            task="beam",
            value=BEAM,
            **eager | {"processes": has_processes},
        )
        for has_processes in (False, True)
    ]
    peer_began = time.time()
    their_job = apart(
        "peer.run", scratch, folder=scratch / "untrained", task="to_bleu", value=DEV_BLEU, **options
    )
    warm = apart(
        "ours.throughput", scratch, folder=scratch / "again", warmup=1, steps=1, settings={}
    )
    peak = max(peak, *peaks())

    def both(jaxcog: Any, pytorch: Any) -> dict[str, Any]:
        return {"jaxcog": jaxcog, "pytorch": pytorch}

    def rate(case: str, work: str, unit: float = 1) -> dict[str, float]:
        return both(*(ours[case][work] / side[case]["seconds"] / unit for side in (ours, theirs)))

    compiled = variants.get((processes, True), {})
    return {
        "device": both(ours["default"]["device"], theirs["default"]["device"]),
        "version": both(ours["default"]["version"], theirs["default"]["version"]),
        "matmul_peak_gflops": peak / 1e9,
        "share_of_peak": rate("default", "flops", peak)["jaxcog"],
        "pytorch_variant": variant_name(*best),
        "pytorch_variants": {
            variant_name(*k): ours["default"]["examples"] / v["seconds"]
            for k, v in variants.items()
        },
        "train_examples_per_s": rate("default", "examples"),
        "input_feeding_examples_per_s": rate("input_feeding", "examples"),
        "81_blocks_examples_per_s": rate("81_blocks", "examples"),
        "beam_words_per_s": both(
            our_job["words"] / our_job["beam_s"],
            our_job["words"] / min(b["seconds"] for b in beams),
        ),
        "percent_of_peak": rate("default", "flops", peak / 100),
        "compile_cold_s": both(ours["default"]["compile_s"], compiled.get("cold_warmup_s")),
        "compile_warm_s": both(warm["compile_s"], compiled.get("warmup_s")),
        "peak_memory_mb": both(
            ours["default"]["peak_memory_mb"], theirs["default"]["peak_memory_mb"]
        ),
        "device_memory_mb": both(
            ours["default"]["device_memory_mb"], theirs["default"]["device_memory_mb"]
        ),
        f"seconds_to_dev_bleu_{DEV_BLEU}": both(
            our_job["reached_at"] - began, their_job["reached_at"] - peer_began
        ),
        "dev_bleu_then": both(our_job["dev_bleu"], their_job["dev_bleu"]),
        "epochs_then": both(our_job["epochs"], their_job["epochs"]),
    }


def variant_name(processes: bool, is_compiled: bool) -> str:
    layout = "a process per seed" if processes else "threads"
    return f"{'torch.compile' if is_compiled else 'eager'}, {layout}"


def table(results: dict[str, Any]) -> str:
    rows = [["", "jaxcog", "pytorch", "ratio"]]
    for name, figures in results.items():
        if isinstance(figures, dict) and "jaxcog" in figures:
            a, b = figures.values()
            ratio = f"{a / b:.2f}" if b and not isinstance(b, str) else ""
            rows.append(
                [name, *(f"{x:,.1f}" if isinstance(x, float) else str(x) for x in (a, b)), ratio]
            )
    peak = f"Matmul peak: {results['matmul_peak_gflops']:.0f} GFLOP/s"
    return f"{peak}. PyTorch's best: {results['pytorch_variant']}.\n{aligned(rows)}"
