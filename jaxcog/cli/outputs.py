"""Run the commands that score and combine any systems' outputs."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import outputs as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.reporting.terminal import aligned


@takes(
    "sheet",
    reference=option(list[Path], "FILE", "The right answers. May be repeated."),
    metrics=option(str, "bleu,ter,chrf", "Of bleu, ter, chrf, meteor and lta. For tables: sigtyp."),
    lta=option(Path, "FILE", "Ambiguous words' accepted translations."),
    baseline=option(Path, "FILE", "Test each system against this output."),
    preprocess=option(str, "LANG", "Apply Moses's steps to both sides."),
    language=option(str, "LANG", "For Meteor. Default: the reference's suffix."),
    meteor_jar=option(Path, "FILE", "Meteor 1.5, for the official score."),
    ratings=option(Path, "FILE", "Rank by people's ratings instead."),
)
def score(
    paths: Annotated[
        list[Path] | None, Argument(metavar="HYPOTHESES...", help="Systems' outputs.")
    ] = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Score and rank any systems' output files."""
    rows = api.score(*paths or (), **options)
    if as_json:
        o.print_json(rows)
    else:
        _print(rows, digits=4 if "ned" in rows[0] else 2)


def _print(rows: list[Any], digits: int) -> None:
    def cell(key: str, value: Any) -> str:
        if isinstance(value, float):
            return f"{value:.{3 if key.endswith('_p') else digits}f}"
        return ("•" if value else "") if isinstance(value, bool) else str(value)

    rows = sorted(rows, key=lambda row: row.get("rank", 0))
    keys = sorted(rows[0], key=lambda key: key in ("rank", "is_winner"))
    print(aligned([keys, *([cell(key, row[key]) for key in keys] for row in rows)]))
    if "is_winner" in keys:
        print(f"•: the best by {keys[1]}, or not told from it at p ≤ 0.05")


@takes(
    "changes",
    by=option(str, "METHOD", "One of mbr (the default), vote, classifier, sense and tagger."),
    dev=option(list[Path], "FILE", "classifier: each system's dev output."),
    dev_reference=option(Path, "FILE", "classifier: the dev translations."),
    train=option(Path, "DATA", "sense, tagger: a folder of sentences."),
    direction=option(str, "'en>de'", "sense, tagger: the direction in --train."),
    sources=option(Path, "FILE", "sense, tagger: the source sentences.", "--input"),
    features=option(Path, "FILE", "tagger: an .npy file with a row for each line.", "--images"),
)
def combine(
    paths: Annotated[
        list[Path],
        Argument(metavar="OUTPUTS...", help="A sentence a line, or .json from `predict --json`."),
    ],
    **options: Any,
) -> None:
    """Choose one translation of each sentence from systems' outputs or n-best lists."""
    print(*api.combine(*paths, **options), sep="\n")


def retrieve(
    asked: Annotated[Path, Argument(metavar="IMAGES", help="An .npy file of image features.")],
    data: Annotated[Path, Option("--train", metavar="DATA", help="A folder of sentences.")],
    images: Annotated[Path, Option(metavar="FOLDER", help="The features of --train.")],
    language: Annotated[str, Option("--to", metavar="LANGUAGE", help="The captions' language.")],
) -> None:
    """Print the caption of the training image that is nearest to each image."""
    print(*api.retrieve(asked, train=data, images=images, language=language), sep="\n")
