import sys

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting.terminal import advice, score_grid


def train(
    data: o.Data = None,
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
    """Train, decode and score every direction and seed."""
    settings = o.settings(locals())
    with o.stoppable():
        run = api.train(
            data,
            out=out,
            config=preset,
            resume=resume,
            profile=profile,
            distributed=distributed,
            **settings,
        )
    if o.is_printing_host(distributed):
        print(score_grid(run, run.scores))
        print(f"{advice(run)}The finished run is in {run.path}.", file=sys.stderr)
