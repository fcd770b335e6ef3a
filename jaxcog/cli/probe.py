from typing import Annotated

from typer import Argument, Option

from jaxcog import api
from jaxcog.analysis.probes.results import PROBES
from jaxcog.cli import options as o
from jaxcog.reporting.tables import probe_table
from jaxcog.reporting.terminal import as_text


def probe(
    name: Annotated[str, Argument(help=f"One of {', '.join(PROBES)}.")],
    paths: o.RunPaths,
    sets: o.MinimalSets = None,
    ancestor: Annotated[
        str | None, Option(metavar="LANGUAGE", help="For protoform. Default: the run's.")
    ] = None,
    trust: o.Trust = False,
    as_json: o.Json = False,
) -> None:
    """Probe what a run has learnt. protoform takes several runs, and compares their encoders.

    The result is also stored in the first run, where `report` finds it.
    """
    result = api.probe(name, paths, sets=sets, ancestor=ancestor, trust=trust)
    if as_json:
        o.print_json([measure._asdict() for measure in result])
    else:
        print(as_text(probe_table(name, result)))
