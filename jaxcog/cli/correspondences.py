from typing import Annotated

from typer import Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting import sound_tables


def correspondences(
    data: o.Data = None,
    source: o.From = None,
    target: Annotated[
        str | None, Option("--to", metavar="LANGUAGE", help="Default: a table of all the others.")
    ] = None,
    patterns: Annotated[
        bool, Option("--patterns", help="List the sounds that go together in all languages.")
    ] = False,
    languages: o.Languages = None,
    sheet: o.Sheet = None,
    columns: o.Columns = None,
    cognates: o.Cognates = None,
    phonetize: o.Phonetize = False,
    changes: o.Changes = None,
    as_json: o.Json = False,
) -> None:
    """Find which sound becomes which, and where. This needs no trained run."""
    rules = api.correspondences(data, source, target, patterns=patterns, **o.settings(locals()))
    if as_json:
        o.print_json([row._asdict() for row in rules.patterns] if patterns else rules)
    elif patterns:
        print(sound_tables.of_patterns(rules))
    else:
        print(sound_tables.of_one_language(rules) if target else sound_tables.of_all(rules))
