"""This module opens a run folder: its settings, its tables, its splits and its systems."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from jaxcog.config import DECODING, Config
from jaxcog.data.corpus import PARTS, Corpus
from jaxcog.data.names import spelt_as_in
from jaxcog.data.predictions import Predictor
from jaxcog.data.selection import trained_corpus
from jaxcog.data.splits import Split
from jaxcog.exceptions import JaxcogError, some, unknown, warn
from jaxcog.metrics.rows import Epoch, Predicted, Score, SplitPair
from jaxcog.metrics.summary import mean_and_sd, seed_means
from jaxcog.models.settings import ARCHITECTURES
from jaxcog.notebook import html_table
from jaxcog.runs.folder import RunFolder, fold_in
from jaxcog.runs.tables import HeldOut, read_table, widest


class StoredRun:
    """`StoredRun` is all of `Run` but the questions to its models."""

    def __init__(
        self,
        path: str | os.PathLike,
        *,
        trust: bool = False,
        architecture: Any = None,
        **decoding: Any,
    ) -> None:
        self.path, self._is_trusted = Path(path), trust or architecture is not None
        for name in decoding:
            if name not in DECODING:
                raise unknown("decoding setting", name, DECODING)
        self.folder = RunFolder(self.path)
        self.manifest = self.folder.manifest()
        self.config: Config = self.folder.config().replace(**decoding)
        if architecture is not None:
            self.config = self.config.replace(architecture=architecture)
        self._predictors: dict[tuple, Predictor] = {}
        if not self.manifest["finished"]:
            done = [seed for seed in self.config.seeds if self.folder.seed(seed).exists()]
            advice = f"Finish it with: jaxcog train --out {self.path} --resume"
            if not done:
                raise JaxcogError(f"{self.path} has not finished training. {advice}")
            warn(f"{self.path} has finished only the seeds {some(done)}. {advice}")
            self.config = self.config.replace(seeds=done)

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    def _repr_html_(self) -> str:
        config, rows = self.config, [["mean off the diagonal", "BLEU", "accuracy", "edit distance"]]
        for part in PARTS[1:]:
            means = [
                seed_means(self.scores, part, m) for m in ("bleu", "accuracy", "edit_distance")
            ]
            rows.append([part, *(mean_and_sd([*m.values()], 2) if m else "n/a" for m in means)])
        model = config.setup + f" with {config.architecture}" * (config.setup != "smt")
        size = f"{len(config.seeds)} seeds" + f" × {config.folds} folds" * bool(config.folds)
        return html_table(f"{self.path}: {model}, on {some(self.corpus.languages)}; {size}", rows)

    @cached_property
    def scores(self) -> list[Score]:
        """This has a row for each seed, direction and held-out part. Folds are scored together."""
        return self._table("scores.tsv", Score)

    @cached_property
    def history(self) -> list[Epoch]:
        """This has a row for each epoch of each model, with its losses and its dev scores."""
        return self._table("history.tsv", Epoch)

    @cached_property
    def predictions(self) -> list[Predicted]:
        """This has a row for each of the n best predictions for each held-out word."""
        return self._table("predictions.tsv", Predicted)

    @cached_property
    def split(self) -> list[SplitPair]:
        """This has a row for each pair of words in each seed and fold, with the part it was in."""
        forms, rows = self.corpus.forms, []
        words = [" ".join(form.phones) for form in forms]
        for seed in self.config.seeds:
            for fold in self.config.each_fold:
                for direction, parts in self.split_of(seed, fold).parts.items():
                    rows += [
                        SplitPair(
                            seed, fold, *direction, PARTS[p], forms[s].set, words[s], words[t]
                        )
                        for (s, t, _), p in zip(self.corpus.pairs(direction).tolist(), parts)
                    ]
        return rows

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

    def fold_folder(self, seed: int, fold: int) -> Path:
        """Return where a fold's models and its split lie."""
        if seed not in self.config.seeds:
            raise unknown("seed", seed, self.config.seeds)
        if fold not in self.config.each_fold:
            raise unknown("fold", fold, self.config.each_fold)
        return fold_in(self.folder.seed(seed), self.config.folds, fold)

    def split_of(self, seed: int, fold: int = 0) -> Split:
        """Return which pairs a seed trained on, and which it held out."""
        rows = read_table(self.fold_folder(seed, fold) / "split.tsv", HeldOut)
        held_out = {(row.source_form, row.target_form): PARTS.index(row.split) for row in rows}
        parts = {
            direction: np.array(
                [held_out.get((s, t), 0) for s, t, _ in self.corpus.pairs(direction).tolist()],
                np.int8,
            )
            for direction in self.corpus.directions
        }
        return Split(self.corpus, parts)

    def predictor(self, seeds: tuple[int, ...], fold: int = 0) -> Predictor:
        """Load some seeds' systems, once."""
        if (seeds, fold) not in self._predictors:
            folders = [self.fold_folder(seed, fold) for seed in seeds]
            if self.config.setup == "smt":
                from jaxcog.runs.phrase_based import load_phrase_based

                self._predictors[seeds, fold] = load_phrase_based(self.config, folders)
            elif not self.may_run_code:
                raise JaxcogError(
                    f"{self.path} names code that is not jaxcog's: {self.config.architecture!r}. "
                    "To let it run, add --trust (in Python, trust=True)."
                )
            else:
                from jaxcog.runs.neural import load_neural
                from jaxcog.smt.fit import partner_for

                neural = self._predictors[seeds, fold] = load_neural(self.config, folders)
                neural.partner = partner_for((self.split_of(s, fold) for s in seeds), self.config)
        return self._predictors[seeds, fold]

    def _table(self, name: str, kind: Any) -> list:
        paths = [self.folder.seed(seed) / name for seed in self.config.seeds]
        kind = widest(kind, paths)
        return [row for path in paths for row in read_table(path, kind)]
