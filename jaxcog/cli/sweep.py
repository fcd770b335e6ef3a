import re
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
    listed: Annotated[
        list[str] | None,
        Option("--point", metavar="'KEY=A KEY=B'", help="One point's settings. May be repeated."),
    ] = None,
    random: Annotated[
        int,
        Option(metavar="N", help="Draw N points. --vary then also takes 0.1..0.3 or log:0.01..1."),
    ] = 0,
    drop: Annotated[
        float,
        Option(metavar="SHARE", help="Drop the worst points after a quarter of their epochs."),
    ] = 0,
    out: o.Out = None,
    setup: o.Setup = None,
    preset: o.Preset = None,
    languages: o.Languages = None,
    directions: o.Directions = None,
    seeds: o.Seeds = None,
    epochs: o.Epochs = None,
    split: o.SplitName = None,
    folds: o.Folds = None,
    init: o.Init = None,
    frozen: o.Frozen = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    resume: o.Resume = False,
    profile: o.Profile = False,
    distributed: o.Distributed = False,
) -> None:
    """Train a grid, a list or a random sample of settings, and rank them by dev score."""
    settings = o.settings(locals())
    grid = {key: values.split(",") for key, values in o.assignments(vary, "--vary").items()}
    parted = (re.split(r"[\s,;]+(?=[\w.]+\s*=)", point.strip()) for point in listed or ())
    chosen = [o.assignments(items, "--point") for items in parted]
    with o.stoppable():
        points = api.sweep(
            data,
            vary=grid,
            points=chosen,
            random=random,
            drop=drop,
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
        if any(point.is_dropped for point in points):
            print("The runs in trials/ were dropped, and their scores are those of a short trial.")
