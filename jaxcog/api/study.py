"""Run the paper's whole study on any family: seven setups, the probes, and the report."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.analysis.probes.results import result_path, save_result
from jaxcog.analysis.probes.running import run_probe
from jaxcog.api.analysis import report
from jaxcog.api.arguments import Place
from jaxcog.config import Preset
from jaxcog.engine.settings import SETUPS
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.jobs.job import Variant, prepare_variants
from jaxcog.predicting.run import Run
from jaxcog.reading.read import Data
from jaxcog.runs.folder import is_empty, locked, read_json

# Each probe with the setups it is run on. The first of them stores the result.
PROBES = (
    ("phonotactics", ["m-nmt+m"]),
    ("phones", ["m-nmt+m"]),
    ("correspondences", ["m-nmt+m"]),
    ("correspondences", ["smt"]),
    ("protoform", ["m-nmt+m", "bi-nmt+m", "shared_emb"]),
)
MAIN = "m-nmt+m"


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
    if "setup" in settings:
        raise JaxcogError("reproduce trains every setup, so leave `setup` out.")
    if not is_empty(out) and not (out / MAIN).is_dir():
        raise JaxcogError(f"{out} exists and is not a study. Choose another --out.")
    variants = [Variant(out / s, {"setup": s}, out / MAIN) for s in dict.fromkeys([MAIN, *SETUPS])]
    jobs = prepare_variants(data, config, settings, variants, resume=True)
    from jaxcog.jobs.training import train
    from jaxcog.reporting.page import check_report

    check_report(out / "report.html", out / "figures", force)
    with locked(out):
        for job in jobs:
            train([job], progress=progress)
        runs = {job.config.setup: job.run() for job in jobs}
        for name, setups in PROBES:
            options = {"sets": sets} if name == "correspondences" else {}
            if _is_stored(runs[setups[0]], name, setups[1:]) and options.get("sets") is None:
                continue
            if progress:
                print(f"Probing {', '.join(setups)}: {name}", file=sys.stderr)
            try:
                result = run_probe(name, [runs[setup] for setup in setups], **options)
                save_result(runs[setups[0]], name, result)
            except JaxcogError as error:
                warn(f"Left out the {name} probe. {error}")
        report(runs.values(), out=out / "report.html", export=out / "figures", force=force)
    return list(runs.values())
