"""Neural training: which seeds share a program, and what comes of it."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
import numpy as np

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.data.images import Images
from jaxcog.data.lexicon import Lexicon, vocabulary_size
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Split, Splitter
from jaxcog.engine import memory
from jaxcog.engine.bank import Banks, Network
from jaxcog.engine.platform import is_looped, platform
from jaxcog.engine.setups import JOINT_VOCABULARY, Wiring, routes_for, slot_names
from jaxcog.engine.trainer import Outcome, Replica, Trainer
from jaxcog.errors import JaxcogError
from jaxcog.models.base import Model
from jaxcog.models.registry import architecture
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.jobs import Job, Trained
from jaxcog.runs.neural import NeuralPredictor, SeedModel
from jaxcog.runs.tables import Epoch

CPU_BYTES = 2**30  # for the replicas of one program: more at once are no faster


class NeuralPlan:
    """What all the seeds of some runs share. Their configs may differ in `Dials` alone."""

    def __init__(
        self, corpus: Corpus, config: Config, model: type[Model] | None = None, size: int = 0
    ) -> None:
        """A probe brings its own `model`, and the vocabulary `size` of the run that it probes."""
        self.corpus, self.config = corpus, config
        self.wiring = Wiring(routes_for(config.setup, scored_directions(corpus, config)))
        self.is_joint = config.setup in JOINT_VOCABULARY
        self.size = size or config.pieces or vocabulary_size(corpus, self.is_joint)
        model = model or architecture(config.architecture)
        if bool(config.images) != (model.needs_image != "never"):
            advice = "reads no images" if config.images else "needs --set images=FOLDER"
            raise JaxcogError(f"The architecture {config.architecture} {advice}.")
        self.images = Images(Path(config.images), corpus) if config.images else None
        self.network = Network(model, config, self.size)
        self.splitter = Splitter(corpus, config)

    def replicas(self, jobs: Sequence[tuple[Config, int]]) -> list[Replica]:
        """The members of each config and seed."""
        splits = {seed: self.splitter(seed) for seed in dict.fromkeys(seed for _, seed in jobs)}
        lexicons = {
            seed: Lexicon.fit(split, self.is_joint, self.size, self.config.pieces)
            for seed, split in splits.items()
        }
        return [
            Replica(config, seed, member, splits[seed], lexicons[seed])
            for config, seed in jobs
            for member in range(config.members)
        ]

    def seeds_at_once(self) -> int:
        """Return how many the host has room for. A compiled program may then ask for fewer."""
        config, sizes = self.config, self.network.sizes
        if config.replicas_at_once:
            return max(1, config.replicas_at_once // config.members)
        parameters = sum(sizes[bank] * len(slots) for bank, slots in self.wiring.slots.items())
        blocks = len(self.wiring.routes) if config.sampling == "round_robin" else config.blocks
        floats = 10 * parameters + 2 * blocks * sum(sizes.values())
        if platform() == "cpu" and not is_looped(config.batching):
            tokens = (
                max(blocks, min(64, len(self.wiring.models)))
                * config.block_size
                * self.corpus.lengths.max()
            )
            floats += int(tokens) * (60 * config.hidden * config.layers + 4 * self.size)
        hypotheses = (
            config.beam
            * sum(len(self.corpus.pairs(route.direction)) for route in self.wiring.routes)
            // 6
        )
        limit = memory.limit()
        budget = limit // 2 * jax.device_count() if limit else CPU_BYTES * jax.process_count()
        return max(1, budget // (4 * floats * config.members + 300 * hypotheses))

    def train(
        self, jobs: Sequence[Job], checkpoints: Checkpoints, report: Callable[[Trainer], None]
    ) -> Trained:
        replicas = self.replicas([(job.config, job.seed) for job in jobs])
        count = self.config.members
        versions = np.repeat([job.folder.schedule_version() for job in jobs], count).tolist()
        replicas = [own._replace(schedule_version=v) for own, v in zip(replicas, versions)]
        trainer = Trainer(self.network, self.wiring, replicas, images=self.images)
        try:
            checkpoints.train(trainer, report)
            outcomes = trainer.outcomes()
        finally:
            trainer.release()
        groups = [outcomes[first : first + count] for first in range(0, len(outcomes), count)]
        return Trained(
            predictor=self.predictor(replicas[::count], groups),
            splits=[replica.split for replica in replicas[::count]],
            histories=[self._history(job.seed, group) for job, group in zip(jobs, groups)],
            diverged=[self._diverged(group) for group in groups],
            examples=[int(sum(outcome.examples.sum() for outcome in group)) for group in groups],
            seconds=trainer.seconds,
        )

    def predictor(
        self, seeds: Sequence[Replica], members: Sequence[Sequence[Outcome]]
    ) -> NeuralPredictor:
        return NeuralPredictor(self.config, self.network, list(map(self._model, seeds, members)))

    def predictor_of(self, seeds: Sequence[Replica], weights: Banks) -> NeuralPredictor:
        """Return a predictor for unfinished weights, with leading axes of seeds and members."""
        has_learnt = [True] * len(self.wiring.models)
        models = [
            self._seed_model(own, {bank: x[i] for bank, x in weights.items()}, has_learnt)
            for i, own in enumerate(seeds)
        ]
        return NeuralPredictor(self.config, self.network, models)

    def _model(self, replica: Replica, members: Sequence[Outcome]) -> SeedModel:
        weights = jax.tree.map(lambda *x: np.stack(x), *(member.weights for member in members))
        has_learnt = np.all([member.best_epoch > 0 for member in members], 0)
        return self._seed_model(replica, weights, has_learnt.tolist())

    def _seed_model(self, replica: Replica, weights: Banks, has_learnt: list[bool]) -> SeedModel:
        directions = self._learnt(replica.split, has_learnt)
        return SeedModel(weights, self.wiring.slots, replica.lexicon, directions)

    def _learnt(self, split: Split, has_learnt: list[bool]) -> list[Direction]:
        """A direction needs no pairs of its own, if one model has trained both its ends."""
        ends: dict[tuple, int] = {}
        for (direction, slots, _), model in zip(self.wiring.routes, self.wiring.model_of_route):
            if has_learnt[model] and len(split.pairs(direction, "train")):
                ends["from", direction.source, slots[1]] = ends[
                    "to", direction.target, slots[3]
                ] = model
        return [
            direction
            for direction in self.corpus.directions
            for slots in [slot_names(self.config.setup, direction)]
            if ends.get(("from", direction.source, slots[1]), -1)
            == ends.get(("to", direction.target, slots[3]))
        ]

    def _history(self, seed: int, members: Sequence[Outcome]) -> list[Epoch]:
        names = [self.wiring.model_name(model) for model in range(len(self.wiring.models))]
        return [
            Epoch(
                seed,
                member,
                name,
                epoch,
                loss,
                bleu,
                edits,
                int(epoch == outcome.best_epoch[model]),
            )
            for member, outcome in enumerate(members)
            for model, name in enumerate(names)
            for epoch, (loss, bleu, edits) in enumerate(
                np.array(outcome.history)[:, :, model].T.tolist(), 1
            )
            if not math.isnan(loss)
        ]

    def _diverged(self, members: Sequence[Outcome]) -> list[str]:
        models = np.flatnonzero(np.any([member.has_diverged for member in members], 0))
        return [self.wiring.model_name(model) for model in models.tolist()]
