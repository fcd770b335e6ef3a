"""`fill` reads the gaps, learns, predicts, and writes the sheets."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import load_config
from jaxcog.data.formats.sheet import WORKBOOKS, write_sheet
from jaxcog.data.read import read_data
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.files import atomic_write, check_output
from jaxcog.filling.gaps import missing_concepts, read_table
from jaxcog.filling.guesser import Guesser
from jaxcog.runs.run import Run


class Filled(NamedTuple):
    missing: int
    predicted: int
    files: list[Path]


def fill(
    path: Path,
    out: Path,
    *,
    train: Path | None = None,
    run: Run | None = None,
    keep: Path | None = None,
    doubtful: Path | None = None,
    n_best: int = 5,
    config: str = "fill",
    sheet: str | None = None,
    columns: Sequence[str] = (),
    force: bool = False,
    settings: Mapping[str, Any] | None = None,
) -> Filled:
    """Predict what a table or a wordlist lacks, with `run`, or by learning from `train` or itself.

    A model that is learnt is stored only if `keep` names a folder for it. `sheet` and `columns`
    are about `path` alone.
    """
    settings = dict(settings or {})
    of_table = {key: value for key, value in (("sheet", sheet), ("columns", columns)) if value}
    reading_config = load_config(config, **settings | of_table)
    if run:
        reading_config = reading_config.replace(
            phonetize=run.config.phonetize, voices=run.config.voices
        )
    table = read_table(path, reading_config)
    beside = out.parent / f"{out.stem}-candidates{out.suffix}" if table else None
    outputs = [file for file in (out, beside, doubtful) if file]
    _check_outputs(outputs, force)
    reading = read_data(path, reading_config) if doubtful or not table else None
    gaps = table.gaps if table else missing_concepts(reading, path) if reading else []
    if not gaps and not doubtful:
        lack = "has no ? cell" if table else "has every concept in every variety"
        raise JaxcogError(f"{path} {lack}, so there is nothing to fill.")
    if table and table.is_sigtyp_test and not (train or run):
        warn(f"{path} has each answer in another row. For a fair score, learn from --train FILE.")
    from jaxcog.filling import guesses, sheets

    settings |= {} if train else of_table
    guesser = Guesser.of(run) if run else Guesser.learn(train or path, config, settings, keep)
    found = guesses.guess(guesser, gaps, is_read=not table)
    if table:
        _write(
            out, table.filled([candidates[0].form if candidates else "" for candidates in found])
        )
    _write(beside or out, sheets.candidates(gaps, found, n_best))
    if doubtful and reading:
        _write(doubtful, sheets.doubtful(guesses.doubts(guesser, reading.corpus)))
    return Filled(len(gaps), sum(map(bool, found)), outputs)


def _check_outputs(outputs: list[Path], force: bool) -> None:
    """Refuse outputs that cannot be written, or would replace a file.

    An earlier sheet may hold a fieldworker's notes by now.
    """
    taken = []
    for path in outputs:
        if path.suffix.lower() not in (".tsv", ".csv", ".txt", *WORKBOOKS) or path.is_dir():
            raise JaxcogError(f"{path}: name a file that ends in .tsv, .csv or .xlsx.")
        check_output(path, force)
        if path.resolve() in taken:
            raise JaxcogError(f"{path} would be written twice. Choose another name.")
        taken.append(path.resolve())


def _write(path: Path, rows: Iterable[list[str]]) -> None:
    with atomic_write(path) as partial:
        write_sheet(partial, rows, path.suffix)
