"""A job that starts from a trained run takes that run's model, and reads its stored weights."""

from functools import cache
from itertools import product
from typing import TYPE_CHECKING

from jaxcog.config import Config, Preset, Settings, load_config, names_in
from jaxcog.data.corpus import Corpus
from jaxcog.exceptions import JaxcogError
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ModelSettings
from jaxcog.runs.folder import read_json
from jaxcog.runs.stored import StoredRun

if TYPE_CHECKING:
    from jaxcog.engine.train.transfer import Origin, StoredModel

INHERITED = (
    *names_in(ModelSettings, *ARCHITECTURE_SETTINGS),
    *("setup", "tied", "joint", "members", "pieces", "image_norm"),
)


def asked_config(preset: Preset, settings: Settings) -> Config:
    """Return a config with the model of its `init` run, where the user has left the defaults."""
    config = load_config(preset, **settings)
    if not config.init:
        return config
    given = settings.get("init")
    run = given if isinstance(given, StoredRun) else StoredRun(config.init)
    run.require_finished()
    if not (run.config.is_neural and config.is_neural):
        raise JaxcogError(
            "init takes the weights of one neural run to another, and smt and rules have none."
        )
    inherited = {
        name: getattr(run.config, name)
        for name in INHERITED
        if name not in settings
        and (getattr(config, name) == getattr(Config, name) or name in config.scaled)
    }
    if "both_ways" not in settings:  # not even a preset can turn trained weights around
        inherited["both_ways"] = run.config.both_ways
    has_one_split = len(run.config.seeds) == 1 or run.config.split_seed >= 0
    if config.split_seed >= 0 and not has_one_split:
        raise JaxcogError(
            f"The seeds of {run.path} have trained on different words, so those that start from "
            "them cannot share a split. Leave out split_seed, or give it to that run too."
        )
    if "architecture" in inherited and not run.may_run_code:
        raise JaxcogError(
            f"{run.path} names code that is not jaxcog's. To let it run, name it again: "
            f"--set architecture={run.config.architecture}."
        )
    options = run.config.given_options | config.given_options
    return config.replace(**inherited | {"init": run.path.resolve(), "options": options})


def origin_of(run: StoredRun, config: Config, corpus: Corpus) -> "Origin":
    """Return the weights to start from. A seed or a fold takes those of its number, if it can."""
    from jaxcog.engine.train.transfer import Origin
    from jaxcog.runs.neural import read_model

    is_known = set(corpus.languages) <= set(run.corpus.languages)
    if config.pieces != run.config.pieces or (config.pieces and not is_known):
        raise JaxcogError(
            f"Sentences keep the vocabularies of {run.path}, so they need its languages and pieces."
        )

    @cache
    def model(seed: int, fold: int) -> "StoredModel":
        seed, fold = run.start_for(seed, fold)
        stored = read_model(run.config, run.fold_folder(seed, fold))
        if not stored.directions:
            raise JaxcogError(f"Seed {seed} of {run.path} diverged, so no run can start from it.")
        return stored

    phones = {language: set(run.corpus.inventory(language)) for language in run.corpus.languages}
    for seed, fold in product(run.config.seeds, run.config.each_fold):
        described = read_json(run.fold_folder(seed, fold) / "model.json", "inventories")
        for language, inventory in described["inventories"].items():
            phones[language].update(inventory)
    return Origin(run.config, run.corpus, phones, model)
