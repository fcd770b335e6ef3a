"""The model that fills gaps is one seed, taken from a run or fitted in memory."""

from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.config import Config, load_config
from jaxcog.data.extras import refuse_extras
from jaxcog.data.predictions import Predictor
from jaxcog.data.read import Data, described, read_corpus
from jaxcog.data.selection import completed, trained_corpus
from jaxcog.data.splits import Split, Splitter
from jaxcog.jobs.request import resolve
from jaxcog.jobs.starting import origin_of, with_inherited, with_known_names
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.runs.run import Run


class Guesser(NamedTuple):
    config: Config
    predictor: Predictor
    split: Split  # its dev words calibrate the confidence

    @classmethod
    def of(cls, run: Run) -> "Guesser":
        seed = run.config.seeds[0]
        refuse_extras(run.predictor((seed,)).extras, "fill")
        return cls(run.config, run.predictor((seed,)), run.split_of(seed))

    @classmethod
    def learn(
        cls,
        data: Data,
        preset: Config | str | Path,
        settings: dict[str, Any],
        keep: Path | None,
        is_shown: bool,
    ) -> "Guesser":
        """Learn from data. With `keep`, that is a run in that folder, which can be resumed."""
        settings = with_inherited(preset, settings)
        config = load_config(preset, **settings)
        if config.setup != "smt":
            from jaxcog.models.base import extras_of
            from jaxcog.models.registry import architecture

            refuse_extras(extras_of(architecture(config.architecture)), "fill")
        if keep:
            from jaxcog.jobs.training import train_runs

            train_runs([resolve(data, keep, preset, True, settings)], keep, is_shown)
            return cls.of(Run(keep, architecture=config.architecture))
        corpus = with_known_names(read_corpus(data, config), config)
        config = completed(corpus, config)
        warn_of_unread([config], preset)
        corpus, config = (
            trained_corpus(corpus, config),
            config.replace(seeds=config.seeds[:1], folds=0),
        )
        from jaxcog.engine.fit import fit
        from jaxcog.jobs.progress import progress, where
        from jaxcog.smt.fit import fit_phrase_based, partner_for

        with progress(f"Training on {described(data)}, {where(config, 1)}", is_shown) as bar:
            if config.setup == "smt":
                split = Splitter(corpus, config)(config.seeds[0])
                return cls(config, fit_phrase_based([split], config).predictor, split)
            fitted = fit(corpus, config, callbacks=[bar], origin=origin_of(config, corpus))
        fitted.predictor.partner = partner_for(fitted.splits, config)
        return cls(config, fitted.predictor, fitted.splits[0])
