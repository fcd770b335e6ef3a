"""Turn what an earlier jaxcog stored into today's format. No other module knows an old format.

Nothing here writes to the disk. A run takes today's format when it is resumed.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxcog.exceptions import JaxcogError

FORMAT = 3
# Each setting that some stored runs lack, with the value that they were trained with. A new setting
# gets a line here, and its default is then free to change.
SETTINGS_ADDED_LATER = {
    **dict.fromkeys(("sheet", "init", "loss", "optimiser", "test_set", "images"), ""),
    **dict.fromkeys(("layout", "ids", "slices", "first_slice", "question_mark"), "auto"),
    **dict.fromkeys(("columns", "scaled", "frozen", "options"), ()),
    **dict.fromkeys(("folds", "pieces", "image_width", "group_size"), 0),
    **dict.fromkeys(("reverse", "smt_weight", "scheduled_sampling", "self_critical"), 0.0),
    **dict.fromkeys(("tied", "joint", "consensus", "deterministic", "stress"), False),
    "both_ways": False,
    **dict.fromkeys(("rerank_margin", "smt_share", "image_norm"), 0.0),
    "spelling": "clusters",
    "heads": 2,
    "masking": 0.5,
    "sources": "one",
    **dict.fromkeys(("budget", "effort", "train_share"), 1.0),
    "split_seed": -1,
    "direction_blocks": 1,
}
RENAMED_COLUMNS = {"bleu_nbest": "swapped_bleu_nbest"}
REMOVED = ("kernels", "schedule_version")  # a setting, and what format 2 recorded of a run


def settings(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a config, a TOML file or a `run.json` without the keys that are gone."""
    return {key: value for key, value in stored.items() if key not in REMOVED}


def manifest(stored: dict[str, Any], run: Path) -> dict[str, Any]:
    """Return the content of a `run.json`."""
    if stored["format_version"] not in range(1, FORMAT + 1):
        raise JaxcogError(
            f"{run} has format version {stored['format_version']}, and this jaxcog reads up to "
            f"version {FORMAT}. Upgrade jaxcog."
        )
    config = SETTINGS_ADDED_LATER | settings(stored["config"])
    if config["ancestor"] not in stored["data"]["languages"]:  # format 1 named `la` for any data
        config["ancestor"] = ""
    if not config["images"]:  # so that it is like a new run with the same settings
        config["image_norm"] = stored["config"].get("image_norm", 10.0)
    is_for_filling = config["sources"] == "all" and not config["test_share"]
    if stored["format_version"] < 3 and is_for_filling:  # `fill` took 6 for a margin of 0
        config["rerank_margin"] = config["rerank_margin"] or 6.0
    return settings(stored) | {"format_version": FORMAT, "config": config}


def columns(header: str) -> list[str]:
    """Return the names in a result table's first line."""
    return [RENAMED_COLUMNS.get(name, name) for name in header.rstrip("\r\n").split("\t")]


def seed_record(stored: dict[str, Any]) -> dict[str, Any]:
    """Return the content of a `seed.json`."""
    is_cpu = stored["device"].endswith("cpu")
    hardware = {"deterministic": is_cpu, "matmul_precision": "float32" if is_cpu else "unknown"}
    return {"folds": 0, "stopped": 0, "table_lines": {}} | hardware | stored


def weights(stored: Mapping[str, np.ndarray], architecture: str) -> dict[str, np.ndarray]:
    """Return a model's arrays under today's names."""
    renamed = ("follower.", "forward_pass.") if architecture == "pointer" else ("", "")
    return {name.replace(*renamed): array for name, array in stored.items()}


def checkpoint_parts(cohort: Path) -> list[Path]:
    """Return the last checkpoint of format 1 or 2, which has a file for each host."""
    return [part for step in sorted(cohort.glob("step-*"))[-1:] for part in step.glob("state*")]


def part_of_checkpoint(path: Path) -> dict[str, np.ndarray] | None:
    """Return the arrays of such a file, if NumPy wrote it and Orbax did not."""
    if path.suffix != ".npz":
        return None
    with np.load(path) as arrays:
        return dict(arrays)


def checkpoint(parts: Sequence[dict[str, np.ndarray]], terms: tuple[str, ...]) -> dict[str, Any]:
    """Join those files' arrays, under today's names. A loss's term that they lack is NaN."""
    parts = [_filled_in(part, terms) for part in parts]
    order, joined = np.argsort(np.concatenate([part.pop("replicas") for part in parts])), {}
    for name in parts[0].keys() - {"position"}:
        axis = {"records": 2, "examples": 1}.get(name, 0)
        array = np.concatenate([part[name] for part in parts], axis).take(order, axis)
        if not (found := re.fullmatch(r"(0-banks-\w+)-adam-(.*)", name)):
            joined[name] = array
            continue
        bank, rest = found.groups()
        if rest in ("count", "0"):  # AdamW's, or the one beside a user's optimiser
            joined[f"{bank}-updates"] = array
        if rest != "0":
            joined[f"{bank}-optimiser{rest[1:] if rest[0] == '1' else f'-0-{rest}'}"] = array
    return joined | {"position": parts[0]["position"]}


def _filled_in(stored: dict[str, np.ndarray], terms: tuple[str, ...]) -> dict[str, np.ndarray]:
    unknown = np.full_like(stored["0-loss"], np.nan)
    part = {f"0-terms-{name}": unknown for name in terms} | {"replicas": np.arange(len(unknown))}
    part |= {"stopped": np.zeros(len(unknown), np.int32)} | stored
    if "records" in part and (lacking := 3 + len(terms) - part["records"].shape[1]) > 0:
        padding = (0, 0), (0, lacking), (0, 0), (0, 0)
        part["records"] = np.pad(part["records"], padding, constant_values=np.nan)
    return part


def checkpoint_name(name: str, has_init: bool) -> str:
    """Return a seed's name in a checkpoint.

    Format 1 split a fine-tuned run without regard to its `init` run. Such checkpoints go unmatched.
    """
    return f"{name} after init" if has_init else name


def code_copies(run: Path) -> list[Path]:
    """Return a run's copies of the user's code. Format 1 kept only the architecture's file."""
    places = "checkpoints/*/architecture.py", "seeds/**/architecture.py", "code/*.*"
    return [path for pattern in places for path in run.glob(pattern)]


def unrecorded_origin(fold: Path, init: str) -> Path | None:
    """Return the run that a model started from, if format 1 did not record what that trained on."""
    return Path(init) if init and not (fold / "inherited.json").exists() else None
