"""This module holds a trained run, as users hold it."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxcog.config import DECODING, Config
from jaxcog.data.corpus import PARTS, Corpus, Phones
from jaxcog.data.extras import Extras, extras_by_word
from jaxcog.data.inputs import forms_by_language, read_words, targets_of
from jaxcog.data.names import spelt_as_in
from jaxcog.data.phones import PHONETIZED
from jaxcog.data.predictions import Predictor, Query
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.data.settings import READING
from jaxcog.data.splits import Split
from jaxcog.data.tasks import TASKS
from jaxcog.exceptions import JaxcogError, some, unknown, warn
from jaxcog.metrics.rows import Score
from jaxcog.models.settings import ARCHITECTURES
from jaxcog.runs.folder import RunFolder
from jaxcog.runs.tables import HeldOut, read_table

SEEDS_AT_ONCE = 16  # in `evaluate`


class Prediction(NamedTuple):
    input: str
    source: str
    target: str
    rank: int  # from 1
    prediction: str  # phones between spaces
    logprob: float


class Run:
    """`Run` is a run folder. Get one from `jaxcog.train` or `jaxcog.load`."""

    def __init__(self, path: str | Path, *, trust: bool = False, **decoding: Any) -> None:
        self.path, self._is_trusted = Path(path), trust
        for name in decoding:
            if name not in DECODING:
                raise unknown("decoding setting", name, DECODING)
        self.folder = RunFolder(self.path)
        self.manifest = self.folder.manifest()
        self.config: Config = self.folder.config().replace(**decoding)
        self._predictors: dict[tuple[int, ...], Predictor] = {}
        if not self.manifest["finished"]:
            done = [seed for seed in self.config.seeds if self.folder.seed(seed).exists()]
            advice = f"Finish it with: jaxcog train --out {self.path} --resume"
            if not done:
                raise JaxcogError(f"{self.path} has not finished training. {advice}")
            warn(f"{self.path} has finished only the seeds {some(done)}. {advice}")
            self.config = self.config.replace(seeds=done)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    @cached_property
    def scores(self) -> list[Score]:
        """Return a row for each seed, direction and held-out part."""
        return [
            row
            for seed in self.config.seeds
            for row in read_table(self.folder.seed(seed) / "scores.tsv", Score)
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
        extras: Mapping[str, Any] | None = None,
    ) -> list[Prediction]:
        """Predict the cognates of `words` in `target`, or in every other language, by one seed.

        With several `source` languages, a word is its forms in each of them, between commas.
        A blank word, or one that is too long, has no prediction.
        `extras` gives each extra input of the model as an array or an .npy file, with a row for
        each word. `images=FILE` is short for `extras={"image": FILE}`.
        """
        found = self.predict_each(
            [words] if isinstance(words, str) else list(words),
            source,
            target,
            n_best=n_best,
            seed=seed,
            phonetize=phonetize,
            extras={"image": images, **(extras or {})} if images else extras,
        )
        return [prediction for predictions in found for prediction in predictions]

    def predict_each(
        self,
        words: Sequence[str],
        source: str | Sequence[str],
        target: str | None = None,
        *,
        n_best: int = 1,
        seed: int | None = None,
        phonetize: bool = False,
        extras: Mapping[str, Any] | None = None,
    ) -> list[list[Prediction]]:
        """Return what `predict` does, as a list for each word."""
        if not 1 <= n_best <= 1000:
            raise JaxcogError(f"n_best must be from 1 to 1000, not {n_best}.")
        if seed is not None and seed not in self.config.seeds:
            raise unknown("seed", seed, self.config.seeds)
        predictor = self.predictor((self.config.seeds[0] if seed is None else seed,))
        sources = self._sources(source)
        targets = targets_of(
            list(predictor.directions[0]), sources, target and self.language(target)
        )
        read = [
            self.read_words(forms, language, predictor.inventory(language), phonetize)
            for language, forms in zip(sources, forms_by_language(words, sources))
        ]
        arrays = extras_by_word(predictor.extras, extras or {}, len(words))
        if any(arrays) and not self.corpus.is_sentences:  # pictures are checked by their width
            Extras(predictor.extras, self.corpus, self.config).check_shapes(arrays[0])
        asked = [
            (index, Query({n: form for n, form in zip(sources, forms) if form}, to, arrays[index]))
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
        if wrong := reading.keys() - set(READING):
            raise unknown("reading setting", min(wrong), READING)
        from jaxcog.metrics.heldout import decode_held_out, held_out_words
        from jaxcog.metrics.other_data import read_like, words_to_score

        config, corpus, given = self.config, self.corpus, None
        directions = scored_directions(corpus, config)
        if data is not None:
            corpus = read_like(data, self.folder.corpus(), config, reading)
            given = words_to_score(corpus, data, self.split(config.seeds[0]), directions)
        scores = []
        for first in range(0, len(config.seeds), SEEDS_AT_ONCE):
            seeds = config.seeds[first : first + SEEDS_AT_ONCE]
            words = [given or held_out_words(self.split(seed), directions) for seed in seeds]
            predictor = self.predictor(seeds)
            extras = Extras(predictor.extras, corpus, config)
            for results in decode_held_out(predictor, seeds, words, config, extras):
                scores += results.scores(config.setup)
        return scores

    @cached_property
    def corpus(self) -> Corpus:
        """This is the data that was trained on, and so lacks the ancestor."""
        return trained_corpus(self.folder.corpus(), self.config)

    @property
    def may_run_code(self) -> bool:
        """Tell whether the architecture is one that ships, or one that the user trusts."""
        return self._is_trusted or self.config.architecture in ARCHITECTURES

    def language(self, language: str) -> str:
        """Return a language's name in the run's own letter case."""
        return spelt_as_in(self.manifest["data"]["languages"], language)

    def read_words(
        self, words: Sequence[str], language: str, inventory: set[str], phonetize: bool = False
    ) -> list[Phones]:
        """Return the phones of typed words, which are read as the run's data was."""
        notation = self.manifest["data"]["notation"][language]
        notation = PHONETIZED if phonetize and notation not in TASKS else notation
        return read_words(words, language, notation, inventory, self.config)

    def _sources(self, source: str | Sequence[str]) -> list[str]:
        if isinstance(source, str):
            is_one = self.language(source) in self.manifest["data"]["languages"]
            source = [source] if is_one else [name.strip() for name in source.split(",")]
        source = list(map(self.language, source))
        if not source or len(set(source)) < len(source):
            raise JaxcogError(f"Name each source language once, not {list(source)}.")
        return list(source)

    def split(self, seed: int) -> Split:
        """Return which pairs a seed trained on, and which it held out."""
        rows = read_table(self.folder.seed(seed) / "split.tsv", HeldOut)
        held_out = {(row.source_form, row.target_form): PARTS.index(row.split) for row in rows}
        parts = {
            direction: np.array(
                [held_out.get((s, t), 0) for s, t, _ in self.corpus.pairs(direction).tolist()],
                np.int8,
            )
            for direction in self.corpus.directions
        }
        return Split(self.corpus, parts)

    def predictor(self, seeds: tuple[int, ...]) -> Predictor:
        """Load some seeds' systems, once."""
        if seeds not in self._predictors:
            folders = [self.folder.seed(seed) for seed in seeds]
            if self.config.setup == "smt":
                from jaxcog.runs.phrase_based import load_phrase_based

                self._predictors[seeds] = load_phrase_based(self.config, folders)
            elif not self.may_run_code:
                raise JaxcogError(
                    f"{self.path} names code that is not jaxcog's: {self.config.architecture!r}. "
                    "To let it run, add --trust (in Python, trust=True)."
                )
            else:
                from jaxcog.runs.neural import load_neural

                self._predictors[seeds] = load_neural(self.config, folders)
        return self._predictors[seeds]
