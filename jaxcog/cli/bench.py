from typing import Annotated

from typer import Option

from jaxcog import api
from jaxcog.cli import options as o


def bench(
    data: o.Data = None,
    setup: o.Setup = None,
    preset: o.Preset = None,
    languages: o.Languages = None,
    directions: o.Directions = None,
    seeds: o.Seeds = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    seconds: Annotated[float, Option(metavar="S", help="How long to train for.")] = 10,
    as_json: o.Json = False,
) -> None:
    """Time training and beam search on this machine. It writes no run."""
    speed = api.bench(data, config=preset, seconds=seconds, **o.settings(locals()))
    if as_json:
        o.print_json(speed._asdict())
        return
    rows = [
        ("Training", "{:,.0f} examples/s", speed.examples_per_s),
        (f"Beam {speed.beam}", "{:,.0f} words/s", speed.words_per_s),
        ("Share of the peak", "{:.1%}", speed.share_of_peak),
        ("Matmul peak", "{:,.0f} GFLOP/s", speed.matmul_peak_gflops),
        ("Compiling", "{:.1f} s", speed.compile_s),
        ("Peak memory", "{:,.0f} MiB", speed.peak_memory_mb),
        ("Device memory", "{:,.0f} MiB", speed.device_memory_mb),
        ("Device", "{}", speed.device),
        ("Kernels", "{}", speed.kernels),
        ("Replicas", "{}", speed.replicas),
    ]
    for name, form, value in rows:
        if value is not None:
            print(f"{name:19}{form.format(value)}")
