import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from jaxcog import api
from jaxcog.cli import options as o


def report(
    paths: o.RunPaths,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    export: Annotated[
        Path | None, Option(metavar="DIR", help="Also write figures as PDF and tables as LaTeX.")
    ] = None,
    trust: o.Trust = False,
    force: o.Force = False,
) -> None:
    """Write one page with the scores, comparisons, errors, probes and predictions of some runs."""
    api.report(paths, out=out, export=export, trust=trust, force=force)
    print(f"Wrote {out}.", file=sys.stderr)
