from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o


def combine(
    paths: Annotated[
        list[Path],
        Argument(metavar="OUTPUTS...", help="A sentence a line, or .json from `predict --json`."),
    ],
    by: Annotated[
        str, Option(metavar="METHOD", help="One of mbr, vote, classifier, sense, tagger.")
    ] = "mbr",
    dev: Annotated[
        list[Path] | None, Option(metavar="FILE", help="classifier: each system's dev output.")
    ] = None,
    dev_reference: Annotated[
        Path | None, Option(metavar="FILE", help="classifier: the dev translations.")
    ] = None,
    data: Annotated[
        Path | None, Option("--train", metavar="DATA", help="sense, tagger: a folder of sentences.")
    ] = None,
    direction: Annotated[
        str | None, Option(metavar="'en>de'", help="sense, tagger: the direction in --train.")
    ] = None,
    file: Annotated[
        Path | None, Option("--input", metavar="FILE", help="sense, tagger: the source sentences.")
    ] = None,
    images: o.Features = None,
    changes: o.Changes = None,
) -> None:
    """Choose one translation of each sentence from systems' outputs or n-best lists."""
    chosen = api.combine(
        *paths,
        by=by,
        dev=dev or (),
        dev_reference=dev_reference,
        train=data,
        direction=direction,
        sources=file,
        features=images,
        **o.settings({"changes": changes}),
    )
    print(*chosen, sep="\n")


def retrieve(
    asked: Annotated[Path, Argument(metavar="IMAGES", help="An .npy file of image features.")],
    data: Annotated[Path, Option("--train", metavar="DATA", help="A folder of sentences.")],
    images: Annotated[Path, Option(metavar="FOLDER", help="The features of --train.")],
    language: Annotated[str, Option("--to", metavar="LANGUAGE", help="The captions' language.")],
) -> None:
    """Print the caption of the training image that is nearest to each image."""
    print(*api.retrieve(asked, train=data, images=images, language=language), sep="\n")
