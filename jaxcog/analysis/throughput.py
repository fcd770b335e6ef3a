"""Time the programs that `jaxcog train` runs, with no run folder."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxcog.analysis.flops import training_flops
from jaxcog.analysis.machine import Speed, peak_memory, processor, timed
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.data.splits import Split
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.engine.hardware.platform import device
from jaxcog.engine.hardware.program import COMPILING
from jaxcog.engine.hardware.startup import tuned
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.blocks import NO_FORM, Block
from jaxcog.engine.train.trainer import Trainer
from jaxcog.metrics.heldout import HeldOutWords, decode_held_out, held_out_words

DECODED_WORDS = 5000  # for each seed, shared among an ensemble's members


class Workbench:
    """`Workbench` is a trainer for as many of a config's seeds as train at once."""

    def __init__(self, corpus: Corpus, config: Config) -> None:
        self.config, self._compiled_before = config, COMPILING.seconds
        self.plan = plan = Plan(trained_corpus(corpus, config), config)
        self.seeds = config.seeds[: plan.seeds_at_once()]
        self.replicas = plan.replicas([(config, seed) for seed in self.seeds])
        self.trainer = Trainer(plan.network, plan.wiring, self.replicas, extras=plan.extras)

    def train(self, blocks: Block, first: int, last: int) -> None:
        """Run some steps of an epoch, and wait for them."""
        trainer = self.trainer
        for start in range(first, last, trainer.chunk):
            count = min(trainer.chunk, last - start)
            trainer.state = trainer.run(trainer.state, blocks, start, count)
        jax.block_until_ready(trainer.state)

    def flops(self, blocks: Block) -> float:
        """Count the work in blocks that have a leading axis of replicas."""
        return sum(
            training_flops(self.plan.network, replica, jax.tree.map(lambda x, i=i: x[i], blocks))
            for i, replica in enumerate(self.replicas)
        )

    def predictor(self) -> NeuralPredictor:
        """Return the seeds' models as they are now."""
        trainer, members = self.trainer, self.config.members
        weights = trainer.placement.get(trainer.state.averages)
        grouped = jax.tree.map(lambda x: x.reshape(-1, members, *x.shape[1:]), weights)
        return self.plan.predictor_of(self.replicas[::members], grouped)

    def words_per_s(self) -> float:
        """Decode held-out words with the present weights, once to compile and once timed."""
        predictor, seeds = self.predictor(), self.replicas[:: self.config.members]
        held_out_by_seed = [self._held_out(replica.split) for replica in seeds]
        given = predictor, self.seeds, held_out_by_seed, self.config, self.plan.extras
        words = sum(len(results.answers) for results in decode_held_out(*given))
        return words / timed(lambda: decode_held_out(*given))

    def resources(self) -> dict[str, Any]:
        """Return what has been used so far, and on what."""
        peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
        return {
            "compile_s": COMPILING.seconds - self._compiled_before,
            "peak_memory_mb": peak_memory(),
            "device_memory_mb": peak and peak / 2**20,
            "device": processor() if jax.default_backend() == "cpu" else device(),
            "kernels": self.trainer.placement.kernels,
        }

    def _held_out(self, split: Split) -> HeldOutWords:
        """Take whole directions, so that blocks are as full as they are in a real job."""
        directions = scored_directions(self.plan.corpus, self.config)
        held_out = held_out_words(split, directions) or held_out_words(split, directions, ["train"])
        taken, left = {}, max(1, DECODED_WORDS // self.config.members)
        for key, items in held_out.items():
            if left:
                taken[key] = items[:left]
                left -= len(taken[key])
        return taken


def matmul_peak() -> float:
    """Return the FLOP/s of the best of some 2048² float32 matmuls, on a CPU or one accelerator."""
    x = jnp.ones((2048, 2048), jnp.float32)
    return max(2 * 2048**3 / timed(lambda: (x @ x).block_until_ready()) for _ in range(8))


@tuned()
def measure(corpus: Corpus, config: Config, seconds: float) -> Speed:
    """Train for about `seconds`, or to the end, and then decode."""
    bench = Workbench(corpus, config)
    trainer = bench.trainer
    for _ in trainer.chunks():
        if trainer.seconds >= seconds:
            break
    rate, words_per_s = trainer.examples / trainer.seconds, bench.words_per_s()
    resources, share = bench.resources(), None
    peak = matmul_peak() * (1 if jax.default_backend() == "cpu" else trainer.placement.mesh.size)
    if not (config.joint or bench.plan.extras):
        blocks = trainer.blocks(0)
        share = rate * bench.flops(blocks) / int(np.sum(blocks.target != NO_FORM)) / peak
    replicas = len(bench.replicas)
    return Speed(
        rate, words_per_s, share, peak / 1e9, **resources, replicas=replicas, beam=config.beam
    )
