import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog import api


def merge(
    runs: Annotated[
        list[Path],
        Argument(metavar="RUN...", help="Runs, or sweeps, that differ only in their seeds."),
    ],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder for all their seeds.")],
) -> None:
    """Join the runs or sweeps of an array job."""
    api.merge(runs, out=out)
    print(f"Merged into {out}.", file=sys.stderr)
