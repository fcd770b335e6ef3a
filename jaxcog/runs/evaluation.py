"""Score a stored run, on its own held-out words or on other data."""

from pathlib import Path
from typing import Any

import numpy as np

from jaxcog.config import READING, Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.images import Images
from jaxcog.data.phones import PHONETIZED
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import TEST, Split
from jaxcog.errors import JaxcogError, unknown, warn
from jaxcog.runs.run import Run
from jaxcog.runs.scoring import Exam, exam_of, sit
from jaxcog.runs.tables import Score

SEEDS_AT_ONCE = 16


def evaluate(run: Run, data: str | Path | None, reading: dict[str, Any]) -> list[Score]:
    """`reading` has the settings that say how `data` is read. The run's are about another file."""
    if wrong := reading.keys() - set(READING):
        raise unknown("reading setting", min(wrong), READING)
    reading = {name: getattr(Config, name) for name in READING} | reading
    directions = scored_directions(run._corpus, run.config)
    given, corpus = (
        (None, run._corpus) if data is None else _exam_from(run, data, directions, reading)
    )
    scores = []
    for first in range(0, len(run.config.seeds), SEEDS_AT_ONCE):
        seeds = run.config.seeds[first : first + SEEDS_AT_ONCE]
        exams = [given or exam_of(run._split(seed), directions) for seed in seeds]
        predictor = run._predictor(seeds)
        images = Images(Path(run.config.images), corpus) if predictor.needs_image else None
        for results in sit(predictor, seeds, exams, run.config, images):
            scores += results.scores(run.config.setup)
    return scores


def _exam_from(
    run: Run, data: str | Path, directions: list[Direction], reading: dict[str, Any]
) -> tuple[Exam, Corpus]:
    """The data's test part if it has one, or else all of it."""
    is_spelling = PHONETIZED in run._manifest["data"]["notation"].values()
    config = run.config.replace(languages=(), phonetize=is_spelling, **reading)
    corpus = read_corpus(data, config).named_as_in(run._corpus.languages)
    shared = [direction for direction in directions if set(direction) <= set(corpus.languages)]
    parts = {direction: corpus.pairs(direction)[:, 2] for direction in shared}
    if not any((part == TEST).any() for part in parts.values()):
        parts = {direction: np.full_like(part, TEST) for direction, part in parts.items()}
    exam = exam_of(Split(corpus, parts), shared, ["test"])
    if not exam:
        raise JaxcogError(
            f"{data} has no pair in a direction of this run. Its languages are "
            f"{', '.join(corpus.languages)}; the run's are {', '.join(run._corpus.languages)}."
        )
    _warn_of_overlap(run, exam, data)
    return exam, corpus


def _warn_of_overlap(run: Run, exam: Exam, data: str | Path) -> None:
    split, forms = run._split(run.config.seeds[0]), run._corpus.forms
    seen = []
    for (direction, _), items in exam.items():
        if not direction.is_diagonal:
            trained = {
                (forms[s].phones, forms[t].phones)
                for s, t in split.pairs(direction, "train").tolist()
            }
            seen += [
                any((form.phones, gold) in trained for gold in golds) for form, golds, _ in items
            ]
    if any(seen):
        warn(
            f"{sum(seen)} of the {len(seen)} pairs in {data} were trained on, so these scores "
            "flatter the run."
        )
