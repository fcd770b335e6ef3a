"""A job that starts from a trained run takes that run's model, and reads its stored weights."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxcog.config import Config, load_config, names_in
from jaxcog.data.corpus import Corpus
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Splitter
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ModelSettings
from jaxcog.runs.stored import StoredRun

if TYPE_CHECKING:
    from jaxcog.engine.train.transfer import Origin, StoredModel

INHERITED = (
    *names_in(ModelSettings, *ARCHITECTURE_SETTINGS),
    *("setup", "tied", "joint", "members", "pieces"),
)


def with_inherited(
    preset: Config | str | Path | None, settings: Mapping[str, Any]
) -> dict[str, Any]:
    """Add the settings of the `init` run's model, where the user has left them at the default."""
    config = load_config(preset, **settings)
    if not config.init:
        return dict(settings)
    given = settings.get("init")
    run = given if isinstance(given, StoredRun) else StoredRun(config.init)
    if "smt" in (run.config.setup, config.setup):
        raise JaxcogError("init takes the weights of one neural run to another, and smt has none.")
    inherited = {
        name: getattr(run.config, name)
        for name in INHERITED
        if name not in settings
        and (getattr(config, name) == getattr(Config, name) or name in config.scaled)
    }
    if "architecture" in inherited and not run.may_run_code:
        raise JaxcogError(
            f"{run.path} names code that is not jaxcog's. To let it run, name it again: "
            f"--set architecture={run.config.architecture}."
        )
    options = run.config.given_options | config.given_options
    return inherited | dict(settings) | {"init": run.path.resolve(), "options": options}


def with_known_names(corpus: Corpus, config: Config) -> Corpus:
    """Spell each language as the `init` run does, so that none is taken for a new one."""
    if not config.init:
        return corpus
    return corpus.named_as_in(StoredRun(config.init).manifest["data"]["languages"])


def origin_of(config: Config, corpus: Corpus) -> "Origin | None":
    """Return the `init` run. A seed or a fold starts from that of its number, if there is one."""
    if not config.init:
        return None
    from jaxcog.engine.train.transfer import Origin
    from jaxcog.runs.neural import read_model

    run = StoredRun(config.init)
    is_known = set(corpus.languages) <= set(run.corpus.languages)
    if config.pieces != run.config.pieces or (config.pieces and not is_known):
        raise JaxcogError(
            f"Sentences keep the vocabularies of {run.path}, so they need its languages and pieces."
        )
    seeds = run.config.seeds

    def place(seed: int, fold: int) -> tuple[int, int]:
        return seed if seed in seeds else seeds[seed % len(seeds)], fold % (run.config.folds or 1)

    @cache
    def model(seed: int, fold: int) -> "StoredModel":
        stored = read_model(run.config, run.fold_folder(*place(seed, fold)))
        if not stored.directions:
            raise JaxcogError(f"Seed {place(seed, fold)[0]} of {run.path} learnt nothing.")
        return stored

    _warn_of_overlap(run, place(config.seeds[0], 0), corpus, config)
    return Origin(run.config, run.corpus, model)


def _warn_of_overlap(
    run: StoredRun, place: tuple[int, int], corpus: Corpus, config: Config
) -> None:
    old, new = run.split_of(*place), Splitter(corpus, config)(config.seeds[0])
    trained = {
        frozenset((old.corpus.forms[source][:2], old.corpus.forms[target][:2]))
        for direction in old.parts
        for source, target in old.pairs(direction, "train").tolist()
    }
    seen = [
        frozenset((corpus.forms[source][:2], corpus.forms[target][:2])) in trained
        for direction in scored_directions(corpus, config)
        if not direction.is_diagonal
        for source, target in new.pairs(direction, "test").tolist()
    ]
    if any(seen):
        warn(
            f"{run.path} was trained on {sum(seen)} of the first seed's {len(seen)} test pairs, so "
            "the scores between its languages will flatter the new run."
        )
