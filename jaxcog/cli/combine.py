from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from jaxcog.cli import backend
from jaxcog.cli import options as o
from jaxcog.config import Config, load_config
from jaxcog.data import moses
from jaxcog.data.formats.text import read_lines
from jaxcog.data.images import Images, read_features
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import asked_directions, with_names_of
from jaxcog.errors import JaxcogError, unknown
from jaxcog.runs.request import with_image_width

if TYPE_CHECKING:
    from jaxcog.combining.candidates import Pool

METHODS = ("mbr", "vote", "classifier", "sense", "tagger")


def combine(
    paths: Annotated[
        list[Path],
        Argument(metavar="OUTPUTS...", help="A sentence a line, or .json from `predict --json`."),
    ],
    by: Annotated[str, Option(metavar="METHOD", help=f"One of {', '.join(METHODS)}.")] = "mbr",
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
    from jaxcog.combining import agreement
    from jaxcog.combining.candidates import read_pools

    if by not in METHODS:
        raise unknown("method", by, METHODS)
    pools = read_pools(paths)
    if by in ("mbr", "vote"):
        measure = agreement.expected_gain if by == "mbr" else agreement.votes
        chosen = [pool.best(measure(pool)) for pool in pools]
    elif by == "classifier":
        if len(dev or ()) != len(paths) or not dev or not dev_reference:
            raise JaxcogError("The classifier needs a --dev for each output, and --dev-reference.")
        known = read_pools(dev)
        chosen = agreement.by_classifier(pools, known, _lines(dev_reference, len(known)))
    elif data and direction and file:
        settings = o.assignments(changes, "--set") | {"directions": direction}
        config = load_config("wmt18-tagger", **settings)
        chosen = _by_sense(pools, by, data, config, _lines(file, len(pools)), images)
    else:
        raise JaxcogError(f"--by {by} needs --train, --direction and --input.")
    print(*chosen, sep="\n")


def retrieve(
    asked: Annotated[Path, Argument(metavar="IMAGES", help="An .npy file of image features.")],
    data: Annotated[Path, Option("--train", metavar="DATA", help="A folder of sentences.")],
    images: Annotated[Path, Option(metavar="FOLDER", help="The features of --train.")],
    language: Annotated[str, Option("--to", metavar="LANGUAGE", help="The captions' language.")],
) -> None:
    """Print the caption of the training image that is nearest to each image."""
    from jaxcog.combining import retrieval

    corpus = read_corpus(data, Config(languages=(language,), images=str(images)))
    found = retrieval.retrieve(
        corpus, Images(images, corpus), corpus.languages[0], read_features(asked)
    )
    print(*found, sep="\n")


def _lines(path: Path, count: int) -> list[str]:
    if len(lines := read_lines(path)) != count:
        raise JaxcogError(f"{path} has {len(lines)} lines, but the outputs have {count} sentences.")
    return lines


def _by_sense(
    pools: "list[Pool]", by: str, data: Path, config: Config, lines: list[str], images: Path | None
) -> list[str]:
    if bool(images) != bool(config.images):
        raise JaxcogError("Give both --images for the input and --set images=FOLDER, or neither.")
    from jaxcog.combining.senses import Senses

    corpus = read_corpus(data, config)
    (direction,) = asked_directions(corpus, config)
    senses = Senses(corpus, direction)
    sentences = [tuple(line.split()) for line in moses.preprocess(lines, direction.source)]
    wanted = list(map(senses.most_frequent, sentences))
    if by == "tagger":
        features = list(read_features(images, len(lines))) if images else [None] * len(lines)
        backend.start()
        from jaxcog.combining.tagger import tag

        wanted = tag(
            corpus,
            senses,
            with_image_width(with_names_of(corpus, config), corpus),
            sentences,
            features,
        )
    return list(map(senses.choose, pools, wanted))
