"""The programs of a job, as it would trace them for a device that is not here.

The job's own code runs, through its first epoch and its decoding. Each call to a device is only
traced, and is answered with zeros.
"""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple
from unittest import mock

import jax
import numpy as np
from jax.sharding import Mesh

from benchmarks.workbench import Workbench
from jaxcog.config import Config
from jaxcog.data.corpus import Corpus
from jaxcog.data.selection import scored_directions
from jaxcog.engine.hardware.platform import compiler_options
from jaxcog.engine.hardware.program import Program
from jaxcog.predicting.heldout import decode_held_out, held_out_words


class Traced(NamedTuple):
    name: str  # train_chunk, judge or decode
    traced: Any
    options: dict[str, Any]
    seconds: float  # of CPU time, for tracing


class DryRun(NamedTuple):
    programs: list[Traced]
    bench: Workbench


def dry_run(
    corpus: Corpus, config: Config, platform: str, devices: Sequence = (), decodes: bool = True
) -> DryRun:
    """Trace for `gpu` or `tpu`: for one of `devices`, or else for export."""
    mesh = Mesh(np.array([[*devices, *jax.devices()][:1]]), ("replica", "worker"))
    programs: dict[Any, Traced] = {}

    def call(program: Program, *arguments: Any, **_: Any) -> Any:
        key = program, *(np.shape(x) for x in jax.tree.leaves(arguments))
        if key not in programs:
            start, traced = time.process_time(), program.traced(mesh, *arguments)
            options = compiler_options(config, 1)
            programs[key] = Traced(
                program.function.__name__, traced, options, time.process_time() - start
            )
        return jax.tree.map(
            lambda x: np.broadcast_to(np.zeros((), x.dtype), x.shape), programs[key].traced.out_info
        )

    with (
        mock.patch("jax.default_backend", lambda: platform),
        mock.patch("jax.devices", return_value=jax.devices()[:1]),
        mock.patch.object(Program, "__call__", call),
        mock.patch.object(Program, "compiled"),
    ):
        bench = Workbench(
            corpus, config.replace(replicas_at_once=len(config.seeds) * config.members)
        )
        for _ in bench.trainer.chunks():
            pass
        system, seeds = bench.system(), bench.replicas[:: config.members]
        held_out_by_seed = [
            held_out_words(seed.split, scored_directions(bench.plan.corpus, config))
            for seed in seeds
        ]
        if decodes:
            decode_held_out(system, config.seeds, held_out_by_seed, bench.plan.extras)
    return DryRun(list(programs.values()), bench)
