"""Trace some training steps, and tell how their time divides among the model's layers."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from jaxcog.engine.train.trainer import Trainer
from jaxcog.models.scopes import layer_in
from jaxcog.results import LayerTime

STEPS = 4  # a viewer cannot take many more
# What the engine calls outside every layer, by the start of the kernel's name.
KERNELS = {
    "the whole model, as one kernel": ("blocks", "pointer_blocks"),
    "the embeddings": ("embed",),
    "the loss": ("cross_entropy",),
    "the optimiser": ("adam", "squared_norms"),
}
OTHER = "the batches and the gradients' sums"


class Origin(NamedTuple):
    layer: str
    is_native: bool


def profile(trainer: Trainer, folder: Path) -> list[LayerTime]:
    """Write a trace under `folder`, and return the layers, the slowest first.

    The steps run on a copy of the state, and once before the trace, so that it has no compiling.
    """
    named, blocks = trainer.with_named_layers(), trainer.blocks(0)
    steps = min(STEPS, trainer.steps[0], trainer.chunk)
    state = jax.tree.map(jnp.copy, trainer.state._replace(is_active=trainer.state.is_active | True))
    # Without this, the cache would answer with the same program under no names.
    option = "jax_compilation_cache_include_metadata_in_key"
    before = jax.config.values[option]
    try:
        jax.config.update(option, True)
        state = jax.block_until_ready(named.run(state, blocks, 0, steps))
    finally:
        jax.config.update(option, before)
    with jax.profiler.trace(folder, create_perfetto_trace=True):
        jax.block_until_ready(named.run(state, blocks, 0, steps))
    path = max(folder.rglob("perfetto_trace.json.gz"))
    trace = json.loads(gzip.decompress(path.read_bytes()))
    layers = _named(trace["traceEvents"], _origins(named.program.as_text()))
    path.write_bytes(gzip.compress(json.dumps(trace).encode(), 1))
    return layers


def _origins(program: str) -> dict[str, Origin]:
    """Return where each operation comes from, but for those that only hold others, or wait."""
    origins = {}
    for name, rest in re.findall(r"^\s+(?:ROOT )?%(\S+) = (.*)$", program, re.MULTILINE):
        if not re.search(r" (while|conditional|call|all-gather)\(", rest):
            kernel = "".join(re.findall(r'custom_call_target="jaxcog_([^"]*)', rest))
            outside = (part for part, starts in KERNELS.items() if kernel.startswith(starts))
            origins[name] = Origin(layer_in(rest) or next(outside, OTHER), bool(kernel))
    return origins


def _named(events: list[dict[str, Any]], origins: dict[str, Origin]) -> list[LayerTime]:
    """Put each event's layer in its name, and sum the layers' times."""
    times, native = Counter[str](), Counter[str]()
    for event in events:
        if origin := origins.get(event.get("args", {}).get("hlo_op")):
            event["name"] = f"{origin.layer}: {event['name']}"
            times[origin.layer] += event["dur"]
            native[origin.layer] += event["dur"] * origin.is_native
    return [
        LayerTime(layer, time / times.total(), native[layer] / time)
        for layer, time in times.most_common()
        if time
    ]
