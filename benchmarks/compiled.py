"""One job's programs, compiled for an H100."""

import time
from collections import Counter
from typing import Any

import jax
import numpy as np

from benchmarks import h100
from benchmarks.dry import dry_run
from jaxcog.config import load_config
from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.startup import tuned
from jaxcog.engine.train.blocks import NO_FORM
from jaxcog.engine.train.trainer import Trainer
from jaxcog.loading import read_corpus

PARTS = {"train_chunk": "training", "judge": "training", "decode": "decoding"}


def padding_share(trainer: Trainer, replicas: Any) -> float:
    """Return the share of a job's tokens that are padding. Empty rows and blocks count too."""
    lengths = [np.diff(replica.lexicon.tokens(replica.split.corpus)[1]) for replica in replicas]
    real = padded = 0
    for epoch, steps in enumerate(trainer.steps):
        blocks = jax.tree.map(lambda x, steps=steps: x[:, :steps], trainer.blocks(epoch))
        forms = np.concatenate([blocks.source, blocks.target], -1)
        real += sum(sizes[rows[rows != NO_FORM]].sum() for sizes, rows in zip(lengths, forms))
        padded += (
            np.take((0, *trainer.shape.lengths), blocks.bucket.max((0, 2))).sum() * forms[:, 0].size
        )
    return float(1 - real / padded)


@tuned()
def job(data: str | None, settings: dict[str, Any], decodes: bool = True) -> dict[str, Any]:
    """A program's compile time is that of tracing, lowering and compiling it, with no cache."""
    jax.config.update("jax_enable_compilation_cache", False)
    card, config = h100.device(), load_config(settings.pop("preset", None), **settings)
    programs, bench = dry_run(read_corpus(data, config), config, "gpu", [card], decodes)
    seconds, launches, need, estimate = Counter(), Counter(), Counter(), Counter()
    for name, traced, options, tracing in programs:
        start, compiled = time.process_time(), traced.lower().compile(options)
        seconds[name] += tracing + time.process_time() - start
        counted, part = h100.Launches(compiled.as_text()), PARTS[name]
        launches |= {name: counted.in_one_trip() if name == "train_chunk" else counted.in_all()}
        need |= {part: memory.need(compiled)}
        estimate |= {part: memory.estimate(compiled, 1 / len(config.seeds))}
    return {
        "seeds": len(config.seeds),
        "launches_per_update": launches.pop("train_chunk"),
        "launches": launches,
        "padding_share": padding_share(bench.trainer, bench.replicas),
        "lengths": bench.trainer.shape.lengths,
        "compile_cpu_s": seconds,
        "need": need,
        "estimate_for_a_seed": estimate,
        "jax": jax.__version__,
    }
