"""Run the commands that train, or that time or check what would be trained."""

import re
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import training as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.jobs.ranking import LEGEND, table
from jaxcog.reporting.terminal import aligned, layer_table, score_grid


@takes(*o.TRAINING)
def train(data: o.Data = None, **options: Any) -> None:
    """Train, decode and score every direction and seed."""
    with o.stoppable():
        run = api.train(data, **options)
    if o.is_printing_host("distributed" in options):
        print(score_grid(run, run.scores, run.copying))
        print(f"The finished run is in {run.path}.", file=sys.stderr)


@takes(
    *o.TRAINING,
    "metric",
    vary=option(list[str], "KEY=A,B,C", "A setting and its values. May be repeated."),
    point=option(list[str], "'KEY=A KEY=B'", "One point's settings. May be repeated."),
    random=option(int, "N", "Draw N points. --vary then also takes 0.1..0.3 or log:0.01..1."),
    drop=option(float, "SHARE", "Drop the worst points after a quarter of their epochs."),
)
def sweep(data: o.Data = None, **options: Any) -> None:
    """Train a grid, a list or a random sample of settings, and rank them by dev score."""
    vary = o.assignments(options.pop("vary", None), "--vary")
    parted = (re.split(r"[\s,;]+(?=[\w.]+\s*=)", text.strip()) for text in options.pop("point", ()))
    listed = [o.assignments(items, "--point") for items in parted]
    with o.stoppable():
        points = api.sweep(data, vary=vary, points=listed, **options)
    if o.is_printing_host("distributed" in options):
        print(aligned(table(points)))
        print(LEGEND)
        if any(point.is_dropped for point in points):
            print("The runs in trials/ were dropped, and their scores are those of a short trial.")


def merge(
    runs: o.RunPaths,
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for all their seeds.")],
) -> None:
    """Join runs, or sweeps, that differ only in their seeds, as an array job leaves them."""
    api.merge(runs, out=out)
    print(f"Merged into {out}.", file=sys.stderr)


@takes(
    *("setup", "config", "languages", "directions", "seeds", *o.READING),
    seconds=option(float, "S", "How long to train for. Default: 10."),
    profile=option(bool, None, "Show each layer's share of a training step.", "--profile"),
)
def bench(data: o.Data = None, as_json: o.Json = False, **options: Any) -> None:
    """Time training and beam search on this machine. It writes no run."""
    speed = api.bench(data, **options)
    if as_json:
        o.print_json(speed._asdict() | {"layers": [row._asdict() for row in speed.layers]})
        return
    rows = [
        ("Training", "{:,.0f} examples/s", speed.examples_per_s),
        (f"Beam {speed.beam}", "{:,.0f} words/s", speed.words_per_s),
        ("Share of the peak", "{:.1%}", speed.share_of_peak),
        ("Matmul peak", "{:,.0f} GFLOP/s", speed.matmul_peak_gflops),
        ("Compiling", "{:.1f} s", speed.compile_s),
        ("Peak memory", "{:,.0f} MiB", speed.peak_memory_mb),
        ("Device memory", "{:,.0f} MiB", speed.device_memory_mb),
        ("Parameters", "{:,} in a replica", speed.parameters),
        ("Device", "{}", speed.device),
        ("Replicas", "{}", speed.replicas),
    ]
    for name, form, value in rows:
        if value is not None:
            print(f"{name:19}{form.format(value)}")
    if speed.layers:
        print(f"\n{layer_table(speed.layers)}")


@takes("config", "changes")
def check(
    architecture: Annotated[str, Argument(help="Such as my_model.py:MyModel.")], **options: Any
) -> None:
    """Test that an architecture keeps the rules that training and beam search rely on."""
    api.check(architecture, on_rule=lambda row: print(f"ok: {row.rule}"), **options)
