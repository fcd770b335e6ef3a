"""`fill` reads the gaps, learns, predicts, and writes the sheets."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from jaxcog.config import Config, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.formats.sheet import WORKBOOKS, write_sheet
from jaxcog.data.read import Data, described, read_data
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.files import atomic_write, check_output
from jaxcog.filling.gaps import missing_concepts, read_table
from jaxcog.filling.guesser import Guesser
from jaxcog.filling.rows import Filled
from jaxcog.runs.run import Run


def fill(
    data: Path | Corpus,
    out: Path | None,
    *,
    train: Data,
    run: Run | None,
    keep: Path | None,
    doubtful: Path | bool,
    n_best: int,
    config: Config | str | Path,
    force: bool,
    is_shown: bool,
    settings: Mapping[str, Any],
) -> Filled:
    """Do the work of `jaxcog.fill`. The settings `sheet` and `columns` are about `data` alone."""
    reading_config = load_config(config, **settings)
    if run:
        reading_config = reading_config.replace(
            phonetize=run.config.phonetize, voices=run.config.voices
        )
    name, filled = described(data), Filled()
    table = None if isinstance(data, Corpus) else read_table(data, reading_config)
    beside = out.parent / f"{out.stem}-candidates{out.suffix}" if out and table else None
    filled.files = [file for file in (out, beside, doubtful) if isinstance(file, Path)]
    _check_outputs(filled.files, force)
    reading = read_data(data, reading_config) if doubtful or not table else None
    gaps = table.gaps if table else missing_concepts(reading, name) if reading else []
    if not gaps and not doubtful:
        lack = "has no ? cell" if table else "has every concept in every variety"
        raise JaxcogError(f"{name} {lack}, so there is nothing to fill.")
    if table and table.is_sigtyp_test and train is None and not run:
        warn(f"{name} has each answer in another row. For a fair score, learn from --train FILE.")
    from jaxcog.filling import guesses, sheets

    own = {k: v for k, v in settings.items() if train is None or k not in ("sheet", "columns")}
    learnt = data if train is None else train
    guesser = Guesser.of(run) if run else Guesser.learn(learnt, config, own, keep, is_shown)
    found = guesses.guess(guesser, gaps, is_read=not table)
    filled += sheets.filled_forms(gaps, found, n_best)
    filled.missing = len(gaps)
    if table:
        rows = table.filled([candidates[0].form if candidates else "" for candidates in found])
        filled.table = [dict(zip(rows[0], row)) for row in rows[1:]]
        _write(out, rows)
    _write(beside or out, sheets.candidates(filled))
    if doubtful and reading:
        filled.doubts = list(sheets.doubtful_forms(guesses.doubts(guesser, reading.corpus)))
        _write(doubtful, sheets.doubtful(filled.doubts))
    return filled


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


def _write(path: Path | bool | None, rows: Iterable[list[str]]) -> None:
    if not isinstance(path, Path):
        return
    with atomic_write(path) as partial:
        write_sheet(partial, rows, path.suffix)
