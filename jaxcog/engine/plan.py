"""A plan turns data and settings into replicas, and trained replicas into predictors."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import jax
import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.extras import Extras
from jaxcog.data.lexicon import Lexicon, vocabulary_size
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Split, Splitter
from jaxcog.data.tasks import TASKS
from jaxcog.engine.bank import Network
from jaxcog.engine.decode.predictor import NeuralPredictor, SeedModel
from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.platform import is_looped, platform
from jaxcog.engine.options import varied_options
from jaxcog.engine.setups import JOINT_VOCABULARY, Wiring, routes_for, slot_names
from jaxcog.engine.train import divergence
from jaxcog.engine.train.dry import loss_terms
from jaxcog.engine.train.frozen import frozen_slots
from jaxcog.engine.train.optimiser import Optimiser
from jaxcog.engine.train.replica import Replica
from jaxcog.engine.train.trainer import Outcome, Trainer
from jaxcog.engine.train.transfer import Origin, Transfer
from jaxcog.exceptions import JaxcogError, some
from jaxcog.models.base import Model, counts_languages, sees_tokens
from jaxcog.models.registry import architecture
from jaxcog.results import Epoch, Fitted

CPU_BYTES = 2**30  # for the replicas of one program: more at once are no faster


class Plan:
    """`Plan` is what all the replicas of one program share.

    They may differ in `Hyperparameters` alone.
    """

    def __init__(
        self,
        corpus: Corpus,
        config: Config,
        model: type[Model] | None = None,
        size: int = 0,
        origin: Origin | None = None,
        split_of: Callable[[int, int], Split] | None = None,
    ) -> None:
        """Lay out the banks and the network.

        A probe brings its own `model`, and the vocabulary `size` of the run that it probes.
        """
        self.corpus, self.config, self.origin = corpus, config, origin
        self._split_of = split_of or Splitter(corpus, config)
        self._words = lru_cache(256)(self._fit_words)
        self.wiring = Wiring(routes_for(config.setup, scored_directions(corpus, config)))
        self.is_joint = config.setup in JOINT_VOCABULARY
        earlier = origin.phones if origin else None
        self.size = size or config.pieces or vocabulary_size(corpus, self.is_joint, earlier)
        model = model or architecture(config.architecture)
        for task in TASKS.values():
            task.check(model, config)
        if config.tied and sees_tokens(model):
            raise JaxcogError(f"{model.__name__} scores the tokens itself. Set tied=false.")
        if counts_languages(model) and config.joint:
            raise JaxcogError("A joint model is not told its languages. Set joint=false.")
        if counts_languages(model) and origin and origin.corpus.languages != corpus.languages:
            raise JaxcogError(
                f"{model.__name__} has weights for each language, so init needs those of "
                f"{config.init}, in their order: {some(origin.corpus.languages, 20)}."
            )
        self.network = Network(model, config, self.size, len(corpus.languages))
        if config.joint and self.network.extras:
            raise JaxcogError("A joint model reads no extra inputs. Set joint=false.")
        self.extras = Extras(self.network.extras, corpus, config)
        self.transfer = Transfer(origin, self.network, self.wiring) if origin else None

    def check(self) -> None:
        """Raise now, before a job writes anything, if it could not be trained."""
        frozen_slots(self.config, self.wiring)
        loss_terms(self.network, self.extras)
        Optimiser(self.network)

    def replicas(self, config: Config, seed: int) -> list[Replica]:
        """Return the folds and members of a seed, under one sweep point's config."""
        return [
            Replica(config, seed, member, split, lexicon.facing(config.is_backward(member)), fold)
            for fold in config.each_fold
            for split, lexicon in [self._words(seed, fold)]
            for member in range(config.members)
        ]

    def _fit_words(self, seed: int, fold: int) -> tuple[Split, Lexicon]:
        split = self._split_of(seed, fold)
        earlier = self.origin.model(seed, fold).lexicon if self.origin else None
        return split, Lexicon.fit(split, self.is_joint, self.size, self.config.pieces, earlier)

    def seeds_at_once(self) -> int:
        """Return how many the host has room for. A compiled program may then ask for fewer."""
        config, sizes = self.config, self.network.sizes
        if config.replicas_at_once:
            return max(1, config.replicas_at_once // config.replicas_per_seed)
        parameters = sum(sizes[bank] * len(slots) for bank, slots in self.wiring.slots.items())
        blocks = len(self.wiring.routes) if config.sampling == "round_robin" else config.blocks
        floats = 10 * parameters + 2 * blocks * sum(sizes.values())
        if platform() == "cpu" and not is_looped(config.batching):
            rows = max(blocks, min(64, len(self.wiring.models))) * config.block_size
            per_token = 60 * config.hidden * config.layers + 4 * self.size
            floats += rows * int(self.corpus.lengths.max()) * per_token
        pairs = sum(len(self.corpus.pairs(route.direction)) for route in self.wiring.routes)
        hypotheses = config.beam * pairs // (1 if config.folds else 6)
        limit = memory.limit()
        budget = limit // 2 * jax.device_count() if limit else CPU_BYTES * jax.process_count()
        return max(1, budget // (4 * floats * config.replicas_per_seed + 300 * hypotheses))

    def fitted(self, replicas: Sequence[Replica], trainer: Trainer) -> Fitted[NeuralPredictor]:
        """Gather a finished trainer's replicas by seed and fold."""
        outcomes = [
            divergence.with_finite_ones(outcome, self.config, self.wiring, self.size)
            for outcome in trainer.outcomes()
        ]
        count = self.config.members
        seeds = replicas[::count]
        groups = [outcomes[first : first + count] for first in range(0, len(outcomes), count)]
        models = list(map(self._model, seeds, groups))
        options = varied_options([seed.config for seed in seeds])
        histories: list[list[Epoch]] = [[] for _ in seeds]
        for index, (replica, outcome) in enumerate(zip(replicas, outcomes)):
            histories[index // count] += replica.history(
                self.wiring, trainer.terms, outcome.history, outcome.best_epoch
            )
        return Fitted(
            predictor=NeuralPredictor(self.config, self.network, models, options),
            splits=[seed.split for seed in seeds],
            histories=histories,
            diverged=[self._diverged(group) for group in groups],
            stopped=trainer.stopped.reshape(-1, count).max(1).tolist(),
            examples=[int(sum(outcome.examples.sum() for outcome in group)) for group in groups],
            seconds=trainer.seconds,
            extras=self.extras,
        )

    def _model(self, replica: Replica, members: Sequence[Outcome]) -> SeedModel:
        weights = jax.tree.map(lambda *x: np.stack(x), *(member.weights for member in members))
        has_learnt = np.all([divergence.has_learnt(member) for member in members], 0)
        directions = self.learnt(replica.split, has_learnt.tolist())
        return SeedModel(weights, self.wiring.slots, replica.lexicon, directions)

    def learnt(self, split: Split, has_learnt: list[bool]) -> list[Direction]:
        """Return the directions that a seed can predict.

        A direction needs no pairs of its own, if one model has trained both its ends.
        """
        ends: dict[tuple, int] = {}
        for (direction, slots, _), model in zip(self.wiring.routes, self.wiring.model_of_route):
            if has_learnt[model] and len(split.pairs(direction, "train")):
                ends["from", direction.source, slots[1]] = model
                ends["to", direction.target, slots[3]] = model
        return [
            direction
            for direction in self.corpus.directions
            for slots in [slot_names(self.config.setup, direction)]
            if ends.get(("from", direction.source, slots[1]), -1)
            == ends.get(("to", direction.target, slots[3]))
        ]

    def _diverged(self, members: Sequence[Outcome]) -> list[str]:
        models = np.flatnonzero(np.any([member.has_diverged for member in members], 0))
        return [self.wiring.model_name(model) for model in models.tolist()]
