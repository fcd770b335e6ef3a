from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.reporting.terminal import aligned


def _file(help: str) -> Any:
    return Option(metavar="FILE", help=help)


def score(
    paths: Annotated[
        list[Path] | None, Argument(metavar="HYPOTHESES...", help="Systems' outputs.")
    ] = None,
    reference: Annotated[Path | None, _file("The right answers.")] = None,
    metrics: Annotated[
        str,
        Option(metavar="bleu,ter", help="Of bleu, ter, chrf, meteor and lta. For tables: sigtyp."),
    ] = "bleu,ter,chrf",
    lta: Annotated[Path | None, _file("Ambiguous words' accepted translations.")] = None,
    baseline: Annotated[Path | None, _file("Test each system against this output.")] = None,
    preprocess: Annotated[
        str | None, Option(metavar="LANG", help="Apply Moses's steps to both sides.")
    ] = None,
    language: Annotated[
        str | None, Option(metavar="LANG", help="For Meteor. Default: the reference's suffix.")
    ] = None,
    meteor_jar: Annotated[Path | None, _file("Meteor 1.5, for the official score.")] = None,
    ratings: Annotated[Path | None, _file("Rank by people's ratings instead.")] = None,
    as_json: o.Json = False,
) -> None:
    """Score and rank any systems' output files."""
    rows = api.score(
        *paths or (),
        reference=reference,
        metrics=metrics,
        lta=lta,
        baseline=baseline,
        preprocess=preprocess,
        language=language,
        meteor_jar=meteor_jar,
        ratings=ratings,
    )
    if as_json:
        o.print_json(rows)
    else:
        _print(rows, digits=4 if "ned" in rows[0] else 2)


def _print(rows: list[Any], digits: int) -> None:
    def cell(key: str, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{3 if key.endswith('_p') else digits}f}"
        return "•" * value if isinstance(value, bool) else str(value)

    rows = sorted(rows, key=lambda row: row.get("rank", 0))
    keys = sorted(rows[0], key=lambda key: key in ("rank", "is_winner"))
    print(aligned([keys, *([cell(key, row[key]) for key in keys] for row in rows)]))
    if "is_winner" in keys:
        print(f"•: the best by {keys[1]}, or not told from it at p ≤ 0.05")
