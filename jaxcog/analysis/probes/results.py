"""Each probe gives a `Probed`, which is stored in the run's `probes/` folder."""

from pathlib import Path

from jaxcog.analysis.rows import Measure, Probed
from jaxcog.predicting.run import Run
from jaxcog.runs.folder import read_json, write_json

PROBES = ("phonotactics", "phones", "correspondences", "protoform")


def result_path(run: Run, name: str) -> Path:
    return run.path / "probes" / f"{name}.json"


def save_result(run: Run, name: str, result: Probed) -> None:
    measures = [measure._asdict() for measure in result]
    content = vars(result) | {"measures": measures, "seeds": run.config.seeds}
    write_json(result_path(run, name), content)


def stored_results(run: Run) -> dict[str, Probed]:
    contents = {
        name: read_json(path) for name in PROBES if (path := result_path(run, name)).exists()
    }
    return {
        name: Probed(
            content["caption"],
            [Measure(**measure) for measure in content["measures"]],
            content["points"],
            content.get("counts"),
        )
        for name, content in contents.items()
    }
