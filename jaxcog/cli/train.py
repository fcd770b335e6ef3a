import sys

from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.cli.grid import print_grid
from jaxcog.runs.request import resolve
from jaxcog.runs.run import Run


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
    request = resolve(data, out, preset, resume, o.settings(locals()))
    path = request.folder.path
    if resume or not request.is_done:  # a finished run may have lost a part
        backend.start(distributed)
        from jaxcog.engine.devices import is_first_host
        from jaxcog.runs.training import train_runs

        with o.stoppable():
            train_runs([request], path, is_shown=True, profile=profile)
        if not is_first_host():
            return
    run = Run(path)
    print_grid(run, run.scores)
    print(f"The finished run is in {path}.", file=sys.stderr)
