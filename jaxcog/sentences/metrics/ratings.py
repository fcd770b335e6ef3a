"""Direct assessment turns people's ratings into z-scores, and clusters the systems that tie."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean, pstdev
from typing import NamedTuple

from scipy import stats

from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.sheet import read_sheet

COLUMNS = {
    "rater": ("rater", "raterid", "annotator", "worker", "workerid", "user", "userid"),
    "system": ("system", "systemid", "sysid"),
    "segment": ("segment", "segmentid", "sentence", "sentenceid", "sid", "item"),
    "score": ("score", "rating"),
}


class Rating(NamedTuple):
    rater: str
    system: str
    segment: str
    score: float


class Standing(NamedTuple):
    cluster: int
    system: str
    z: float
    mean: float
    segments: int


def read_ratings(path: Path) -> list[Rating]:
    sheet, ratings = read_sheet(path), []
    columns = [index for names in COLUMNS.values() if (index := sheet.find(*names)) is not None]
    if len(columns) < len(COLUMNS) or not sheet.rows:
        raise JaxcogError(f"{path} needs rows with the columns {', '.join(COLUMNS)}.")
    for line, cells in sheet.rows:
        rater, system, segment, text = (cells[index] for index in columns)
        number = text.replace(",", ".")
        is_score = number.replace(".", "", 1).isdecimal() and float(number) <= 100
        if not (is_score and rater and system and segment):
            raise JaxcogError(
                f"{path}, line {line}: expected a rater, a system, a segment and a score from 0 "
                "to 100."
            )
        ratings.append(Rating(rater, system, segment, float(number)))
    return ratings


def standings(ratings: list[Rating]) -> list[Standing]:
    """Rank systems. A cluster ends where each system so far beats each of the rest at p ≤ 0.05."""
    by_rater = defaultdict(list)
    for rating in ratings:
        by_rater[rating.rater].append(rating.score)
    scales = {rater: (fmean(given), pstdev(given) or 1) for rater, given in by_rater.items()}
    found: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for rater, system, segment, score in ratings:
        found[system][segment].append(((score - scales[rater][0]) / scales[rater][1], score))
    z, raw = (
        {s: {k: fmean(x[i] for x in given) for k, given in found[s].items()} for s in found}
        for i in (0, 1)
    )
    order = sorted(found, key=lambda system: -fmean(z[system].values()))

    def beats(a: str, b: str) -> bool:
        gaps = [z[a][segment] - z[b][segment] for segment in z[a] if segment in z[b]]
        return any(gaps) and fmean(gaps) > 0 and stats.wilcoxon(gaps).pvalue <= 0.05

    table, cluster = [], 0
    for place, name in enumerate(order):
        cluster += all(beats(a, b) for a in order[:place] for b in order[place:])
        means = fmean(z[name].values()), fmean(raw[name].values())
        table.append(Standing(cluster, name, *means, len(z[name])))
    return table
