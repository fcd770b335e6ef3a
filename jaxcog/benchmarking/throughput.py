"""Time the job that `jaxcog train` would run, with no run folder."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxcog.benchmarking.flops import training_flops
from jaxcog.benchmarking.machine import Speed, peak_memory, processor, timed
from jaxcog.config import Config
from jaxcog.data.extras import Extras
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Split
from jaxcog.engine.fit import Callback
from jaxcog.engine.hardware.platform import device
from jaxcog.engine.hardware.program import COMPILING
from jaxcog.engine.hardware.startup import tuned
from jaxcog.engine.train.blocks import NO_FORM
from jaxcog.engine.train.profile import profile
from jaxcog.engine.train.trainer import Trainer
from jaxcog.exceptions import JaxcogError
from jaxcog.jobs.job import Job
from jaxcog.jobs.programs import plan_of
from jaxcog.jobs.training import train
from jaxcog.predicting.heldout import HeldOutWords, decode_held_out, held_out_words
from jaxcog.predicting.system import System
from jaxcog.results import LayerTime

DECODED_WORDS = 5000  # for each seed, shared among an ensemble's members


class Stopwatch(Callback):
    """This ends training after some seconds, and notes how much was done in them."""

    def __init__(self, seconds: float, profiles: bool) -> None:
        self.seconds, self.profiles = seconds, profiles
        self.layers: list[LayerTime] = []

    def on_chunk(self, trainer: Trainer) -> None:
        self.trainer, self.examples_per_s = trainer, trainer.examples / trainer.seconds
        if trainer.seconds >= self.seconds:
            trainer.finish_now()

    def on_end(self, trainer: Trainer) -> None:
        weights = trainer.placement.get(trainer.state.weights)
        self.parameters = sum(bank[0].size for bank in weights.values())
        if self.profiles:
            compiled_before = COMPILING.seconds
            with tempfile.TemporaryDirectory() as folder:
                self.layers = profile(trainer, Path(folder))
            COMPILING.seconds = compiled_before


def measure(job: Job, seconds: float, profiles: bool) -> Speed:
    """Train as many seeds as train at once, for about `seconds` or to the end, and then decode."""
    if not (plan := plan_of(job)):
        raise JaxcogError(f"bench times the neural setups, and {job.config.setup} is none.")
    config = job.config.replace(seeds=job.config.seeds[: plan.seeds_at_once()])
    stopwatch, compiled_before = Stopwatch(seconds, profiles), COMPILING.seconds
    system = train([replace(job, config=config)], callbacks=[stopwatch])[0]
    with tuned():
        decoding = words_per_s(system, plan.extras)
    trainer, share, resources = stopwatch.trainer, None, resources_used(compiled_before)
    peak = matmul_peak() * (1 if jax.default_backend() == "cpu" else trainer.placement.devices)
    if not (config.joint or plan.extras):
        blocks = trainer.blocks(0)
        flops = training_flops(plan.network, trainer.replicas, blocks)
        share = stopwatch.examples_per_s * flops / int(np.sum(blocks.target != NO_FORM)) / peak
    rates = stopwatch.examples_per_s, decoding, share, peak / 1e9
    return Speed(
        *rates,
        **resources,
        replicas=len(trainer.replicas),
        beam=config.beam,
        parameters=stopwatch.parameters,
        layers=stopwatch.layers,
    )


def words_per_s(system: System, extras: Extras) -> float:
    """Decode held-out words, once to compile and once timed."""
    models = range(len(system.predictor.directions))
    words = [_some_words(system.split_of(model), system.config) for model in models]
    count = sum(len(results.answers) for results in decode_held_out(system, models, words, extras))
    return count / timed(lambda: decode_held_out(system, models, words, extras))


def resources_used(compiled_before: float) -> dict[str, Any]:
    """Return the fields of `Speed` that say what has been used so far, and on what."""
    peak = (jax.local_devices()[0].memory_stats() or {}).get("peak_bytes_in_use")
    return {
        "compile_s": COMPILING.seconds - compiled_before,
        "peak_memory_mb": peak_memory(),
        "device_memory_mb": peak and peak / 2**20,
        "device": processor() if jax.default_backend() == "cpu" else device(),
    }


def matmul_peak() -> float:
    """Return the FLOP/s of the best of some 2048² float32 matmuls, on a CPU or one accelerator."""
    x = jnp.ones((2048, 2048), jnp.float32)
    return max(2 * 2048**3 / timed(lambda: (x @ x).block_until_ready()) for _ in range(16))


def _some_words(split: Split, config: Config) -> HeldOutWords:
    """Take whole directions, so that blocks are as full as they are in a real job."""
    directions = scored_directions(split.corpus, config)
    held_out = held_out_words(split, directions) or held_out_words(split, directions, ["train"])
    taken, left = {}, max(1, DECODED_WORDS // config.members)
    for key, items in held_out.items():
        if left:
            taken[key] = items[:left]
            left -= len(taken[key])
    return taken
