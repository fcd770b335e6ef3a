"""Open a run folder: its settings, its tables, its splits and its models."""

import os
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, reduce
from operator import or_
from pathlib import Path
from typing import Any

import numpy as np

from jaxcog.config import DECODING, Config, differences
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.names import spelt_as_in
from jaxcog.data.overlap import trained_pairs
from jaxcog.data.predictions import Predictor
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.data.splits import PART_NAMES, Split
from jaxcog.data.word_pairs import NO_PAIRS, WordPairs
from jaxcog.engine.setups import routes_for
from jaxcog.exceptions import JaxcogError, some, unknown, warn
from jaxcog.models.settings import ARCHITECTURES
from jaxcog.results import Epoch, Predicted, Score, SplitPair
from jaxcog.runs import migrate
from jaxcog.runs.folder import RunFolder, fold_in, reading
from jaxcog.runs.phrase_based import load_phrase_based
from jaxcog.runs.tables import HeldOut, read_table, widest


class StoredRun:
    """This reads what a run folder stores. `Run` adds the questions to its models."""

    def __init__(
        self,
        path: str | os.PathLike,
        *,
        trust: bool = False,
        architecture: Any = None,
        **decoding: Any,
    ) -> None:
        self.path, self._is_trusted = Path(path), trust or architecture is not None
        self.folder = RunFolder(self.path)
        self.manifest, stored = self.folder.manifest(), self.folder.config()
        if wrong := decoding.keys() - set(DECODING):
            raise unknown("decoding setting", min(wrong), DECODING)
        self.config: Config = stored.replace(**decoding)
        for name in differences(stored, self.config):
            if condition := self.config.unmet_condition(name):
                raise JaxcogError(f"The setting {name} is read only {condition}. Leave it out.")
        if architecture is not None:
            self.config = self.config.replace(architecture=architecture)
        if not any(self.folder.seed(seed).exists() for seed in self.config.seeds):
            self.require_finished()
        for sentence in self.divergences():
            warn(f"{self.path}: {sentence}")

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"

    def __fspath__(self) -> str:
        return str(self.path)

    @property
    def diverged(self) -> dict[int, list[str]]:
        """Return the seeds whose training diverged, each with the models that did."""
        return {int(seed): models for seed, models in self.manifest.get("diverged", {}).items()}

    @property
    def stopped(self) -> dict[int, int]:
        """Return the seeds that a callback ended early, each with its last epoch."""
        return {int(seed): epoch for seed, epoch in self.manifest.get("stopped", {}).items()}

    @property
    def edits(self) -> dict[str, bool]:
        """Return the note that a run hands on if its weights, or its origin's, were edited."""
        return {"is_edited": True} if self.manifest.get("is_edited") else {}

    def of_weights(self) -> list[str]:
        """Return the cautions that hold for any words that the run is scored on."""
        edited = "Its weights were edited, and jaxcog cannot tell what words they have seen."
        return self.divergences() + [edited] * len(self.edits)

    def divergences(self) -> list[str]:
        return [
            f"Seed {seed} diverged ({some(models, 3)}). It is scored at its best earlier epoch, or "
            "not at all if it had learnt nothing. Try a lower learning_rate."
            for seed, models in self.diverged.items()
        ]

    def require_finished(self) -> None:
        """Raise unless every seed is trained, so that some are never taken for all."""
        if not self.manifest["finished"]:
            raise JaxcogError(
                f"{self.path} has not finished training. Finish it with: jaxcog train --out "
                f"{self.path} --resume"
            )

    @cached_property
    def scores(self) -> list[Score]:
        """Return a row for each seed, direction and held-out part. Folds are scored together."""
        return self._table("scores.tsv", Score)

    @cached_property
    def history(self) -> list[Epoch]:
        """Return a row for each epoch of each model, with its losses and its dev scores."""
        return self._table("history.tsv", Epoch)

    @cached_property
    def predictions(self) -> list[Predicted]:
        """Return a row for each of the n best predictions for each held-out word."""
        return self._table("predictions.tsv", Predicted)

    @cached_property
    def split(self) -> list[SplitPair]:
        """Return a row for each pair of words in each seed and fold, with the part it was in.

        A direction that the run neither trained nor scored has no rows.
        """
        forms, rows, used = self.corpus.forms, [], scored_directions(self.corpus, self.config)
        if self.config.is_neural:
            used = [route.direction for route in routes_for(self.config.setup, used)]
        words = [" ".join(form.phones) for form in forms]
        for seed in self.config.seeds:
            for fold in self.config.each_fold:
                split = self.split_of(seed, fold)
                for direction in filter({*used, *self.directions}.__contains__, split.parts):
                    parts = split.parts[direction]
                    rows += [
                        SplitPair(
                            seed, fold, *direction, PART_NAMES[p], forms[s].set, words[s], words[t]
                        )
                        for (s, t, _), p in zip(self.corpus.pairs(direction).tolist(), parts)
                    ]
        return rows

    @cached_property
    def corpus(self) -> Corpus:
        """Return the corpus that was trained on, which lacks the ancestor."""
        corpus = trained_corpus(self.folder.corpus(), self.config)
        return replace(corpus, is_one_way=corpus.is_task and len(self.config.directions) == 1)

    @cached_property
    def directions(self) -> list[Direction]:
        """Return the directions that the run is scored in."""
        saved = [Direction(*direction) for direction in self.manifest.get("scored", ())]
        return saved or scored_directions(self.corpus, self.config)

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
        if not self.folder.seed(seed).exists():
            self.require_finished()
        return fold_in(self.folder.seed(seed), self.config.folds, fold)

    def start_for(self, seed: int, fold: int) -> tuple[int, int]:
        """Return the seed and fold that a new run's seed and fold start from, under `init`."""
        seeds = self.config.seeds
        return seed if seed in seeds else seeds[seed % len(seeds)], fold % (self.config.folds or 1)

    def split_of(self, seed: int, fold: int | None = 0, with_lineage: bool = False) -> Split:
        """Return a seed's split. `with_lineage` adds what its `init` runs have trained on.

        With no `fold`, a pair is in train if any fold has trained on it.
        """
        if fold is None:
            splits = [self.split_of(seed, one, with_lineage) for one in self.config.each_fold]
            parts = {d: np.min([own.parts[d] for own in splits], 0) for d in self.corpus.directions}
            return Split(self.corpus, parts, reduce(or_, (own.inherited for own in splits)))
        rows = read_table(self.fold_folder(seed, fold) / "split.tsv", HeldOut)
        held_out = {(row.source_form, row.target_form): PART_NAMES.index(row.split) for row in rows}
        parts = {
            direction: np.array(
                [held_out.get((s, t), 0) for s, t, _ in self.corpus.pairs(direction).tolist()],
                np.int8,
            )
            for direction in self.corpus.directions
        }
        has_lineage = with_lineage and self.config.init
        return Split(self.corpus, parts, self._inherited(seed, fold) if has_lineage else NO_PAIRS)

    def load_predictor(self, seeds: tuple[int, ...], folds: Sequence[int]) -> Predictor:
        folders = [self.fold_folder(seed, fold) for seed in seeds for fold in folds]
        if not self.config.is_neural:
            return load_phrase_based(self.config, folders)
        if not self.may_run_code:
            raise JaxcogError(
                f"{self.path} names code that is not jaxcog's: {self.config.architecture!r}. "
                "To let it run, add --trust (in Python, trust=True)."
            )
        from jaxcog.runs.neural import load_neural

        return load_neural(self.config, folders)

    def _inherited(self, seed: int, fold: int) -> WordPairs:
        folder = self.fold_folder(seed, fold)
        if not (path := migrate.unrecorded_origin(folder, self.config.init)):
            with reading(path := folder / "inherited.json"):
                return WordPairs.from_json(path.read_text(encoding="utf-8"))
        if not RunFolder(path).exists():
            raise JaxcogError(
                f"{self.path} started from {path}, and does not record what that run trained on. "
                "Put that run back in its place, or train again."
            )
        origin = StoredRun(path)
        split = origin.split_of(*origin.start_for(seed, fold), with_lineage=True)
        return trained_pairs(split, origin.config)

    def _table(self, name: str, kind: Any) -> list:
        self.require_finished()
        paths = [self.folder.seed(seed) / name for seed in self.config.seeds]
        kind = widest(kind, paths)
        return [row for path in paths for row in read_table(path, kind)]
