"""Take a run's encoders, and fit new decoders on top of them."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.config import Config, names_in
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.lexicon import Lexicon, vocabulary_size
from jaxcog.data.splits import Split
from jaxcog.data.vocabulary import Vocabulary
from jaxcog.engine.bank import embed
from jaxcog.engine.decode.predictor import NeuralPredictor, SeedModel
from jaxcog.engine.fit import fit
from jaxcog.engine.plan import Plan
from jaxcog.engine.setups import routes_for
from jaxcog.engine.train.initial import initial_weights
from jaxcog.engine.train.replica import Replica
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Model
from jaxcog.models.settings import ARCHITECTURE_SETTINGS, ModelSettings
from jaxcog.predicting.heldout import Results, decode_held_out, held_out_words
from jaxcog.predicting.run import Run
from jaxcog.predicting.system import System

FROZEN = ("source_embedding", "encoder")


class Encoder(NamedTuple):
    vocabulary: Vocabulary
    embedding: Float[np.ndarray, "_parameter"]
    weights: Float[np.ndarray, "_parameter"]


def predictor_of(run: Run) -> NeuralPredictor:
    predictor = run.system(run.config.seeds).predictor
    assert isinstance(predictor, NeuralPredictor)
    return predictor


def encoders_of(run: Run) -> dict[int, dict[str, Encoder]]:
    """Return each language's encoder in the first member of each seed that learnt.

    A bilingual setup has several. That of the largest direction stands for the language, and in
    `bi-nmt+m` the monolingual one that trained beside it.
    """
    found = {}
    for seed, model in zip(run.config.seeds, predictor_of(run).models):
        largest_last = sorted(
            model.directions, key=lambda d: (not d.is_diagonal, len(run.corpus.pairs(d)))
        )
        slots = {
            route.direction.source: route.slots
            for route in routes_for(run.config.setup, largest_last)
            if route.slots[1] in model.slots["encoder"]
        }
        if slots:
            found[seed] = {
                language: Encoder(
                    model.lexicon.vocabularies[language],
                    _table(run.config, model, slots[language][0], language),
                    model.weights["encoder"][0, model.slots["encoder"][slots[language][1]]],
                )
                for language in run.corpus.languages
                if language in slots
            }
    if not found:
        raise JaxcogError(f"Every seed of {run.path} diverged, so there is nothing to probe.")
    return found


def _table(config: Config, model: SeedModel, slot: str, language: str) -> np.ndarray:
    """Return a language's embeddings as its encoder reads them."""
    table = model.weights["embedding"][0, model.slots["embedding"][slot]]
    rows = table.reshape(-1, config.embedding)
    return np.ravel(embed(config, rows, np.arange(len(rows)), model.lexicon.start(language)))


def probe_config(run: Run, sources: Sequence[str], target: str, **settings: object) -> Config:
    """Return the run's architecture with the default training, and a model for each language."""
    shape = *names_in(ModelSettings, *ARCHITECTURE_SETTINGS), "batching"
    directions = [str(Direction(source, target)) for source in sources]
    kept = {key: getattr(run.config, key) for key in shape}
    return Config(**kept).replace(
        setup="bi-nmt", directions=directions, buckets=2, ancestor="", **settings
    )


def train_on(
    encoders: Mapping[int, Mapping[str, Encoder]] | None,
    architecture: type[Model],
    config: Config,
    corpus: Corpus,
    splits: Mapping[int, Split],
    frozen: tuple[str, ...] = FROZEN,
) -> list[Results]:
    """Train all seeds and languages as one program, and answer each seed's test words.

    Without `encoders` they start untrained.
    """
    given = [
        encoder for by_language in (encoders or {}).values() for encoder in by_language.values()
    ]
    sizes = [len(encoder.embedding) // config.embedding for encoder in given]
    size = max([vocabulary_size(corpus, False), *sizes])
    plan = Plan(corpus, config, architecture, size)
    replicas, weights = [], []
    for seed, split in splits.items():
        trained, lexicon = (encoders or {}).get(seed, {}), Lexicon.fit(split, False, size)
        vocabularies = {
            n: trained[n].vocabulary if n in trained else v for n, v in lexicon.vocabularies.items()
        }
        inventories = {
            n: [] if n in trained else phones for n, phones in lexicon.inventories.items()
        }
        replicas.append(Replica(config, seed, 0, split, Lexicon(vocabularies, inventories, size)))
        weights.append(
            initial_weights(plan.network, plan.wiring, config, replicas[-1].lexicon, (seed, 0))
        )
        for route in plan.wiring.routes:
            if encoder := trained.get(route.direction.source):
                embedding, slot, *_ = plan.wiring.indices(route.slots)
                weights[-1]["embedding"][embedding, : len(encoder.embedding)] = encoder.embedding
                weights[-1]["encoder"][slot] = encoder.weights
    fitted = fit(plan, replicas, weights=weights, frozen=frozen)
    directions = [route.direction for route in plan.wiring.routes]
    words = [held_out_words(split, directions, ["test"]) for split in splits.values()]
    system = System(config, fitted.predictor, fitted.splits.__getitem__)
    return decode_held_out(system, list(splits), words)
