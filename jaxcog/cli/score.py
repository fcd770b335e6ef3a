import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog.cli import options as o
from jaxcog.cli.grid import aligned
from jaxcog.errors import unknown


def score(
    paths: Annotated[list[Path], Argument(metavar="HYPOTHESES...", help="Systems' outputs.")],
    reference: Annotated[Path, Option(metavar="FILE", help="The right answers.")],
    metrics: Annotated[str, Option(metavar="NAME", help="sigtyp, for cognate tables.")] = "sigtyp",
    as_json: o.Json = False,
) -> None:
    """Score any system's output files."""
    from jaxcog.metrics import sigtyp

    if metrics != "sigtyp":
        raise unknown("metric", metrics, ["sigtyp"])
    found = [sigtyp.score_file(path, reference) for path in paths]
    if as_json:
        print(json.dumps([{"file": str(p), **own} for p, own in zip(paths, found)], indent=1))
    else:
        rows = [[str(p), *(f"{x:.4f}" for x in own.values())] for p, own in zip(paths, found)]
        print(aligned([["file", *sigtyp.KEYS], *rows]))
