"""Join runs that differ only in their seeds, as the tasks of an array job leave them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from jaxcog.config import SPEED_SETTINGS, differences
from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write, check_writable
from jaxcog.jobs.ranking import (
    POINTS,
    TRIALS,
    Point,
    is_sweep,
    rank,
    require_finished,
    runs_in,
    write_ranking,
)
from jaxcog.predicting.run import Run
from jaxcog.runs.code import store_code, stored_code
from jaxcog.runs.folder import RunFolder, is_empty, read_json, write_json
from jaxcog.runs.repair import check_seed
from jaxcog.runs.seeds import finish_run


def merge(paths: Sequence[Path], out: Path) -> Run | list[Point]:
    """Join runs, or sweeps over the same points, in a new folder."""
    if not is_empty(out):
        raise JaxcogError(f"{out} exists. Choose another --out.")
    check_writable(out.parent)
    with atomic_write(out) as partial:
        (_merge_sweeps if is_sweep(paths[0]) else _merge_runs)(paths, partial)
    return rank(out) if is_sweep(out) else Run(out)


def _merge_sweeps(paths: Sequence[Path], out: Path) -> None:
    """Join the sweeps' runs. A point that some of them dropped has the seeds of the others."""
    record = read_json(paths[0] / "sweep.json")
    for path in paths:
        require_finished(path)
    for kind in (POINTS, TRIALS):
        for name in dict.fromkeys(run.name for path in paths for run in runs_in(path, kind)):
            runs = [path / kind / name for path in paths]
            may_lack = kind == POINTS and "drop" in record
            _merge_runs([run for run in runs if run.exists() or not may_lack], out / kind / name)
    write_json(out / "sweep.json", record)
    write_ranking(out, rank(out))


def _merge_runs(paths: Sequence[Path], out: Path) -> None:
    first, *others = runs = [Run(path) for path in paths]
    for run in runs:
        run.require_finished()
        if origin := run.manifest.get("saved_from"):
            raise JaxcogError(f"{run.path} was saved from {origin}. Merge runs before that.")
    for run in others:
        ignored = "seeds", *SPEED_SETTINGS, *(["split"] if run.corpus.has_split else [])
        if changes := differences(first.config, run.config, ignored):
            raise JaxcogError(f"{run.path} and {first.path} differ in {', '.join(changes)}.")
        if run.manifest["data"]["fingerprint"] != first.manifest["data"]["fingerprint"]:
            raise JaxcogError(f"{run.path} and {first.path} were trained on different data.")
    code = {name: copy.read_bytes() for run in runs for name, copy in stored_code(run.path).items()}
    for run in runs:
        if any(code[name] != copy.read_bytes() for name, copy in stored_code(run.path).items()):
            raise JaxcogError(f"{run.path} was trained with other code of yours than the rest.")
    owners = {seed: run for run in reversed(runs) for seed in run.config.seeds}
    folder, config = RunFolder(out), first.config.replace(seeds=list(owners))
    folder.start(config, first.folder.corpus(), first.manifest["data"]["name"], **first.edits)
    store_code(out, code)
    for seed, run in owners.items():
        check_seed(run.folder.seed(seed))
        shutil.copytree(run.folder.seed(seed), folder.seed(seed))
    finish_run(folder)
