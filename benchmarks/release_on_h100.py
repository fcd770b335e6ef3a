"""Compile the training of release 8725c91, which must come first on the path, for an H100."""

import gc
import json
import time

import jax
import numpy as np
from jax.sharding import SingleDeviceSharding
from jaxcog.engine.trainer import Trainer
from jaxcog.runs.cohorts import NeuralPlan

from benchmarks import h100
from jaxcog.config import Config
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import trained_corpus

if __name__ == "__main__":
    gc.set_threshold(500_000)  # as its commands do
    on_card, config = SingleDeviceSharding(h100.device()), Config(batching="vmap")
    plan = NeuralPlan(trained_corpus(read_corpus(None, config), config), config)
    trainer = Trainer(plan.network, plan.wiring, plan.replicas([(config, s) for s in config.seeds]))
    chunk = jax.tree.map(lambda x: x[:, : trainer.chunk], trainer.blocks(0))
    shared, *per_replica = jax.tree.map(
        lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=on_card),
        ((np.int32(0), chunk.bucket[0, :, 0]), trainer.state, trainer._data, trainer._dials, chunk),
    )

    def train(shared: tuple, per_replica: list) -> object:
        return jax.vmap(lambda per_replica: trainer.train_chunk(shared, *per_replica))(per_replica)

    start = time.process_time()
    text = jax.jit(train).lower(shared, per_replica).compile().as_text()
    seconds, launches = time.process_time() - start, h100.Launches(text).in_one_trip()
    print(json.dumps({"compile_cpu_s": seconds, "launches_per_update": launches}))
