"""To reconstruct is to fill the ancestor's gaps: by a network, or from few proto-forms without."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

import numpy as np

from jaxcog.comparative.alignment.sets import cognates_by_set
from jaxcog.comparative.proto_forms.reconstruction import Reconstruction
from jaxcog.config import Config, names_in
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.extras import Extra
from jaxcog.data.names import key, spelt_as_in
from jaxcog.data.predictions import Candidates, Queries
from jaxcog.data.scaling import scaled
from jaxcog.data.settings import ReadingSettings
from jaxcog.data.splits import TEST, TRAIN, Split
from jaxcog.engine.hardware.settings import SpeedSettings
from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.system import System

FEW_FORMS = 40  # With fewer proto-forms, a network does worse than the comparative method alone.
FOLDS = 10
# A network sees about so many forms. A wide table needs many, since few of them are the ancestor's.
TRAINED_FORMS, FEWEST_EPOCHS, MOST_EPOCHS = 500_000, 20, 100


def known_sets(corpus: Corpus, ancestor: str) -> set[str]:
    """Return the sets that have a proto-form to learn from, and a reflex of it."""
    ancestor = spelt_as_in(corpus.languages, ancestor)
    daughters = [n for n in corpus.languages if n != ancestor and ancestor in corpus.sets]
    pairs = (row for n in daughters for row in corpus.pairs(Direction(ancestor, n)).tolist())
    return {corpus.forms[form].set for form, _, part in pairs if part <= TRAIN}


def check_new_name(corpus: Corpus, ancestor: str) -> None:
    """Refuse to propose a proto-language anew if its name is most likely a slip for a known one."""
    names = {key(name): name for name in corpus.languages}
    if spelt_as_in(corpus.languages, ancestor) not in corpus.languages:
        for near in get_close_matches(key(ancestor), names, 1, 0.8):
            if near == key(ancestor) or not key(ancestor).endswith(near):
                raise JaxcogError(
                    f"The data has no {ancestor}. Did you mean {names[near]}? To have a new "
                    "proto-language proposed, give it a name unlike the others'."
                )


def refuse_a_network_s(given: Iterable[str]) -> None:
    """Raise for a setting or an option that the comparative method would not read."""
    read = *names_in(ReadingSettings, SpeedSettings), "beam", "n_best", "consensus"
    if unread := [name for name in given if name not in read]:
        raise JaxcogError(
            f"With under {FEW_FORMS} proto-forms no network is trained, so {unread[0]} would have "
            "no effect. Leave it out, or add --config reconstruct to train one."
        )


def settings_for(corpus: Corpus, ancestor: str, config: Config, name: str) -> dict[str, Any]:
    """Return the settings that pair the ancestor with each daughter, and suit so many pairs."""
    ancestor, known = spelt_as_in(corpus.languages, ancestor), known_sets(corpus, ancestor)
    if not known:
        raise JaxcogError(
            f"{name} has no attested {ancestor} form with a reflex, so no network can be trained. "
            "Name no model, to go by the comparative method."
        )
    forms = tuple(form for form in corpus.forms if form.set in known)
    daughters = [n for n in corpus.languages if len(corpus.pairs(Direction(ancestor, n)))]
    pairs = [(ancestor, daughter) for daughter in daughters if daughter != ancestor]
    sized = scaled(config, replace(corpus, forms=forms, listed=None))
    found = {name: getattr(sized, name) for name in config.scaled}
    if config.joint and not config.epochs and config.updates == Config.updates and not config.init:
        found["epochs"] = int(np.clip(TRAINED_FORMS // len(forms), FEWEST_EPOCHS, MOST_EPOCHS))
    return found | {"directions": [f"{a}>{b}" for pair in pairs for a, b in (pair, pair[::-1])]}


class ComparativePredictor:
    """This proposes proto-forms without a network. It has a `Reconstruction` for each model."""

    def __init__(self, models: Sequence[Reconstruction], corpus: Corpus, ancestor: str) -> None:
        self.models, self.corpus, self.ancestor = models, corpus, ancestor
        learnt = [Direction(daughter, ancestor) for daughter in models[0].languages]
        self.directions: Sequence[Collection[Direction]] = [learnt] * len(models)
        self.extras: Mapping[str, type[Extra]] = {}

    def inventory(self, language: str) -> set[str]:
        return set(self.corpus.inventory(language))

    def search(self, queries: Queries, width: int) -> Candidates:
        return [
            [model.search(one, width) for one in model.columns([q.cognates for q in asked])]
            for model, asked in zip(self.models, queries)
        ]


def comparative_systems(
    corpus: Corpus, ancestor: str, config: Config, others: Corpus
) -> tuple[System, System]:
    """Return a system that has learnt from a corpus, and one with a model for each fold.

    `others` has the words that it will be asked about.
    """
    ancestor = spelt_as_in(corpus.languages, ancestor)
    sets = cognates_by_set(form for form in corpus.forms if form.part in ("", "train"))
    sets = {name: one for name, one in sets.items() if one.keys() - {ancestor}}
    if not sets:
        raise JaxcogError(f"The data has no daughter of {ancestor} to reconstruct from.")
    asked = [{form.language: form.phones} for form in others.forms]
    whole = Reconstruction(list(sets.values()), ancestor, asked, others.aligned)
    known = [(number, name) for number, name in enumerate(sets) if ancestor in sets[name]]
    folds = [dict(known[fold::FOLDS]) for fold in range(FOLDS)]

    alone = config.replace(reverse=0, smt_weight=0, smt_share=0)

    def system(held_out: list[dict[int, str]]) -> System:
        predictor = ComparativePredictor([whole.without(one) for one in held_out], corpus, ancestor)
        splits = [_testing(corpus, ancestor, set(one.values())) for one in held_out]
        return System(alone, predictor, splits.__getitem__)

    return system([{}]), system(folds)


def _testing(corpus: Corpus, ancestor: str, names: set[str]) -> Split:
    """Return the pairs that end in the ancestor. Those of some sets are tested."""
    parts = np.array([TEST if form.set in names else TRAIN for form in corpus.forms])
    directions = [d for d in corpus.directions if d.target == ancestor]
    pairs = {direction: corpus.pairs(direction) for direction in directions}
    own = {d: np.where(rows[:, 2] > TRAIN, -1, parts[rows[:, 0]]) for d, rows in pairs.items()}
    return Split(corpus, own)
