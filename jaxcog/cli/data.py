"""Run the commands that inspect, convert and make data."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import data as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.reading.write import FORMATS
from jaxcog.reporting.inspection import inspection_as_text


@takes("languages", *o.READING)
def inspect(data: o.Data = None, as_json: o.Json = False, **options: Any) -> None:
    """Count words, pairs and phones, and point out what may be a mistake."""
    summary = api.inspect(data, **options)
    if as_json:
        o.print_json(summary.details)
    else:
        print(inspection_as_text(summary, summary.details))


@takes(
    *("languages", *o.READING, "force"),
    format=option(str, "|".join(FORMATS), "Default: by OUT's name."),
)
def convert(
    data: Annotated[Path, Argument(help="Any data that jaxcog reads.")],
    out: Annotated[Path, Argument(help="A new file (.tsv, .csv, .xlsx, .wordlist.tsv) or folder.")],
    **options: Any,
) -> None:
    """Write data in another format, and say what that format cannot hold."""
    corpus = api.convert(data, out, **options)
    size = f"{len(corpus.forms)} forms in {len(corpus.languages)} languages"
    print(f"Wrote {size} to {out}.", file=sys.stderr)


@takes(
    "force",
    ancestor=option(str, "LANGUAGE", "The language of the etyma. Default: la."),
    etymdb=option(Path, "DIR", "EtymDB 2's files. Default: the Etymological Wordnet."),
    via=option(str, "fro,frm", "Stages that a word may pass through. Default: any."),
    voices=option(str, "oc=ca,...", "eSpeak voices for languages that lack one."),
)
def build(
    out: Annotated[Path, Argument(help="A new folder, for cognates.tsv and spelling.tsv.")],
    languages: Annotated[str, Option(metavar="es,it", help="The daughter languages.")],
    **options: Any,
) -> None:
    """Extract cognate sets from an etymological database, and phonetise them."""
    print(f"Wrote {api.build(out, languages, **options)} cognate sets to {out}.", file=sys.stderr)


@takes(
    *("trust", "force"),
    words=option(Path, "FILE", "Default: words that lack a cognate.", "--input"),
)
def extend(
    path: o.RunPath,
    out: Annotated[Path, Argument(help="A new folder for the data.")],
    source: Annotated[str, Option("--from", metavar="LANGUAGE", help="That of the real text.")],
    target: Annotated[str, Option("--to", metavar="LANGUAGE", help="What the run makes of it.")],
    **options: Any,
) -> None:
    """Write a run's data with machine-translated training pairs added (back-translation)."""
    count = api.extend(path, out, source, target, **options)
    print(f"Wrote {out}, with {count} more pairs.", file=sys.stderr)
