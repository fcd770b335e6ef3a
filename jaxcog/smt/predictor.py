"""The `smt` setup has a system for each direction, and they predict on all cores."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence

import joblib

from jaxcog.config import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.extras import Extra
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.metrics.n_best import by_consensus, pooled
from jaxcog.smt import system


def in_parallel(function: Callable, calls: Sequence[tuple], words: int) -> list:
    """Call a function on all cores, unless starting them would take longer than the words do."""
    run = joblib.Parallel(n_jobs=-1 if words > 1000 else 1)
    return run(joblib.delayed(function)(*arguments) for arguments in calls)


class PhrasePredictor:
    """A system is given as a function that returns its bytes, so that it is read only if used."""

    def __init__(
        self,
        config: Config,
        systems: Sequence[dict[Direction, Callable[[], bytes]]],
        inventories: Sequence[dict[str, list[str]]],
    ) -> None:
        self.config, self.systems, self.inventories = config, systems, inventories
        self.directions: Sequence[Collection[Direction]] = systems
        self.extras: Mapping[str, type[Extra]] = {}

    def inventory(self, language: str) -> set[str]:
        return set(self.inventories[0][language])

    def predict(
        self, queries: Sequence[Sequence[Query]], n_best: int
    ) -> list[list[list[Hypothesis]]]:
        asked = defaultdict(list)
        for seed, seed_queries in enumerate(queries):
            for index, query in enumerate(seed_queries):
                for source, phones in query.cognates.items():
                    asked[seed, Direction(source, query.target)].append((index, phones))
        calls = [
            (self.systems[seed][d], [word for _, word in inputs], max(n_best, self.config.beam))
            for (seed, d), inputs in asked.items()
        ]
        answers: list[list[list]] = [[[] for _ in of_seed] for of_seed in queries]
        for ((seed, _), words), found in zip(
            asked.items(), in_parallel(_predict, calls, sum(map(len, queries)))
        ):
            for (index, _), hypotheses in zip(words, found):
                answers[seed][index].append(hypotheses)
        order = by_consensus if self.config.consensus else list
        return [[order(pooled(lists))[:n_best] for lists in of_seed] for of_seed in answers]


def _predict(content: Callable[[], bytes], words: list, n_best: int) -> list[list[Hypothesis]]:
    return system.predict(content(), words, n_best)
