"""Run the commands that inspect, convert and make data."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import data as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.exceptions import some
from jaxcog.reading.write import FORMATS
from jaxcog.reporting.terminal import aligned


@takes("languages", *o.READING)
def inspect(data: o.Data = None, as_json: o.Json = False, **options: Any) -> None:
    """Count words, pairs and phones, and point out what may be a mistake."""
    summary = api.inspect(data, **options)
    found = summary.details
    if as_json:
        o.print_json(found)
        return
    _print_decisions(found)
    header = ["language", "words", "distinct phones", "written", "example"]
    print(aligned([header, *(list(map(str, row)) for row in summary)]), end="\n\n")
    header = ["direction", "pairs", "words", "phones", "distinct phones", "mean length"]
    rows = [[name, *map(str, counts.values())] for name, counts in found["directions"].items()]
    print(aligned([header, *rows]), end="\n\n")
    for title, key in (("Words in several sets", "duplicates"), ("Rare phones", "rare_phones")):
        for language, items in found[key].items():
            print(f"{title} in {language} ({len(items)}): {some(items)}")
    for direction, count in found["duplicate_pairs"].items():
        print(f"Repeated pairs in {direction}: {count}")
    for group in found["look_alikes"]:
        print(
            "Look-alikes: "
            + " and ".join(f"{p} ({' '.join(f'U+{ord(c):04X}' for c in p)})" for p in group)
        )
    for split, shares in found["revealed"].items():
        print(
            f"Split {split}: training has {shares['pairs']:.0%} of the test pairs, either way "
            f"round, and {shares['targets']:.0%} of their targets."
        )


def _print_decisions(found: dict[str, Any]) -> None:
    for file, roles in found["columns"].items():
        sheet = f", sheet {found['sheets'][file]!r}" if file in found["sheets"] else ""
        layout = f", laid out as {found['layouts'][file]}" if file in found["layouts"] else ""
        print(f"Columns of {file}{sheet}{layout}:")
        for role in dict.fromkeys(roles.values()):
            print(f"  {role}: {', '.join(name for name in roles if roles[name] == role)}")
    if found["columns"]:
        print("To change that, add --column NAME=ROLE, --layout NAME or --sheet NAME.")
    for setting, value in found["choices"].items():
        print(f"Read with {setting}={value}. To change that, add --set {setting}=VALUE.")
    for kind, change in found["changes"].items():
        print(f"{change['count']} {kind}, first at {', '.join(change['lines'])}")
    print(end="\n" if found["columns"] or found["changes"] else "")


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
