import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog.cli import options as o
from jaxcog.exceptions import JaxcogError
from jaxcog.filling.fill import fill as fill_gaps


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
    settings = o.settings({"cognates": cognates, "phonetize": phonetize, "changes": changes})
    run = o.open_run(run_path, trust, changes) if run_path else None
    filled = fill_gaps(
        path,
        out,
        train=train,
        run=run,
        keep=keep,
        doubtful=doubtful,
        n_best=n_best,
        config=preset or "fill",
        sheet=sheet,
        columns=columns or (),
        force=force,
        settings=settings,
    )
    for file in filled.files:
        print(f"Wrote {file}.", file=sys.stderr)
    print(f"Predicted {filled.predicted} of {filled.missing} missing forms.", file=sys.stderr)
