"""Score and combine any systems' outputs.

An output or a reference is a file, a list of its lines, or for SIGTYP a table in memory.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypedDict, cast

from jaxcog.api.arguments import Place, path_or_none
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.memory import Table, as_path
from jaxcog.reading.read import Data


class SystemScore(TypedDict, total=False):
    """`SystemScore` is a row of `score`, with the keys of the metrics that were asked for.

    With a baseline, each metric also has its p-value, as `METRIC_p`.
    """

    file: str
    bleu: float
    ter: float
    chrf: float
    meteor_exact_stem: float
    meteor: float
    lta: float
    rank: int
    is_winner: bool
    ed: float  # this and the next two are SIGTYP's
    ned: float
    bcubed_f: float
    cluster: int  # this and the rest are by people's ratings
    system: str
    z: float
    mean: float
    segments: int


def score(
    *outputs: Table,
    reference: Table | None = None,
    metrics: str | Sequence[str] = "bleu,ter,chrf",
    lta: Place | None = None,
    baseline: Table | None = None,
    preprocess: str | None = None,
    language: str | None = None,
    meteor_jar: Place | None = None,
    ratings: Table | None = None,
    sheet: str = "",
) -> list[SystemScore]:
    """Score and rank systems' outputs against a reference, or else by people's `ratings`.

    Args:
        reference: The right answers, or a list of files that each have one for every line.
        metrics: Some of bleu, ter, chrf, meteor and lta. For cognate tables, sigtyp.
        lta: The file of ambiguous words' accepted translations.
        baseline: An output to test each system against.
        preprocess: A language, whose Moses steps are applied to both sides.
        language: The language for Meteor. By default, the reference's suffix.
        meteor_jar: Meteor 1.5, for the official score.
        sheet: For sigtyp, the sheet to read in each workbook.

    >>> lines = ["n ɔ t t e", "l u n a"]
    >>> round(jaxcog.score(lines, reference=lines, metrics="bleu")[0]["bleu"])
    100
    """
    if ratings is not None and not outputs and reference is None:
        from jaxcog.sentences.metrics.ratings import read_ratings, standings

        found = standings(read_ratings(as_path(ratings, "ratings")))
        return [cast(SystemScore, row._asdict()) for row in found]
    if ratings is not None or not outputs or reference is None:
        raise JaxcogError("Give output files and --reference FILE, or --ratings FILE alone.")
    paths, (golds, *more) = _paths(outputs, "output"), _paths([reference], "reference")
    base = None if baseline is None else as_path(baseline, "baseline")
    names = metrics.split(",") if isinstance(metrics, str) else metrics
    names = list(dict.fromkeys(name.strip().lower() for name in names))
    if "sigtyp" in names:
        from jaxcog.filling.scoring import score_file

        if more:
            raise JaxcogError("sigtyp scores against one table of answers. Give one --reference.")
        if len(names) > 1 or lta or base or preprocess or meteor_jar:
            raise JaxcogError("sigtyp scores cognate tables, and the other options sentences.")
        return [cast(SystemScore, {"file": str(p), **score_file(p, golds, sheet)}) for p in paths]
    from jaxcog.sentences.metrics.ranking import Scorer

    names += [n for n, file in (("lta", lta), ("meteor", meteor_jar)) if file and n not in names]
    language = language or preprocess or golds.name.removesuffix(".gz").rpartition(".")[2]
    files = path_or_none(lta), path_or_none(meteor_jar)
    scorer = Scorer([golds, *more], language.lower(), bool(preprocess), *files)
    return cast(list[SystemScore], scorer.rank(paths, names, base))


def combine(
    *outputs: Table,
    by: str = "mbr",
    dev: Sequence[Table] = (),
    dev_reference: Table | None = None,
    train: Data = None,
    direction: str | None = None,
    sources: Table | None = None,
    features: Place | None = None,
    **settings: Any,
) -> list[str]:
    """Choose one translation of each sentence from systems' outputs or n-best lists.

    Args:
        by: One of mbr, vote, classifier, sense and tagger.
        dev: For the classifier, each system's output on the sentences of `dev_reference`.
        train: For sense and tagger, the sentences to learn from in a `direction`.
        sources: For sense and tagger, the sentences that were translated.
        features: For the tagger, an .npy file of their images.
        settings: Changes to the tagger's preset.

    >>> jaxcog.combine(["a red car"], ["a red bus"], ["a red car"], by="vote")
    ['a red car']
    """
    if settings and by != "tagger":
        raise JaxcogError(f"--by {by} reads no settings. Leave out {min(settings)}.")
    from jaxcog.sentences.combining import systems

    paths, known = _paths(outputs, "output"), _paths(dev, "dev output")
    golds = None if dev_reference is None else as_path(dev_reference, "dev reference")
    lines, images = None if sources is None else as_path(sources, "sources"), path_or_none(features)
    return systems.combine(paths, by, known, golds, train, direction, lines, images, settings)


def retrieve(features: Place, *, train: Data, images: Place, language: str) -> list[str]:
    """Return the caption of the training image that is nearest to each image.

    Args:
        features: An .npy file of the images' features.
        train: The sentences, whose own features are in the folder `images`.
        language: That of the captions.
    """
    from jaxcog.sentences.combining import retrieval

    return retrieval.retrieve(Path(features), train, Path(images), language)


def _paths(given: Sequence[Any], name: str) -> list[Path]:
    """Return each output. A list of files is several, and any other list is the lines of one."""
    each = [one for item in given for one in (item if _are_files(item) else [item])]
    return [as_path(one, f"{name} {number}") for number, one in enumerate(each, 1)]


def _are_files(items: Any) -> bool:
    is_list = isinstance(items, list | tuple) and len(items) > 0
    return is_list and all(
        isinstance(item, os.PathLike) or (isinstance(item, str) and os.path.isfile(item))  # noqa: PTH113
        for item in items
    )
