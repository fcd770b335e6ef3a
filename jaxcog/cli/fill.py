import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.exceptions import JaxcogError
from jaxcog.filling.rows import Filled

Table = Annotated[
    Path, Argument(metavar="TABLE", help="A cognate table with ? cells, a wordlist or CLDF.")
]
Out = Annotated[Path, Option(metavar="TABLE", help="The .tsv, .csv or .xlsx file to write.")]
Train = Annotated[Path | None, Option(metavar="DATA", help="Learn from this. Default: from TABLE.")]
Trained = Annotated[
    Path | None, Option("--run", metavar="RUN", help="Predict with this run, and train none.")
]
Keep = Annotated[
    Path | None, Option(metavar="DIR", help="Keep the run that is trained, for --run.")
]
NBest = Annotated[int, Option(metavar="K", min=1, help="Candidates for each form.")]


def fill(
    path: Table,
    out: Out,
    train: Train = None,
    run: Trained = None,
    keep: Keep = None,
    doubtful: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Also rank the attested forms, most doubtful first."),
    ] = None,
    page: Annotated[
        Path | None,
        Option(metavar="FILE.html", help="Also write the correspondences, sets and doubts here."),
    ] = None,
    source: o.From = None,
    n_best: NBest = 5,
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
    _tell(api.fill(path, doubtful=doubtful, page=page, source=source, **_shared(locals())))


def reconstruct(
    path: Table,
    ancestor: Annotated[str, Option(metavar="NAME", help="The proto-language's column.")],
    out: Out,
    train: Train = None,
    run: Trained = None,
    keep: Keep = None,
    n_best: NBest = 5,
    preset: o.Preset = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    trust: o.Trust = False,
    force: o.Force = False,
) -> None:
    """Predict the ancestor's ? cells from all its daughters, and write the files that fill does.

    It learns from the proto-forms that TABLE or --train has. For a wordlist, it predicts one for
    each cognate set that has none.
    """
    _tell(api.reconstruct(path, ancestor, **_shared(locals())))


def _shared(given: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments and the settings that both commands pass on."""
    flags = {name: given[name] for name in ("sheet", "columns", "cognates", "phonetize")}
    changes = (
        o.decoding(given["changes"]) if given["run"] else o.settings({"changes": given["changes"]})
    )
    if "ancestor" in given.keys() & changes.keys():
        raise JaxcogError("Name the ancestor with --ancestor alone.")
    names = "out", "train", "run", "keep", "n_best", "trust", "force"
    return o.settings(flags) | changes | {n: given[n] for n in names} | {"config": given["preset"]}


def _tell(filled: Filled) -> None:
    for file in filled.files:
        print(f"Wrote {file}.", file=sys.stderr)
    print(f"Predicted {len(filled)} of {filled.missing} missing forms.", file=sys.stderr)
