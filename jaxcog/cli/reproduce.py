import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from jaxcog.analysis.answers import names_of
from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.cli.grid import print_tables
from jaxcog.report.tables import overview
from jaxcog.study import plan_study, run_study


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and the report go.")],
    data: o.Data = None,
    preset: o.Preset = None,
    languages: o.Languages = None,
    directions: o.Directions = None,
    seeds: o.Seeds = None,
    epochs: o.Epochs = None,
    split: o.SplitName = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    sets: o.MinimalSets = None,
    resume: Annotated[bool, Option("--resume", help="Not needed: a study always resumes.")] = True,
    force: o.Force = False,
) -> None:
    """Redo the paper: all seven setups, the analyses, the probes and the report."""
    requests = plan_study(data, out, preset, o.settings(locals()))
    backend.start()
    with o.stoppable():
        runs = run_study(requests, out, sets, force)
    print_tables(overview(names_of(runs), runs))
    print(f"The report is {out / 'report.html'}.", file=sys.stderr)
