"""The unit of work is one seed of one run. This is what it leaves in the run's folder."""

import platform
from collections.abc import Iterable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from jaxcog.config import Config
from jaxcog.data.overlap import trained_pairs
from jaxcog.data.splits import PART_NAMES, Split
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.hardware.platform import device, is_deterministic, matmul_precision
from jaxcog.files import atomic_write, write_text
from jaxcog.reading import espeak
from jaxcog.results import Epoch, Fitted, Predicted, Score, with_columns
from jaxcog.runs.folder import RunFolder, fold_in, read_record, write_json
from jaxcog.runs.neural import save_neural
from jaxcog.runs.phrase_based import save_phrase_based
from jaxcog.runs.tables import TABLES, HeldOut, join_tables, write_table
from jaxcog.version import __version__


def store_seed(
    path: Path,
    config: Config,
    fitted: Fitted,
    folds: range,
    scores: Sequence[Score],
    predictions: Sequence[Iterable[tuple]],
    timing: dict[str, float],
) -> None:
    """Store a seed, whose `folds` are those places in `fitted`, with each fold's predictions."""
    with atomic_write(path) as folder:
        for fold, index in enumerate(folds):
            _store_fold(fold_in(folder, config.folds, fold), fitted, index, config)
        history = [row for index in folds for row in fitted.histories[index]]
        write_table(folder / "history.tsv", type(history[0]) if history else Epoch, history)
        record = {
            "timing": timing | {"examples": sum(fitted.examples[index] for index in folds)},
            "diverged": list(dict.fromkeys(name for i in folds for name in fitted.diverged[i])),
            "stopped": max(fitted.stopped[index] for index in folds),
            "folds": config.folds,
            "device": device(),
            "deterministic": is_deterministic(config),
            "matmul_precision": matmul_precision(config),
            "versions": _versions(config),
        }
        store_results(folder, record, scores, predictions)


def store_results(
    seed: Path,
    record: dict[str, Any],
    scores: Sequence[Score],
    predictions: Sequence[Iterable[tuple]],
) -> None:
    """Write a seed's scores, each fold's predictions, and last its record."""
    write_table(seed / "scores.tsv", Score, scores)
    if record["folds"]:
        rows = ((*row, fold) for fold, of_fold in enumerate(predictions) for row in of_fold)
        write_table(seed / "predictions.tsv", with_columns(Predicted, "fold"), rows)
    else:
        write_table(seed / "predictions.tsv", Predicted, predictions[0])
    lines = {
        table.relative_to(seed).as_posix(): table.read_bytes().count(b"\n")
        for table in seed.rglob("*.tsv")
    }
    write_json(seed / "seed.json", record | {"table_lines": lines})


def store_split(fold: Path, split: Split) -> None:
    held_out = (
        (part, *direction, *pair)
        for part in PART_NAMES[1:]
        for direction in split.parts
        for pair in split.pairs(direction, part).tolist()
    )
    write_table(fold / "split.tsv", HeldOut, held_out)


def _store_fold(folder: Path, fitted: Fitted, index: int, config: Config) -> None:
    folder.mkdir(parents=True)
    if isinstance(fitted.predictor, NeuralPredictor):
        save_neural(fitted.predictor, index, folder)
    else:
        save_phrase_based(fitted.predictor, index, folder)
    store_split(folder, split := fitted.splits[index])
    if config.init:
        own = trained_pairs(Split(split.corpus, split.parts), config)
        write_text(folder / "inherited.json", split.inherited.without(own).to_json())


def finish_run(folder: RunFolder) -> None:
    """Gather the seeds into the run's own tables."""
    seeds = folder.config().seeds
    for name, kind in TABLES.items():
        join_tables(folder.path / name, kind, [folder.seed(seed) / name for seed in seeds])
    records = [read_record(folder.seed(seed)) for seed in seeds]
    summary: dict[str, Any] = {
        "finished": True,
        "versions": records[-1]["versions"],
        "device": records[-1]["device"],
        # A run may have been resumed on another machine.
        "deterministic": all(record["deterministic"] for record in records),
        "matmul_precision": ", ".join(dict.fromkeys(r["matmul_precision"] for r in records)),
        "timing": {
            key: round(sum(r["timing"][key] for r in records), 3) for key in records[0]["timing"]
        },
        "diverged": {
            seed: record["diverged"] for seed, record in zip(seeds, records) if record["diverged"]
        },
        "stopped": {seed: r["stopped"] for seed, r in zip(seeds, records) if r["stopped"]},
    }
    write_json(folder.path / "run.json", folder.manifest() | summary)


def _versions(config: Config) -> dict[str, str]:
    packages = ("jax", "flax", "optax", "orbax-checkpoint", "sentencepiece", "numpy")
    versions = {"python": platform.python_version(), "jaxcog": __version__}
    versions |= {name: version(name) for name in packages}
    return versions | ({"espeak-ng": espeak.version()} if config.phonetize else {})
