from pathlib import Path
from typing import Annotated

from typer import Argument

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting.terminal import score_grid


def evaluate(
    path: o.RunPath,
    data: Annotated[
        Path | None, Argument(help="Pairs to score. Default: the run's own held-out words.")
    ] = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    changes: o.Decoding = None,
    trust: o.Trust = False,
    as_json: o.Json = False,
) -> None:
    """Decode and score a run again, or on other data. The run is not changed."""
    run = api.load(path, trust=trust, **o.decoding(changes))
    scores = api.evaluate(run, data, **o.settings({"sheet": sheet, "columns": columns}))
    if as_json:
        o.print_json([score._asdict() for score in scores])
    else:
        print(score_grid(run, scores, is_other_data=data is not None))
