import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.config import load_config
from jaxcog.data.formats.sheet import WORKBOOKS, write_sheet
from jaxcog.data.read import read_data
from jaxcog.errors import JaxcogError, warn
from jaxcog.files import atomic_write, check_output
from jaxcog.filling.gaps import missing_concepts, read_table


def fill(
    path: Annotated[
        Path, Argument(metavar="TABLE", help="A cognate table with ? cells, a wordlist or CLDF.")
    ],
    out: Annotated[Path, Option(metavar="TABLE", help="The .tsv, .csv or .xlsx file to write.")],
    train: Annotated[
        Path | None, Option(metavar="DATA", help="Learn from this. Default: from TABLE.")
    ] = None,
    run_path: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Use this run, and train nothing.")
    ] = None,
    keep: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the run that is trained, for --run.")
    ] = None,
    doubtful: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Also rank the attested forms, least likely first."),
    ] = None,
    n_best: Annotated[int, Option(metavar="K", min=1, help="Candidates for each form.")] = 5,
    preset: o.Preset = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    trust: o.Trust = False,
    force: o.Force = False,
) -> None:
    """Predict the ? cells of a cognate table, or the concepts that a wordlist's varieties lack.

    Beside a filled table goes OUT-candidates, with alternatives and confidences. For a wordlist,
    OUT is that sheet.
    """
    if run_path and (train or keep or preset):
        raise JaxcogError("--run trains nothing, so leave out --train, --keep and --config.")
    run = o.open_run(run_path, trust, changes) if run_path else None
    given = {"cognates": cognates, "phonetize": phonetize, "changes": changes}
    learning = load_config(preset or "fill", **o.settings(given))
    config = learning.replace(**o.settings({"sheet": sheet, "columns": columns}))
    if run:
        config = config.replace(phonetize=run.config.phonetize, voices=run.config.voices)
    table = read_table(path, config)
    beside = out.parent / f"{out.stem}-candidates{out.suffix}" if table else None
    _check_outputs([own for own in (out, beside, doubtful) if own], force)
    reading = read_data(path, config) if doubtful or not table else None
    gaps = table.gaps if table else missing_concepts(reading, path) if reading else []
    if not gaps and not doubtful:
        lack = "has no ? cell" if table else "has every concept in every variety"
        raise JaxcogError(f"{path} {lack}, so there is nothing to fill.")
    if table and table.is_sigtyp_test and not (train or run):
        warn(f"{path} has each answer in another row. For a fair score, learn from --train FILE.")

    backend.start()
    from jaxcog.filling import guesses, sheets

    with tempfile.TemporaryDirectory() as scratch:
        run = run or api.train(
            train or path, out=keep or scratch, config=learning if train else config, resume=True
        )
        found = guesses.guess(run, gaps, is_read=not table)
        if table:
            _write(out, table.filled([own[0].form if own else "" for own in found]))
        _write(beside or out, sheets.candidates(gaps, found, n_best))
        if doubtful and reading:
            _write(doubtful, sheets.doubtful(guesses.doubts(run, reading.corpus)))
    print(f"Predicted {sum(map(bool, found))} of {len(gaps)} missing forms.", file=sys.stderr)


def _check_outputs(outputs: list[Path], force: bool) -> None:
    """An earlier sheet may hold a fieldworker's notes by now."""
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
    print(f"Wrote {path}.", file=sys.stderr)
