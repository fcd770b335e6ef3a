"""Find the parts of a run that are missing or damaged, so that resuming makes them again."""

from pathlib import Path

import sentencepiece

from jaxcog.exceptions import warn
from jaxcog.runs.arrays import load_arrays
from jaxcog.runs.folder import (
    Damaged,
    RunFolder,
    fold_in,
    read_json,
    read_record,
    reading,
    set_aside,
    write_json,
)
from jaxcog.runs.phrase_based import system_in
from jaxcog.runs.tables import TABLES, HeldOut, check_table


def check_seed(folder: Path) -> None:
    """Raise `Damaged` unless every part of a stored seed can be read. This runs no user's code."""
    record = read_record(folder)
    lines, folds = record["table_lines"], record["folds"]
    for name, kind in TABLES.items():
        check_table(folder / name, kind, lines.get(name, 0))
    for fold in (fold_in(folder, folds, number) for number in range(folds or 1)):
        split = fold / "split.tsv"
        check_table(split, HeldOut, lines.get(split.relative_to(folder).as_posix(), 0))
        _check_models(fold)
        if (inherited := fold / "inherited.json").exists():
            read_json(inherited, "words", "pairs")


def _check_models(folder: Path) -> None:
    model = read_json(folder / "model.json", "directions", "inventories")
    if "vocabularies" not in model:
        for index in range(len(model["directions"])):
            system_in(folder / f"system-{index}.json.gz")
        return
    load_arrays(folder / "weights")
    for name in set(model["vocabularies"].values()):
        with reading(folder / name):
            sentencepiece.SentencePieceProcessor().LoadFromFile(str(folder / name))


def repair(folder: RunFolder) -> None:
    """Set damaged seeds aside, and mark the run as unfinished if anything must be made again."""
    faults = 0
    if not folder.exists():
        return
    is_finished = folder.manifest()["finished"]
    for seed in folder.config().seeds:
        if is_finished or folder.seed(seed).exists():
            try:
                check_seed(folder.seed(seed))
            except Damaged as error:
                faults += 1
                moved = set_aside(folder.seed(seed), folder.path, f"seed-{seed}")
                warn(f"{error.fault} Seed {seed} is trained again.{moved}")
    try:
        for name, kind in TABLES.items() if is_finished else ():
            parts = [folder.seed(seed) / name for seed in folder.config().seeds if not faults]
            rows = sum(part.read_bytes().count(b"\n") - 1 for part in parts)
            check_table(folder.path / name, kind, 1 + rows)
        if is_finished:
            folder.corpus()
    except Damaged as error:
        faults += 1
        warn(f"{error.fault} It is written again.")
    if faults:
        write_json(folder.path / "run.json", folder.manifest() | {"finished": False})
