"""The unit of work is one seed of one run. This is what it leaves in the run's folder."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import Config
from jaxcog.data import espeak
from jaxcog.data.corpus import PARTS
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.hardware.platform import device, is_deterministic, kernels_for, matmul_precision
from jaxcog.files import atomic_write
from jaxcog.kernels.library import REFERENCE
from jaxcog.metrics.fitted import Fitted
from jaxcog.metrics.heldout import Results, pooled
from jaxcog.metrics.rows import Epoch, Predicted, Score, with_columns
from jaxcog.runs.folder import RunFolder, fold_in, read_json, write_json
from jaxcog.runs.neural import save_neural
from jaxcog.runs.phrase_based import save_phrase_based
from jaxcog.runs.tables import TABLES, HeldOut, join_tables, write_table


class Job(NamedTuple):
    folder: RunFolder
    config: Config
    seed: int
    name: str  # unique among the jobs that share a checkpoint folder

    @property
    def is_done(self) -> bool:
        return self.folder.seed(self.seed).exists()


def store_seed(
    job: Job, fitted: Fitted, folds: range, results: Sequence[Results], timing: dict[str, float]
) -> None:
    """Store a seed, whose `folds` are those places in `fitted` and in `results`."""
    config, own = job.config, [results[index] for index in folds]
    with atomic_write(job.folder.seed(job.seed)) as folder:
        for fold, index in enumerate(folds):
            _store_fold(fold_in(folder, config.folds, fold), fitted, index)
        history = [row for index in folds for row in fitted.histories[index]]
        write_table(folder / "history.tsv", type(history[0]) if history else Epoch, history)
        write_table(folder / "scores.tsv", Score, pooled(own).scores(config.setup))
        if config.folds:
            rows = ((*row, fold) for fold, one in enumerate(own) for row in one.predictions())
            write_table(folder / "predictions.tsv", with_columns(Predicted, "fold"), rows)
        else:
            write_table(folder / "predictions.tsv", Predicted, own[0].predictions())
        record = {
            "timing": timing | {"examples": sum(fitted.examples[index] for index in folds)},
            "diverged": list(dict.fromkeys(name for i in folds for name in fitted.diverged[i])),
            "folds": config.folds,
            "device": device(),
            "kernels": kernels_for(job.config),
            "deterministic": is_deterministic(job.config),
            "matmul_precision": matmul_precision(job.config),
            "versions": _versions(job.config),
            "table_lines": {
                table.relative_to(folder).as_posix(): table.read_bytes().count(b"\n")
                for table in folder.rglob("*.tsv")
            },
        }
        write_json(folder / "seed.json", record)


def _store_fold(folder: Path, fitted: Fitted, index: int) -> None:
    folder.mkdir(parents=True)
    if isinstance(fitted.predictor, NeuralPredictor):
        save_neural(fitted.predictor, index, folder)
    else:
        save_phrase_based(fitted.predictor, index, folder)
    split = fitted.splits[index]
    held_out = (
        (part, *direction, *pair)
        for part in PARTS[1:]
        for direction in split.parts
        for pair in split.pairs(direction, part).tolist()
    )
    write_table(folder / "split.tsv", HeldOut, held_out)


def finish_run(folder: RunFolder) -> None:
    """Gather the seeds into the run's own tables."""
    seeds = folder.config().seeds
    for name, kind in TABLES.items():
        join_tables(folder.path / name, kind, [folder.seed(seed) / name for seed in seeds])
    records = [read_json(folder.seed(seed) / "seed.json") for seed in seeds]
    summary: dict[str, Any] = {
        "finished": True,
        "versions": records[-1]["versions"],
        "device": records[-1]["device"],
        # A run may have been resumed on another machine, or begun before there were kernels.
        "kernels": ", ".join(dict.fromkeys(r.get("kernels", REFERENCE) for r in records)),
        "deterministic": all(r.get("deterministic", _is_cpu(r)) for r in records),
        "matmul_precision": ", ".join(
            dict.fromkeys(
                r.get("matmul_precision", "float32" if _is_cpu(r) else "unknown") for r in records
            )
        ),
        "timing": {
            key: round(sum(r["timing"][key] for r in records), 3) for key in records[0]["timing"]
        },
        "diverged": {
            seed: record["diverged"] for seed, record in zip(seeds, records) if record["diverged"]
        },
    }
    write_json(folder.path / "run.json", folder.manifest() | summary)


def _is_cpu(record: dict[str, Any]) -> bool:
    return record["device"].endswith("cpu")


def _versions(config: Config) -> dict[str, str]:
    packages = ("jaxcog", "jax", "flax", "optax", "orbax-checkpoint", "sentencepiece", "numpy")
    versions = {"python": platform.python_version()} | {name: version(name) for name in packages}
    return versions | ({"espeak-ng": espeak.version()} if config.phonetize else {})
