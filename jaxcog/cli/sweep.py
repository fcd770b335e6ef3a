from typing import Annotated

from typer import Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.jobs.sweeps import table
from jaxcog.reporting.terminal import aligned


def sweep(
    data: o.Data = None,
    vary: Annotated[
        list[str] | None,
        Option(metavar="KEY=A,B,C", help="A setting and its values. May be repeated."),
    ] = None,
    out: o.Out = None,
    setup: o.Setup = None,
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
    resume: o.Resume = False,
    profile: o.Profile = False,
    distributed: o.Distributed = False,
) -> None:
    """Train a grid of settings, and rank its points by dev score."""
    settings = o.settings(locals())
    grid = {key: values.split(",") for key, values in o.assignments(vary, "--vary").items()}
    with o.stoppable():
        points = api.sweep(
            data,
            vary=grid,
            out=out,
            config=preset,
            resume=resume,
            profile=profile,
            distributed=distributed,
            **settings,
        )
    if o.is_printing_host(distributed):
        print(aligned(table(points)))
        print(
            "low and high: the 95% interval over seeds. A seed that diverged at once is not "
            "counted."
        )
