"""Run the commands for a linguist's word list."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import laws as laws_api
from jaxcog.api import linguist as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.filling.rows import Filled
from jaxcog.reporting import sound_tables

Table = Annotated[
    Path, Argument(metavar="TABLE", help="A cognate table with ? cells, a wordlist or CLDF.")
]
Out = Annotated[Path, Option(metavar="TABLE", help="The .tsv, .csv or .xlsx file to write.")]
FROM = option(
    str,
    "LANGUAGE",
    "Where correspondences start. Default: the ancestor, or the best attested.",
    "--from",
)
_fills = partial(
    takes,
    *("config", *o.READING, "trust", "force"),
    train=option(Path, "DATA", "Learn from this. Default: from TABLE."),
    train_sheet=option(str, "NAME", "The sheet of --train."),
    run=option(Path, "RUN", "Predict with this run, and train none."),
    keep=option(Path, "DIR", "Keep the run that is trained, for --run."),
    n_best=option(int, "K", "Candidates for each form. Default: 5."),
)


@_fills(
    doubtful=option(Path, "TABLE", "Also rank the attested forms, most doubtful first."),
    page=option(Path, "FILE.html", "Also write the correspondences, sets and doubts here."),
    source=FROM,
)
def fill(path: Table, out: Out, **options: Any) -> None:
    """Predict the ? cells of a cognate table, or the concepts that a wordlist's varieties lack.

    A workbook comes back whole, with its predictions coloured. Beside a filled table goes
    OUT-candidates, with alternatives, confidences and reasons. For a wordlist, OUT is that sheet.
    """
    _tell(api.fill(path, out=out, **options))


@_fills()
def reconstruct(
    path: Table,
    ancestor: Annotated[str, Option(metavar="NAME", help="The proto-language's column.")],
    out: Out,
    **options: Any,
) -> None:
    """Predict the ancestor's ? cells from all its daughters, and write the files that fill does.

    It learns from any proto-forms that TABLE or --train has, and needs none. For a wordlist, it
    predicts one for each cognate set that lacks it. An OUT named *.wordlist.tsv is your wordlist
    with those forms in it.
    """
    _tell(api.reconstruct(path, ancestor, out=out, **options))


def _tell(filled: Filled) -> None:
    for file in filled.files:
        print(f"Wrote {file}.", file=sys.stderr)
    print(f"Predicted {len(filled)} of {filled.missing} missing forms.", file=sys.stderr)


@takes(
    *("languages", *o.READING, "force"),
    out=option(Path, "FILE", "Write the table (.xlsx, .tsv, .csv, .tex) or a .wordlist.tsv."),
    source=FROM,
    target=option(str, "LANGUAGE", "Default: a table of all the others.", "--to"),
    patterns=option(bool, None, "List the sounds that go together in all languages.", "--patterns"),
    etymologies=option(bool, None, "List each form with its reflexes.", "--etymologies"),
)
def correspondences(data: o.Data = None, as_json: o.Json = False, **options: Any) -> None:
    """Find which sound becomes which, and where. This needs no trained run."""
    rules = api.correspondences(data, **options)
    if as_json:
        rows = [row._asdict() for row in rules.patterns or rules.etymologies]
        o.print_json(rows if options.keys() & {"patterns", "etymologies"} else rules)
    elif "etymologies" in options:
        print(sound_tables.of_etymologies(rules))
    elif "patterns" in options:
        print(sound_tables.of_patterns(rules))
    else:
        print(
            sound_tables.of_one_language(rules)
            if "target" in options
            else sound_tables.of_all(rules)
        )


@takes(
    *("languages", *o.READING, "force"),
    source=option(str, "LANGUAGE", "Default: the ancestor, or else a proposed one.", "--from"),
    target=option(str, "LANGUAGE", "The daughter.", "--to"),
    rules=option(Path, "FILE", "Test the laws in this file, and search for none."),
    onward=option(bool, None, "Keep the laws of --rules, and search for more.", "--onward"),
    resamples=option(int, "N", "Search N resampled lists too. Default: 10 if that is quick."),
    derive=option(list[str], "WORD", "Show this word's derivation. May be repeated."),
    out=option(
        Path, "FILE", "Write .txt to edit, .foma, .xlsx, .tsv, .csv, .tex or .wordlist.tsv."
    ),
)
def laws(data: o.Data = None, as_json: o.Json = False, **options: Any) -> None:
    """Find the ordered sound laws from an ancestor to a daughter, or test your own."""
    from jaxcog.reporting.law_files import as_text

    found = laws_api.laws(data, **options)
    if not as_json:
        print(as_text(found))
        return
    o.print_json([row._asdict() for row in found.derivations or found])
    print(*found.notes, sep="\n", end="\n" * bool(found.notes), file=sys.stderr)
