"""Decode and score a stored run again, on its own held-out words or on other data."""

from typing import Any

from jaxcog.data.extras import Extras
from jaxcog.data.read import Data
from jaxcog.data.selection import scored_directions
from jaxcog.metrics.heldout import decode_held_out, held_out_words, pooled
from jaxcog.metrics.other_data import read_like, words_to_score
from jaxcog.metrics.rows import Score
from jaxcog.runs.stored import StoredRun

SEEDS_AT_ONCE = 16


def evaluate(run: StoredRun, data: Data, reading: dict[str, Any]) -> list[Score]:
    """Score every fold on its own words, or else the first fold on `data`."""
    config, corpus, given = run.config, run.corpus, None
    directions = scored_directions(corpus, config)
    if data is not None:
        corpus = read_like(data, run.folder.corpus(), config, reading)
        given = words_to_score(corpus, data, run.split_of(config.seeds[0]), directions)
    scores = []
    for first in range(0, len(config.seeds), SEEDS_AT_ONCE):
        seeds, folds = config.seeds[first : first + SEEDS_AT_ONCE], []
        for fold in [0] if given else config.each_fold:
            words = [given or held_out_words(run.split_of(s, fold), directions) for s in seeds]
            predictor = run.predictor(seeds, fold)
            extras = Extras(predictor.extras, corpus, config)
            folds.append(decode_held_out(predictor, seeds, words, config, extras))
        scores += [row for results in zip(*folds) for row in pooled(results).scores(config.setup)]
    return scores
