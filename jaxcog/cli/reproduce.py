import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from jaxcog import api
from jaxcog.analysis.answers import names_of
from jaxcog.cli import options as o
from jaxcog.reporting.tables import overview
from jaxcog.reporting.terminal import as_text


def reproduce(
    out: Annotated[Path, Option(metavar="DIR", help="Where the runs and the report go.")],
    data: o.Data = None,
    preset: o.Preset = None,
    languages: o.Languages = None,
    directions: o.Directions = None,
    seeds: o.Seeds = None,
    epochs: o.Epochs = None,
    split: o.SplitName = None,
    folds: o.Folds = None,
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
    settings = o.settings(locals())
    with o.stoppable():
        runs = api.reproduce(data, out=out, config=preset, sets=sets, force=force, **settings)
    print(as_text(overview(names_of(runs), runs)))
    print(f"The report is {out / 'report.html'}.", file=sys.stderr)
