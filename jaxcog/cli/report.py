import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from jaxcog.cli import options as o
from jaxcog.runs.run import Run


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
    runs = [Run(path, trust=trust) for path in paths]
    from jaxcog.reporting.page import write_report

    write_report(runs, out, export, force)
    print(f"Wrote {out}.", file=sys.stderr)
