"""The `smt` setup: a system for each direction, trained and run on all cores."""

import gzip
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import joblib

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.predictions import Hypothesis, Query
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Splitter
from jaxcog.runs.folder import read_json, reading, write_json
from jaxcog.runs.jobs import Job, Trained
from jaxcog.runs.reranking import by_consensus, pooled
from jaxcog.smt import system


def _in_parallel(function: Callable, calls: Sequence[tuple], words: int) -> list:
    """Starting the workers takes about as long as a thousand words do."""
    run = joblib.Parallel(n_jobs=-1 if words > 1000 else 1)
    return run(joblib.delayed(function)(*arguments) for arguments in calls)


class PhrasePredictor:
    needs_image = False

    def __init__(
        self,
        config: Config,
        systems: Sequence[dict[Direction, bytes | Path]],
        inventories: Sequence[dict[str, list[str]]],
    ) -> None:
        self.config, self.systems, self.inventories = config, systems, inventories
        self.directions: Sequence[Collection[Direction]] = systems

    @classmethod
    def load(cls, config: Config, folders: Sequence[Path]) -> "PhrasePredictor":
        descriptions = [
            read_json(folder / "model.json", "directions", "inventories") for folder in folders
        ]
        systems: list[dict[Direction, bytes | Path]] = [
            {
                Direction(*d): folder / f"system-{index}.json.gz"
                for index, d in enumerate(own["directions"])
            }
            for folder, own in zip(folders, descriptions)
        ]
        return cls(config, systems, [own["inventories"] for own in descriptions])

    def save(self, index: int, folder: Path) -> None:
        for number, content in enumerate(self.systems[index].values()):
            (folder / f"system-{number}.json.gz").write_bytes(_bytes(content))
        description = {
            "directions": list(self.systems[index]),
            "inventories": self.inventories[index],
        }
        write_json(folder / "model.json", description)

    def inventory(self, language: str) -> set[str]:
        return set(self.inventories[0][language])

    def predict(
        self, queries: Sequence[Sequence[Query]], n_best: int
    ) -> list[list[list[Hypothesis]]]:
        asked = defaultdict(list)
        for seed, own in enumerate(queries):
            for index, query in enumerate(own):
                for source, phones in query.cognates.items():
                    asked[seed, Direction(source, query.target)].append((index, phones))
        calls = [
            (self.systems[seed][d], [word for _, word in own], max(n_best, self.config.beam))
            for (seed, d), own in asked.items()
        ]
        answers: list[list[list]] = [[[] for _ in own] for own in queries]
        for ((seed, _), words), found in zip(
            asked.items(), _in_parallel(_predict, calls, sum(map(len, queries)))
        ):
            for (index, _), hypotheses in zip(words, found):
                answers[seed][index].append(hypotheses)
        order = by_consensus if self.config.consensus else list
        return [[order(pooled(lists))[:n_best] for lists in own] for own in answers]


def system_in(path: Path) -> bytes:
    """Return a stored system, once its checksum is found right."""
    with reading(path):
        if not gzip.decompress(content := path.read_bytes()):
            raise ValueError("it is empty")
    return content


def _bytes(content: bytes | Path) -> bytes:
    return system_in(content) if isinstance(content, Path) else content


def _predict(content: bytes | Path, words: list, n_best: int) -> list[list[Hypothesis]]:
    return system.predict(_bytes(content), words, n_best)


class PhrasePlan:
    images = None

    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.corpus, self.config = corpus, config
        self.splitter = Splitter(corpus, config)

    def seeds_at_once(self) -> int:
        return 1  # each is stored as it ends, so there is nothing to checkpoint

    def train(self, jobs: Sequence[Job], *_: Any) -> Trained:
        (job,), start = jobs, time.perf_counter()
        split, words = self.splitter(job.seed), [form.phones for form in self.corpus.forms]
        data = {
            direction: (
                [(words[s], words[t]) for s, t in split.pairs(direction, "train").tolist()],
                [
                    (words[s], [words[t] for t in golds])
                    for s, golds in split.inputs(direction, "dev").items()
                ],
            )
            for direction in scored_directions(self.corpus, self.config)
            if len(split.pairs(direction, "train"))
        }
        examples = sum(len(pairs) for pairs, _ in data.values())
        largest_first = sorted(data, key=lambda direction: -len(data[direction][0]))
        systems = dict(
            zip(
                largest_first,
                _in_parallel(system.train, [data[d] for d in largest_first], examples),
            )
        )
        seen: dict[str, set[str]] = {language: set() for language in self.corpus.languages}
        for direction, (pairs, _dev) in data.items():
            for language, side in zip(direction, zip(*pairs)):
                seen[language].update(*side)
        predictor = PhrasePredictor(
            self.config,
            [{d: systems[d] for d in data}],
            [{n: sorted(own) for n, own in seen.items()}],
        )
        return Trained(predictor, [split], [[]], [[]], [examples], time.perf_counter() - start)
