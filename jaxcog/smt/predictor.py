"""The `smt` and `rules` setups have a system for each direction. They predict on all cores."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Protocol

from jaxcog.config import Config
from jaxcog.data.corpus import Direction, Phones
from jaxcog.data.extras import Extra
from jaxcog.data.predictions import Candidates, Hypothesis, Queries, averaged


def in_parallel(function: Callable, calls: Sequence[tuple], words: int) -> list:
    """Call a function on all cores, unless starting them would take longer than the words do."""
    import joblib

    run = joblib.Parallel(n_jobs=-1 if words > 100 else 1, prefer="threads")
    return run(joblib.delayed(function)(*arguments) for arguments in calls)


class OfOneDirection(Protocol):
    """This is a phrase-based system, or a list of sound laws."""

    def predict(self, words: Sequence[Phones], n_best: int, /) -> list[list[Hypothesis]]: ...


class Stored:
    def __init__(self, read: Callable[[], bytes], load: Callable[[bytes], OfOneDirection]) -> None:
        self.read, self.load = read, load

    def __call__(self) -> OfOneDirection:
        return self.load(self.read())


class PhrasePredictor:
    """A system is given as a function, so that it is read or trained only if it is used."""

    def __init__(
        self,
        config: Config,
        systems: Sequence[Mapping[Direction, Callable[[], OfOneDirection]]],
        inventories: Sequence[dict[str, list[str]]],
    ) -> None:
        self.config, self.systems, self.inventories = config, systems, inventories
        self.directions: Sequence[Collection[Direction]] = systems
        self.extras: Mapping[str, type[Extra]] = {}

    def inventory(self, language: str) -> set[str]:
        return set(self.inventories[0][language])

    def search(self, queries: Queries, width: int) -> Candidates:
        asked = defaultdict(list)
        for seed, seed_queries in enumerate(queries):
            for index, query in enumerate(seed_queries):
                for source, phones in query.cognates.items():
                    asked[seed, Direction(source, query.target)].append((index, phones))
        calls = [
            (self.systems[seed][d], [word for _, word in inputs], max(width, self.config.beam))
            for (seed, d), inputs in asked.items()
        ]
        answers: list[list[list]] = [[[] for _ in of_seed] for of_seed in queries]
        lists = in_parallel(_predict, calls, sum(map(len, queries)))
        for ((seed, _), words), found in zip(asked.items(), lists):
            for (index, _), hypotheses in zip(words, found):
                answers[seed][index].append(hypotheses)
        return [list(map(_pooled, of_seed)) for of_seed in answers]


def _predict(
    system: Callable[[], OfOneDirection], words: list, n_best: int
) -> list[list[Hypothesis]]:
    return system().predict(words, n_best)


def _pooled(lists: Sequence[list[Hypothesis]]) -> list[Hypothesis]:
    return lists[0] if len(lists) == 1 else averaged(lists)
