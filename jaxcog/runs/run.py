"""A trained run, as users hold it."""

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxcog.config import ARCHITECTURES, DECODING, Config
from jaxcog.data import espeak, limits, moses
from jaxcog.data.cells import is_gap
from jaxcog.data.corpus import PARTS, Corpus, Direction, Phones
from jaxcog.data.images import read_features
from jaxcog.data.names import spelt_as_in
from jaxcog.data.phones import PHONETIZED, SENTENCES, clean, read_input
from jaxcog.data.predictions import Predictor, Query
from jaxcog.data.selection import trained_corpus
from jaxcog.data.splits import Split
from jaxcog.errors import JaxcogError, some, unknown, warn
from jaxcog.runs.folder import RunFolder
from jaxcog.runs.tables import HeldOut, Score, read_table


class Prediction(NamedTuple):
    input: str
    source: str
    target: str
    rank: int  # from 1
    prediction: str  # phones between spaces
    logprob: float


class Run:
    """A run folder. Get one from `jaxcog.train` or `jaxcog.load`."""

    def __init__(self, path: str | Path, *, trust: bool = False, **decoding: Any) -> None:
        self.path, self._is_trusted = Path(path), trust
        for name in decoding:
            if name not in DECODING:
                raise unknown("decoding setting", name, DECODING)
        self._folder = RunFolder(self.path)
        self._manifest = self._folder.manifest()
        self.config: Config = self._folder.config().replace(**decoding)
        self._predictors: dict[tuple[int, ...], Predictor] = {}
        if not self._manifest["finished"]:
            done = [seed for seed in self.config.seeds if self._folder.seed(seed).exists()]
            advice = f"Finish it with: jaxcog train --out {self.path} --resume"
            if not done:
                raise JaxcogError(f"{self.path} has not finished training. {advice}")
            warn(f"{self.path} has finished only the seeds {some(done)}. {advice}")
            self.config = self.config.replace(seeds=done)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def scores(self) -> list[Score]:
        """A row for each seed, direction and held-out part."""
        return [
            row
            for seed in self.config.seeds
            for row in read_table(self._folder.seed(seed) / "scores.tsv", Score)
        ]

    def predict(
        self,
        words: str | Sequence[str],
        source: str | Sequence[str],
        target: str | None = None,
        *,
        n_best: int = 1,
        seed: int | None = None,
        phonetize: bool = False,
        images: str | Path | None = None,
    ) -> list[Prediction]:
        """Cognates of `words` in `target`, or in every other language, by one seed (the first).

        With several `source` languages, a word is its forms in each of them, between commas.
        A blank word, or one that is too long, has no prediction.
        `images` is an .npy file with a row for each sentence, for a model that reads them.
        """
        words = [words] if isinstance(words, str) else list(words)
        found = self._predict(words, source, target, n_best, seed, phonetize, images)
        return [prediction for own in found for prediction in own]

    def _predict(
        self,
        words: list[str],
        source: str | Sequence[str],
        target: str | None,
        n_best: int,
        seed: int | None,
        phonetize: bool,
        images: str | Path | None,
    ) -> list[list[Prediction]]:
        if not 1 <= n_best <= 1000:
            raise JaxcogError(f"n_best must be from 1 to 1000, not {n_best}.")
        if seed is not None and seed not in self.config.seeds:
            raise unknown("seed", seed, self.config.seeds)
        predictor = self._predictor((self.config.seeds[0] if seed is None else seed,))
        sources = self._sources(source)
        target = target and self._spelt(target)
        targets = _targets(list(predictor.directions[0]), sources, target)
        read = [
            self._read(column, language, predictor.inventory(language), phonetize)
            for language, column in zip(sources, _columns(words, sources))
        ]
        features = read_features(Path(images), len(words)) if images else [None] * len(words)
        asked = [
            (index, Query({n: own for n, own in zip(sources, forms) if own}, to, features[index]))
            for index, forms in enumerate(zip(*read))
            if any(forms)
            for to in targets
        ]
        answers = predictor.predict([[query for _, query in asked]], n_best)[0]
        found: list[list[Prediction]] = [[] for _ in words]
        for (index, query), answer in zip(asked, answers):
            found[index] += [
                Prediction(words[index], ",".join(sources), query.target, rank, " ".join(phones), p)
                for rank, (phones, p) in enumerate(answer, 1)
            ]
        return found

    def evaluate(self, data: str | Path | None = None, **reading: Any) -> list[Score]:
        """Decode and score the run's own held-out words again, or the pairs in `data`.

        `reading` takes the settings that say how to read that file, such as `sheet="Test"`.
        """
        from jaxcog.runs.evaluation import evaluate

        return evaluate(self, data, reading)

    @cached_property
    def _corpus(self) -> Corpus:
        """What was trained on: without the ancestor."""
        return trained_corpus(self._folder.corpus(), self.config)

    @property
    def _may_run(self) -> bool:
        return self._is_trusted or self.config.architecture in ARCHITECTURES

    def _spelt(self, language: str) -> str:
        """Return a language's name in the run's own letter case."""
        return spelt_as_in(self._manifest["data"]["languages"], language)

    def _sources(self, source: str | Sequence[str]) -> list[str]:
        if isinstance(source, str):
            is_one = self._spelt(source) in self._manifest["data"]["languages"]
            source = [source] if is_one else [name.strip() for name in source.split(",")]
        source = list(map(self._spelt, source))
        if not source or len(set(source)) < len(source):
            raise JaxcogError(f"Name each source language once, not {list(source)}.")
        return list(source)

    def _split(self, seed: int) -> Split:
        rows = read_table(self._folder.seed(seed) / "split.tsv", HeldOut)
        held_out = {(row.source_form, row.target_form): PARTS.index(row.split) for row in rows}
        parts = {
            direction: np.array(
                [held_out.get((s, t), 0) for s, t, _ in self._corpus.pairs(direction).tolist()],
                np.int8,
            )
            for direction in self._corpus.directions
        }
        return Split(self._corpus, parts)

    def _predictor(self, seeds: tuple[int, ...]) -> Predictor:
        if seeds not in self._predictors:
            folders = [self._folder.seed(seed) for seed in seeds]
            if self.config.setup == "smt":
                from jaxcog.runs.phrase_based import PhrasePredictor

                self._predictors[seeds] = PhrasePredictor.load(self.config, folders)
            elif not self._may_run:
                raise JaxcogError(
                    f"{self.path} names code that is not jaxcog's: {self.config.architecture!r}. "
                    "To let it run, add --trust (in Python, trust=True)."
                )
            else:
                from jaxcog.runs.neural import NeuralPredictor

                self._predictors[seeds] = NeuralPredictor.load(self.config, folders)
        return self._predictors[seeds]

    def _read(
        self, words: Sequence[str], language: str, inventory: set[str], phonetize: bool
    ) -> list[Phones]:
        notation = self._manifest["data"]["notation"][language]
        texts = [clean(word) if len(word) <= limits.CHARACTERS else "" for word in words]
        if notation == SENTENCES:
            read = [tuple(line.split()) for line in moses.preprocess(texts, language)]
        elif phonetize or notation == PHONETIZED:
            read = espeak.phonetize(texts, language, self.config.voices)
        else:
            read = [read_input(text, notation, inventory) for text in texts]
        read = [phones if len(phones) <= limits.PHONES else () for phones in read]
        if lost := [
            repr(word[:30]) for word, phones in zip(words, read) if word.strip() and not phones
        ]:
            warn(f"No prediction for {some(lost)}: a word needs 1 to {limits.PHONES} phones.")
        unseen = dict.fromkeys(p for phones in read for p in phones if p not in inventory)
        if unseen and not self.config.pieces:
            warn(f"Phones that {language} did not have in training: {some(unseen, 30)}.")
        return read


def _columns(words: Sequence[str], sources: Sequence[str]) -> list[Sequence[str]]:
    """Each source language's forms."""
    if len(sources) == 1:
        return [words]
    rows = [re.split("\t" if "\t" in word else ",", word) for word in words]
    for word, row in zip(words, rows):
        if word.strip() and len(row) != len(sources):
            raise JaxcogError(
                f"{word[:60]!r} must hold a form for each of {', '.join(sources)}, between commas "
                "or tabs. Leave an unknown one empty."
            )
    cells = [[cell.strip() for cell in row] + [""] * len(sources) for row in rows]
    return [[row[i] * (not is_gap(row[i])) for row in cells] for i in range(len(sources))]


def _targets(directions: Sequence[Direction], sources: list[str], target: str | None) -> list[str]:
    if not directions:
        raise JaxcogError(
            "This seed diverged before it learnt anything. Choose another, or train again."
        )
    for source in sources:
        if source not in (known := dict.fromkeys(d.source for d in directions)):
            raise unknown("source language", source, known)
    targets = [
        name
        for name in dict.fromkeys(direction.target for direction in directions)
        if all((source, name) in directions for source in sources)
    ]
    if target is not None and target not in targets:
        raise unknown(f"target language for {', '.join(sources)}:", target, targets)
    return [target] if target is not None else [n for n in targets if n not in sources] or targets
