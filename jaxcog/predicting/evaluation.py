"""Decode and score a stored run again, on its own held-out words or on other data."""

from collections.abc import Callable, Sequence

import numpy as np

from jaxcog.config import Config, Settings
from jaxcog.data.corpus import PHONETIZED, Corpus, Direction
from jaxcog.data.extras import Extras
from jaxcog.data.overlap import for_new_directions, has_trained_on
from jaxcog.data.selection import scored_directions
from jaxcog.data.settings import READING
from jaxcog.data.splits import TEST, TRAIN, Split
from jaxcog.exceptions import JaxcogError, some, warn
from jaxcog.loading import read_data
from jaxcog.predicting.heldout import (
    HeldOutWords,
    Results,
    copying,
    decode_held_out,
    held_out_words,
    pooled,
)
from jaxcog.predicting.loaded import LoadedRun
from jaxcog.reading.read import Data, described
from jaxcog.results import Evaluation

SEEDS_AT_ONCE = 16


def directions_of(run: LoadedRun, asked: str | Sequence[str]) -> list[Direction]:
    """Return the directions that are asked for, or else the run's own."""
    run.require_finished()
    if not asked:
        return run.directions
    directions = scored_directions(run.corpus, run.config.replace(directions=asked))
    learnt = set().union(*run.system(run.config.seeds[:SEEDS_AT_ONCE]).predictor.directions)
    if lacking := [direction for direction in directions if direction not in learnt]:
        raise JaxcogError(
            f"No model of {run.path} has learnt both ends of {some(lacking)}. That takes a "
            "multilingual setup, and other directions from the source and into the target."
        )
    return directions


def evaluate(
    run: LoadedRun,
    data: Data,
    reading: Settings,
    directions: Sequence[Direction],
    keep: Callable[[Sequence[Results]], None] = lambda _: None,
) -> Evaluation:
    """Score every fold on its own words, or else the folds together on `data`.

    `keep` gets each seed's results, fold by fold.
    """
    config, corpus, given = run.config, run.corpus, {}
    own = scored_directions(corpus, config)
    if data is not None:
        corpus, left_out = _read_like(run, data, reading), []
        for seed in config.seeds:
            split = run.split_of(seed, None, with_lineage=True)
            given[seed], count, total = _unseen_words(corpus, data, split, config, directions)
            left_out += [f"{count} for seed {seed}"] if count else []
        if left_out:
            warn(
                f"Of the {total} pairs in {described(data)}, those that the run has trained on are "
                f"left out: {some(left_out)}."
            )
    scores = Evaluation(directions)
    for first in range(0, len(config.seeds), SEEDS_AT_ONCE):
        seeds, folds = config.seeds[first : first + SEEDS_AT_ONCE], []
        for fold in [None] if given else config.each_fold:
            words = [
                given.get(s)
                or held_out_words(split_for(run, s, fold, directions), directions, others=own)
                for s in seeds
            ]
            system = run.system(seeds, fold)
            extras = Extras(system.predictor.extras, corpus, config)
            folds.append(decode_held_out(system, seeds, words, extras))
        for of_seed in zip(*folds):
            keep(of_seed)
            results = pooled(of_seed)
            scores += results.scores(config.setup)
            scores.copying += copying(results.seed, [results.held_out])
    new = set(directions) - set(own)
    if not given and (empty := new - {row[2:4] for row in scores if row.split == "test"}):
        raise JaxcogError(
            f"{some(sorted(empty))} has no test word that {run.path} has not seen in another "
            "direction. Train with --split sets, on enough sets that have both languages."
        )
    return scores


def split_for(
    run: LoadedRun, seed: int, fold: int | None, directions: Sequence[Direction]
) -> Split:
    if set(directions) <= set(scored_directions(run.corpus, run.config)):
        return run.split_of(seed, fold)
    return for_new_directions(run.split_of(seed, fold, with_lineage=True), run.config, directions)


def _read_like(run: LoadedRun, data: Data, reading: Settings) -> Corpus:
    """Read data as a run's own was read, but with `reading` for the settings about one file."""
    reading = {name: getattr(Config, name) for name in READING} | dict(reading)
    is_spelling = PHONETIZED in run.corpus.notation.values() and not isinstance(data, Corpus)
    config = run.config.replace(languages=(), phonetize=is_spelling, **reading)
    return read_data(data, config).corpus.named_as_in(run.corpus.languages)


def _unseen_words(
    corpus: Corpus, data: Data, trained: Split, config: Config, directions: Sequence[Direction]
) -> tuple[HeldOutWords, int, int]:
    """Return the words of a corpus's test part, or else of all of it, that are new to a model.

    The two counts are of the pairs between two languages that were left out, and of all of them.
    """
    shared = [direction for direction in directions if set(direction) <= set(corpus.languages)]
    is_test = {direction: corpus.pairs(direction)[:, 2] == TEST for direction in shared}
    if not any(pairs.any() for pairs in is_test.values()):
        is_test = {direction: np.ones_like(pairs) for direction, pairs in is_test.items()}
    if not any(pairs.any() for pairs in is_test.values()):
        raise JaxcogError(
            f"{described(data)} has no pair in a direction of this run. Its languages are "
            f"{', '.join(corpus.languages)}; the run's are {', '.join(trained.corpus.languages)}."
        )
    is_trained, parts = has_trained_on(trained, config, corpus), {}
    for direction in shared:
        # A word is left out whole, since the answer that it was trained on would count as wrong.
        sources = corpus.pairs(direction)[:, 0]
        is_new = ~np.isin(sources, sources[is_trained[direction] & is_test[direction]])
        parts[direction] = np.where(is_test[direction] & is_new, TEST, TRAIN)
    counted = [d for d in shared if not d.is_diagonal and is_test[d].any()] or shared
    total = sum(int(is_test[direction].sum()) for direction in counted)
    if not (kept := sum(int((parts[direction] == TEST).sum()) for direction in counted)):
        raise JaxcogError(
            f"The run has trained on all {total:,} pairs of {described(data)}, so none is left to "
            "score. Give pairs that it has not seen, or leave out DATA for its own held-out words."
        )
    return held_out_words(Split(corpus, parts), shared, ["test"]), total - kept, total
