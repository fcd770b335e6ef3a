"""A trainer that a benchmark steps by hand, to time parts of it apart."""

import jax

from jaxcog.benchmarking.flops import training_flops
from jaxcog.benchmarking.throughput import resources_used, words_per_s
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.selection import trained_corpus
from jaxcog.engine.decode.predictor import NeuralPredictor, SeedModel
from jaxcog.engine.hardware.program import COMPILING
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.blocks import Block
from jaxcog.engine.train.trainer import Trainer
from jaxcog.predicting.system import System


class Workbench:
    """This is a trainer for as many of a config's seeds as train at once."""

    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.config, self._compiled_before = config, COMPILING.seconds
        self.plan = plan = Plan(trained_corpus(corpus, config), config)
        self.seeds = config.seeds[: plan.seeds_at_once()]
        self.replicas = [replica for seed in self.seeds for replica in plan.replicas(config, seed)]
        self.trainer = Trainer(plan.network, plan.wiring, self.replicas, extras=plan.extras)

    def train(self, blocks: Block, first: int, last: int) -> None:
        """Run some steps of an epoch, and wait for them."""
        trainer = self.trainer
        for start in range(first, last, trainer.chunk):
            count = min(trainer.chunk, last - start)
            trainer.state = trainer.run(trainer.state, blocks, start, count)
        jax.block_until_ready(trainer.state)

    def flops(self, blocks: Block) -> float:
        return training_flops(self.plan.network, self.replicas, blocks)

    def system(self) -> System:
        """Return the seeds' models as they are now."""
        plan, members = self.plan, self.config.members
        weights, seeds = (
            self.trainer.placement.get(self.trainer.state.averages),
            self.replicas[::members],
        )
        models = [
            SeedModel(
                {bank: x[i * members : (i + 1) * members] for bank, x in weights.items()},
                plan.wiring.slots,
                seed.lexicon,
                plan.learnt(seed.split, [True] * len(plan.wiring.models)),
            )
            for i, seed in enumerate(seeds)
        ]
        predictor = NeuralPredictor(self.config, plan.network, models)
        return System(self.config, predictor, lambda model: seeds[model].split)

    def words_per_s(self) -> float:
        return words_per_s(self.system(), self.plan.extras)

    def resources(self) -> dict:
        return resources_used(self._compiled_before)
