"""Run the commands that study trained runs."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.analysis.probes.results import PROBES
from jaxcog.api import analysis as api
from jaxcog.api import study
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.predicting.run import Run
from jaxcog.reporting import tables
from jaxcog.reporting.terminal import as_text


@takes("metric")
def compare(paths: o.RunPaths, as_json: o.Json = False, **options: Any) -> None:
    """Compare runs, or a sweep's best points, by their differences under a paired test."""
    found = api.compare(paths, **options)
    if as_json:
        o.print_json(found.to_dict())
    else:
        shown = tables.by_direction(found), tables.win_rates(found), tables.significance(found)
        print(as_text(*shown), *found.cautions, sep="\n")


def errors(path: o.RunPath) -> None:
    """Show which phones a run gets wrong on its test words, and how badly."""
    found, name = api.errors(run := Run(path)), run.config.setup
    print(as_text(*tables.error_shares(name, found, ""), tables.confusions(name, found, "")))


@takes("sets", "trust", ancestor=option(str, "LANGUAGE", "For protoform. Default: the run's."))
def probe(
    name: Annotated[str, Argument(help=f"One of {', '.join(PROBES)}.")],
    paths: o.RunPaths,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Probe what a run has learnt. protoform takes several runs, and compares their encoders.

    The result is also stored in the first run, where `report` finds it.
    """
    result = api.probe(name, paths, **options)
    if as_json:
        o.print_json([measure._asdict() for measure in result])
    else:
        print(as_text(tables.probe_table(name, result)))


@takes(
    "metric",
    "trust",
    "force",
    export=option(Path, "DIR", "Also write figures as PDF, tables as LaTeX."),
)
def report(
    paths: o.RunPaths,
    out: Annotated[Path, Option(metavar="FILE", help="The HTML file to write.")],
    **options: Any,
) -> None:
    """Write one page on runs or a sweep: scores, comparisons, errors, probes and predictions."""
    print(f"Wrote {api.report(paths, out=out, **options)}.", file=sys.stderr)


@takes(*o.STUDY, "sets", "force", "resume")
def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and the report go.")],
    data: o.Data = None,
    **options: Any,
) -> None:
    """Redo the paper: all seven setups, the analyses, the probes and the report."""
    options.pop("resume", None)  # a study always resumes
    with o.stoppable():
        runs = study.reproduce(data, out=out, **options)
    print(as_text(tables.overview([run.config.setup for run in runs], runs)))
    print(f"The report is {out / 'report.html'}.", file=sys.stderr)
