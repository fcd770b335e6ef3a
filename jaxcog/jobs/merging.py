"""Join runs that differ only in their seeds, as the tasks of an array job leave them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import SPEED_SETTINGS, differences
from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write, check_writable
from jaxcog.jobs.request import Request
from jaxcog.jobs.sweeps import Sweep
from jaxcog.runs.folder import RunFolder, is_empty, read_json
from jaxcog.runs.repair import check_seed
from jaxcog.runs.run import Run
from jaxcog.runs.seeds import finish_run


def merge(paths: Sequence[Path], out: Path) -> None:
    """Join runs, or sweeps over the same grid, in a new folder."""
    if not is_empty(out):
        raise JaxcogError(f"{out} exists. Choose another --out.")
    check_writable(out.parent)
    with atomic_write(out) as partial:
        if not (paths[0] / "sweep.json").exists():
            _merge_runs(paths, partial)
            return
        vary = read_json(paths[0] / "sweep.json")["vary"]
        points = sorted((paths[0] / "points").iterdir(), key=lambda point: int(point.name))
        requests = [
            _merge_runs([p / "points" / one.name for p in paths], partial / "points" / one.name)
            for one in points
        ]
        Sweep(partial, vary, requests).train(
            is_shown=False
        )  # all is trained: this ranks the points


def _merge_runs(paths: Sequence[Path], out: Path) -> Request:
    first, *others = runs = [Run(path) for path in paths]
    for run in others:
        if changes := differences(first.config, run.config, ignore=("seeds", *SPEED_SETTINGS)):
            raise JaxcogError(f"{run.path} and {first.path} differ in {', '.join(changes)}.")
        if run.manifest["data"]["fingerprint"] != first.manifest["data"]["fingerprint"]:
            raise JaxcogError(f"{run.path} and {first.path} were trained on different data.")
    owners = {seed: run for run in reversed(runs) for seed in run.config.seeds}
    request = Request(
        RunFolder(out),
        first.config.replace(seeds=list(owners)),
        first.folder.corpus(),
        first.manifest["data"]["name"],
        True,
    )
    request.folder.start(
        request.config, request.corpus, request.name, first.folder.schedule_version()
    )
    for seed, run in owners.items():
        check_seed(run.folder.seed(seed))
        shutil.copytree(run.folder.seed(seed), request.folder.seed(seed))
    finish_run(request.folder)
    return request
