"""Save a copy of a run with other weights, directions or decoding settings, and score it anew."""

import shutil
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, cast

from jaxcog.data.corpus import Direction
from jaxcog.exceptions import JaxcogError
from jaxcog.files import atomic_write, check_writable
from jaxcog.predicting.evaluation import evaluate, split_for
from jaxcog.predicting.heldout import Results, pooled
from jaxcog.predicting.loaded import LoadedRun
from jaxcog.results import Evaluation
from jaxcog.runs.code import store_code, stored_code
from jaxcog.runs.folder import RunFolder, is_empty, read_record
from jaxcog.runs.seeds import finish_run, store_results, store_split

if TYPE_CHECKING:
    from jaxcog.engine.decode.module import Translator
    from jaxcog.engine.decode.predictor import NeuralPredictor


def save(
    run: LoadedRun, out: Path, directions: Sequence[Direction], modules: Sequence["Translator"] = ()
) -> Evaluation:
    run.require_finished()
    if not is_empty(out) or run.path.resolve() in out.resolve().parents:
        raise JaxcogError(f"{out} exists, or is inside the run. Choose another folder.")
    check_writable(out.parent)
    by_model = defaultdict(list)
    for module in modules:
        run.fold_folder(*module.place[:2])
        by_model[module.place[:2]].append(module)
    seeds = sorted({seed for seed, _ in by_model}) or run.config.seeds
    with atomic_write(out) as partial:
        copy = _copy(run, RunFolder(partial), seeds, directions, bool(modules))
        for (seed, fold), own in by_model.items():
            _put_weights(run, own, seed, fold, copy.fold_folder(seed, fold))

        def keep(folds: Sequence[Results]) -> None:
            path = copy.folder.seed(seed := folds[0].seed)
            for fold in copy.config.each_fold:
                store_split(copy.fold_folder(seed, fold), split_for(run, seed, fold, directions))
            scores = pooled(folds).scores(copy.config.setup)
            store_results(path, read_record(path), scores, [own.predictions() for own in folds])

        found = evaluate(copy, None, {}, directions, keep)
        finish_run(copy.folder)
    found.path = str(out)
    return found


def _copy(
    run: LoadedRun,
    folder: RunFolder,
    seeds: Sequence[int],
    directions: Sequence[Direction],
    is_edited: bool,
) -> LoadedRun:
    notes = {"saved_from": str(run.path), "scored": directions}
    edits = {"is_edited": True} if is_edited else run.edits
    config, name = run.config.replace(seeds=seeds), run.manifest["data"]["name"]
    folder.start(config, run.folder.corpus(), name, **notes, **edits)
    store_code(folder.path, {n: path.read_bytes() for n, path in stored_code(run.path).items()})
    for seed in seeds:
        shutil.copytree(run.folder.seed(seed), folder.seed(seed))
    return LoadedRun(
        folder.path, architecture=run.config.architecture if run.may_run_code else None
    )


def _put_weights(
    run: LoadedRun, modules: Sequence["Translator"], seed: int, fold: int, folder: Path
) -> None:
    from jaxcog.engine.decode.module import with_weights_of
    from jaxcog.runs.neural import save_neural

    edited = with_weights_of(modules, cast("NeuralPredictor", run.load_predictor((seed,), [fold])))
    shutil.rmtree(folder / "weights")
    save_neural(edited, 0, folder)
