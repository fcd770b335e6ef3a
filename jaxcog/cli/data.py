import sys
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.data.write import FORMATS
from jaxcog.exceptions import some
from jaxcog.reporting.terminal import aligned

app = typer.Typer(
    no_args_is_help=True, help="Inspect, convert and build data.", rich_markup_mode=None
)

Format = Annotated[
    str | None, Option("--format", metavar="|".join(FORMATS), help="Default: by OUT's name.")
]


@app.command()
def inspect(
    data: o.Data = None,
    languages: o.Languages = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    as_json: o.Json = False,
) -> None:
    """Count words, pairs and phones, and point out what may be a mistake."""
    summary = api.inspect(data, **o.settings(locals()))
    found = summary.details
    if as_json:
        o.print_json(found)
        return
    _print_decisions(found)
    languages_table = [list(map(str, row)) for row in summary]
    print(
        aligned([["language", "words", "distinct phones", "written", "example"], *languages_table]),
        end="\n\n",
    )
    rows = [[name, *map(str, counts.values())] for name, counts in found["directions"].items()]
    print(
        aligned(
            [["direction", "pairs", "words", "phones", "distinct phones", "mean length"], *rows]
        ),
        end="\n\n",
    )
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
        print(f"Columns of {file}{sheet}:")
        for role in dict.fromkeys(roles.values()):
            print(f"  {role}: {', '.join(name for name in roles if roles[name] == role)}")
    if found["columns"]:
        print("To change that, add --column NAME=ROLE or --sheet NAME.")
    for setting, value in found["choices"].items():
        print(f"Read with {setting}={value}. To change that, add --set {setting}=VALUE.")
    for kind, change in found["changes"].items():
        print(f"{change['count']} {kind}, first at {', '.join(change['lines'])}")
    print(end="\n" if found["columns"] or found["changes"] else "")


@app.command()
def convert(
    data: Annotated[Path, Argument(help="Any data that jaxcog reads.")],
    out: Annotated[Path, Argument(help="A new file (.tsv, .csv, .xlsx, .wordlist.tsv) or folder.")],
    format: Format = None,
    languages: o.Languages = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    force: o.Force = False,
) -> None:
    """Write data in another format, and say what that format cannot hold."""
    corpus = api.convert(data, out, format=format, force=force, **o.settings(locals()))
    print(
        f"Wrote {len(corpus.forms)} forms in {len(corpus.languages)} languages to {out}.",
        file=sys.stderr,
    )


@app.command()
def build(
    out: Annotated[Path, Argument(help="A new folder, for cognates.tsv and spelling.tsv.")],
    languages: Annotated[str, Option(metavar="es,it", help="The daughter languages.")],
    ancestor: Annotated[str, Option(metavar="LANGUAGE", help="The language of the etyma.")] = "la",
    etymdb: Annotated[
        Path | None,
        Option(metavar="DIR", help="EtymDB 2's files. Default: the Etymological Wordnet."),
    ] = None,
    via: Annotated[
        str, Option(metavar="fro,frm", help="Stages that a word may pass through. Default: any.")
    ] = "",
    voices: Annotated[
        str, Option(metavar="oc=ca,...", help="eSpeak voices for languages that lack one.")
    ] = "",
    force: o.Force = False,
) -> None:
    """Extract cognate sets from an etymological database, and phonetise them."""
    count = api.build(
        out, languages, ancestor=ancestor, etymdb=etymdb, via=via, voices=voices, force=force
    )
    print(f"Wrote {count} cognate sets to {out}.", file=sys.stderr)


@app.command()
def extend(
    path: o.RunPath,
    out: Annotated[Path, Argument(help="A new folder for the data.")],
    source: Annotated[str, Option("--from", metavar="LANGUAGE", help="That of the real text.")],
    target: Annotated[str, Option("--to", metavar="LANGUAGE", help="What the run makes of it.")],
    file: Annotated[
        Path | None, Option("--input", metavar="FILE", help="Default: words that lack a cognate.")
    ] = None,
    trust: o.Trust = False,
    force: o.Force = False,
) -> None:
    """Write a run's data with machine-translated training pairs added (back-translation)."""
    count = api.extend(path, out, source, target, words=file, trust=trust, force=force)
    print(f"Wrote {out}, with {count} more pairs.", file=sys.stderr)
