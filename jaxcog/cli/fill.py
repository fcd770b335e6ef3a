import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o


def fill(
    path: Annotated[
        Path, Argument(metavar="TABLE", help="A cognate table with ? cells, a wordlist or CLDF.")
    ],
    out: Annotated[Path, Option(metavar="TABLE", help="The .tsv, .csv or .xlsx file to write.")],
    train: Annotated[
        Path | None, Option(metavar="DATA", help="Learn from this. Default: from TABLE.")
    ] = None,
    run_path: Annotated[
        Path | None, Option("--run", metavar="RUN", help="Predict with this run, and train none.")
    ] = None,
    keep: Annotated[
        Path | None, Option(metavar="DIR", help="Keep the run that is trained, for --run.")
    ] = None,
    doubtful: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Also rank the attested forms, most doubtful first."),
    ] = None,
    page: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write the correspondences, sets and doubts here."),
    ] = None,
    source: o.From = None,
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

    A workbook comes back whole, with its predictions coloured. Beside a filled table goes
    OUT-candidates, with alternatives, confidences and reasons. For a wordlist, OUT is that sheet.
    """
    flags = {"sheet": sheet, "columns": columns, "cognates": cognates, "phonetize": phonetize}
    settings = o.settings(flags) | (
        o.decoding(changes) if run_path else o.settings({"changes": changes})
    )
    settings["n_best"] = n_best
    filled = api.fill(
        path,
        out=out,
        train=train,
        run=run_path,
        keep=keep,
        doubtful=doubtful,
        page=page,
        source=source,
        config=preset,
        trust=trust,
        force=force,
        **settings,
    )
    for file in filled.files:
        print(f"Wrote {file}.", file=sys.stderr)
    print(f"Predicted {len(filled)} of {filled.missing} missing forms.", file=sys.stderr)
