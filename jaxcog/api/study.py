"""Run the paper's whole study on any family: seven setups, the probes, and the report."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.analysis.probes.results import result_path, save_result
from jaxcog.analysis.probes.running import run_probe
from jaxcog.api.arguments import Place, Preset
from jaxcog.data.read import Data
from jaxcog.engine.settings import SETUPS
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.jobs.request import Request, resolve
from jaxcog.runs.folder import is_empty, locked, read_json
from jaxcog.runs.run import Run

# Each probe with the setups it is run on. The first of them stores the result.
PROBES = (
    ("phonotactics", ["m-nmt+m"]),
    ("phones", ["m-nmt+m"]),
    ("correspondences", ["m-nmt+m"]),
    ("correspondences", ["smt"]),
    ("protoform", ["m-nmt+m", "bi-nmt+m", "shared_emb"]),
)
MAIN = "m-nmt+m"


def plan_study(data: Data, out: Path, preset: Preset, settings: dict[str, Any]) -> list[Request]:
    """Return a run for each setup, in a folder of its name. What is there already is resumed."""
    if "setup" in settings:
        raise JaxcogError("reproduce trains every setup, so leave `setup` out.")
    if not is_empty(out) and not (out / MAIN).is_dir():
        raise JaxcogError(f"{out} exists and is not a study. Choose another --out.")
    first = resolve(data, out / MAIN, preset, True, settings)
    requests = [first.sibling(out / setup, setup=setup) for setup in SETUPS if setup != MAIN]
    return [first, *requests]


def _is_stored(run: Run, probe: str, others: Sequence[str]) -> bool:
    """Tell whether a probe's result is stored and up to date.

    A stored result may lack seeds that came later, or be from `jaxcog probe` on fewer runs.
    """
    if not (path := result_path(run, probe)).exists():
        return False
    stored = read_json(path)
    rows = {measure["row"] for measure in stored["measures"]}
    return stored["seeds"] == list(run.config.seeds) and all(
        any(setup in row for row in rows) for setup in others
    )


def reproduce(
    data: Data = None,
    *,
    out: Place,
    config: Preset = None,
    sets: Data = None,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> list[Run]:
    """Redo the paper: train all seven setups, run the probes, and write `OUT/report.html`.

    What is in `out` already is resumed. `sets` is for `probe`, and the rest is as in `train`.

    Returns:
        A run for each setup.
    """
    out = Path(out)
    requests = plan_study(data, out, config, settings)
    from jaxcog.jobs.training import train_runs
    from jaxcog.reporting.page import check_report, write_report

    check_report(out / "report.html", out / "figures", force)
    with locked(out):
        for request in requests:
            train_runs([request], request.folder.path, progress)
        runs = {request.config.setup: request.run() for request in requests}
        for name, setups in PROBES:
            options = {"sets": sets} if name == "correspondences" else {}
            if _is_stored(runs[setups[0]], name, setups[1:]) and options.get("sets") is None:
                continue
            if progress:
                print(f"Probing {', '.join(setups)}: {name}", file=sys.stderr)
            try:
                save_result(
                    runs[setups[0]], name, run_probe(name, [runs[s] for s in setups], **options)
                )
            except JaxcogError as error:
                warn(f"Left out the {name} probe. {error}")
        write_report(list(runs.values()), out / "report.html", out / "figures", force)
    return list(runs.values())
