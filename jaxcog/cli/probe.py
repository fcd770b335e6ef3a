import json
from typing import Annotated

from typer import Argument, Option

from jaxcog.analysis.probes import PROBES, run_probe, save_result
from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.cli.grid import print_tables
from jaxcog.errors import JaxcogError, warn
from jaxcog.report.tables import probe_table
from jaxcog.runs.run import Run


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
    if (sets and name != "correspondences") or (ancestor and name != "protoform"):
        raise JaxcogError("--sets is for the correspondences probe, and --ancestor for protoform.")
    runs = [Run(path, trust=trust) for path in paths]
    backend.start()
    options = {key: value for key, value in (("sets", sets), ("ancestor", ancestor)) if value}
    result = run_probe(name, runs, **options)
    if as_json:
        print(
            json.dumps(
                [measure._asdict() for measure in result.measures], ensure_ascii=False, indent=1
            )
        )
    else:
        print_tables(probe_table(name, result))
    try:
        save_result(runs[0], name, result)
    except OSError as error:
        warn(f"Could not store the result in {runs[0].path}: {error.strerror}.")
