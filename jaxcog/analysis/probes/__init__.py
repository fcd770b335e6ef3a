"""The paper's four probes. Each gives a `Result`, which is stored in the run's `probes/` folder."""

import importlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.errors import JaxcogError, unknown
from jaxcog.runs.folder import read_json, write_json
from jaxcog.runs.run import Run

PROBES = ("phonotactics", "phones", "correspondences", "protoform")


class Measure(NamedTuple):
    """One cell of a probe's table, for one seed."""

    row: str
    column: str
    seed: int
    value: float


class Result(NamedTuple):
    caption: str
    measures: list[Measure]
    points: Sequence[dict[str, Any]] = ()  # to plot


def run_probe(name: str, runs: Sequence[Run], **options: Any) -> Result:
    if name not in PROBES:
        raise unknown("probe", name, PROBES)
    if name != "protoform" and len(runs) > 1:
        raise JaxcogError(f"The {name} probe takes one run.")
    for run in runs:
        if run._corpus.is_sentences:
            raise JaxcogError(f"The probes are about phones, and {run.path} translates sentences.")
        if name != "correspondences" and run.config.setup == "smt":
            raise JaxcogError(f"The {name} probe needs an encoder, and {run.path} is an SMT run.")
    return importlib.import_module(f"{__name__}.{name}").probe(*runs, **options)


def result_path(run: Run, name: str) -> Path:
    return run.path / "probes" / f"{name}.json"


def save_result(run: Run, name: str, result: Result) -> None:
    measures = [measure._asdict() for measure in result.measures]
    write_json(
        result_path(run, name), result._asdict() | {"measures": measures, "seeds": run.config.seeds}
    )


def stored_results(run: Run) -> dict[str, Result]:
    contents = {
        name: read_json(path) for name in PROBES if (path := result_path(run, name)).exists()
    }
    return {
        name: Result(
            own["caption"], [Measure(**measure) for measure in own["measures"]], own["points"]
        )
        for name, own in contents.items()
    }
