"""Each probe gives a `Result`, which is stored in the run's `probes/` folder."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.runs.folder import read_json, write_json
from jaxcog.runs.run import Run

PROBES = ("phonotactics", "phones", "correspondences", "protoform")


class Measure(NamedTuple):
    """`Measure` is one cell of a probe's table, for one seed."""

    row: str
    column: str
    seed: int
    value: float


class Result(NamedTuple):
    caption: str
    measures: list[Measure]
    points: Sequence[dict[str, Any]] = ()  # to plot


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
            content["caption"],
            [Measure(**measure) for measure in content["measures"]],
            content["points"],
        )
        for name, content in contents.items()
    }
