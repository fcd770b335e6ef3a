"""Score any systems' output files: cognate tables, sentences, or people's ratings of them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxcog.exceptions import JaxcogError


def score(
    paths: Sequence[Path],
    reference: Path | None,
    metrics: Sequence[str],
    *,
    lta: Path | None = None,
    baseline: Path | None = None,
    preprocess: str | None = None,
    language: str | None = None,
    meteor_jar: Path | None = None,
    ratings: Path | None = None,
) -> list[dict[str, Any]]:
    """Return a row of scores for each file, or for each system in `ratings`."""
    if ratings and not (paths or reference):
        from jaxcog.sentences.metrics.ratings import read_ratings, standings

        return [row._asdict() for row in standings(read_ratings(ratings))]
    if ratings or not paths or not reference:
        raise JaxcogError("Give output files and --reference FILE, or --ratings FILE alone.")
    if "sigtyp" in metrics:
        from jaxcog.metrics.sigtyp import score_file

        if len(metrics) > 1 or lta or baseline or preprocess or meteor_jar:
            raise JaxcogError("sigtyp scores cognate tables, and the other options sentences.")
        return [{"file": str(path), **score_file(path, reference)} for path in paths]
    from jaxcog.sentences.metrics.ranking import Scorer

    implied = [name for name, file in (("lta", lta), ("meteor", meteor_jar)) if file]
    language = language or preprocess or reference.name.removesuffix(".gz").rpartition(".")[2]
    scorer = Scorer(reference, language.lower(), bool(preprocess), lta, meteor_jar)
    return scorer.rank(paths, list(dict.fromkeys([*metrics, *implied])), baseline)
