"""Trace some training steps, and tell how their time divides among the model's layers."""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any

import jax

from jaxcog.engine.train.trainer import Trainer
from jaxcog.models.scopes import layer_in
from jaxcog.results import LayerTime

STEPS = 4  # a viewer cannot take many more
OTHER = "the embeddings, the loss and the optimiser"


def profile(trainer: Trainer, folder: Path) -> list[LayerTime]:
    """Write a trace under `folder`, and return the layers, the slowest first.

    The steps run on a copy of the state, and once before the trace, so that it has no compiling.
    """
    named, blocks = trainer.with_named_layers(), trainer.blocks(0)
    steps = min(STEPS, trainer.steps[0], trainer.chunk)
    state = trainer.placement.get(trainer.state)
    state = trainer.placement.put_stacked(state._replace(is_active=state.is_active | True))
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


def _origins(program: str) -> dict[str, str]:
    """Return each operation's layer, but for those that only hold others, or wait."""
    return {
        name: layer_in(rest) or OTHER
        for name, rest in re.findall(r"^\s+(?:ROOT )?%(\S+) = (.*)$", program, re.MULTILINE)
        if not re.search(r" (while|conditional|call|all-gather)\(", rest)
    }


def _named(events: list[dict[str, Any]], origins: dict[str, str]) -> list[LayerTime]:
    """Put each event's layer in its name, and sum the layers' times."""
    times = Counter[str]()
    for event in events:
        if layer := origins.get(event.get("args", {}).get("hlo_op")):
            event["name"] = f"{layer}: {event['name']}"
            times[layer] += event["dur"]
    return [LayerTime(layer, time / times.total()) for layer, time in times.most_common() if time]
