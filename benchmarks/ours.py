"""The jaxcog side of the benchmarks. JAX is set up as the commands set it up."""

import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.family import family
from benchmarks.measure import peak_memory, timed
from jaxcog.cli import backend
from jaxcog.config import Config, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import trained_corpus


def _start(config: Config, corpus: Corpus) -> tuple[Any, Any, Any]:
    backend.start()
    from jaxcog.engine.trainer import Trainer
    from jaxcog.runs.cohorts import NeuralPlan

    plan = NeuralPlan(trained_corpus(corpus, config), config)
    replicas = plan.replicas([(config, seed) for seed in config.seeds])
    return plan, replicas, Trainer(plan.network, plan.wiring, replicas)


def _train_steps(trainer: Any, blocks: Any, first: int, last: int) -> None:
    import jax

    for start in range(first, last, trainer.chunk):
        trainer.state = trainer.run(trainer.state, blocks, start, min(trainer.chunk, last - start))
    jax.block_until_ready(trainer.state)


def _resources() -> dict[str, Any]:
    import jax

    from jaxcog.engine.devices import COMPILING

    stats = jax.local_devices()[0].memory_stats() or {}
    return {
        "compile_s": COMPILING.seconds,
        "peak_memory_mb": peak_memory(),
        "device_memory_mb": stats.get("peak_bytes_in_use", 0) / 2**20,
        "device": jax.devices()[0].device_kind,
        "version": jax.__version__,
    }


def _export(folder: Path, plan: Any, replicas: Any, weights: Any, epochs: list[Any]) -> None:
    from benchmarks import workload

    folder.mkdir(exist_ok=True)
    for index, replica in enumerate(replicas):
        work = {
            "config": plan.config.to_dict(),
            "weights": workload.named_weights(plan, workload.of_replica(weights, index)),
            "epochs": [
                workload.training_batches(replica, workload.of_replica(e, index)) for e in epochs
            ],
            "dev": workload.dev_batches(replica),
        }
        (folder / f"{index}.pickle").write_bytes(pickle.dumps(work))


def throughput(folder: str, warmup: int, steps: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Time some updates on romance9, and leave the same ones in `folder` for the peer."""
    config = load_config(**settings)
    plan, replicas, trainer = _start(config, read_corpus(None, config))
    import jax

    from benchmarks import workload

    first, blocks = (
        jax.tree.map(np.copy, trainer.placement.get(trainer.state.weights)),
        trainer.blocks(0),
    )
    _train_steps(trainer, blocks, 0, warmup)
    seconds = timed(lambda: _train_steps(trainer, blocks, warmup, warmup + steps))
    result = _resources() | {"seconds": seconds}
    _export(
        Path(folder),
        plan,
        replicas,
        first,
        [jax.tree.map(lambda x: x[:, : warmup + steps], blocks)],
    )
    done = jax.tree.map(lambda x: x[:, warmup : warmup + steps], blocks)
    flops = sum(
        workload.flops(config, replica, workload.of_replica(done, i))
        for i, replica in enumerate(replicas)
    )
    return result | {"examples": int((done.target >= 0).sum()), "flops": flops}


def to_bleu(folder: str, target: float, width: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Train on romance9 to a mean dev BLEU, then time beam search on the dev words."""
    config = load_config(**settings)
    plan, replicas, trainer = _start(config, read_corpus(None, config))
    import jax

    from jaxcog.data.predictions import Query

    first = jax.tree.map(np.copy, trainer.placement.get(trainer.state.weights))
    for _ in trainer.chunks():
        if trainer.step == 0 and (bleu := float(trainer.history[-1][0].dev_bleu.mean())) >= target:
            break
    result = _resources() | {"reached_at": time.time(), "dev_bleu": bleu, "epochs": trainer.epoch}

    outcomes, forms = trainer.outcomes(), plan.corpus.forms
    predictor = plan.predictor(replicas, [[outcome] for outcome in outcomes])
    queries = [
        [
            Query({d.source: forms[i].phones}, d.target)
            for d in own.split.parts
            for i in own.split.inputs(d, "dev")
        ]
        for own in replicas
    ]
    predictor.predict(queries, width)
    result |= {
        "beam_s": timed(lambda: predictor.predict(queries, width)),
        "words": sum(map(len, queries)),
    }
    _export(
        Path(folder, "untrained"),
        plan,
        replicas,
        first,
        [trainer.blocks(e) for e in range(trainer.epochs)],
    )
    _export(
        Path(folder, "trained"), plan, replicas, trainer.placement.get(trainer.best.weights), []
    )
    return result


def scaling(languages: int, sets: int, steps: int, settings: dict[str, Any]) -> dict[str, Any]:
    """One point of a scaling curve, on a generated family."""
    config = load_config(**settings)
    corpus, start = family(languages, sets, coverage=0.6, syllables=(2, 4)), time.perf_counter()
    *_, trainer = _start(config, corpus)
    blocks, prepared = trainer.blocks(0), time.perf_counter() - start
    _train_steps(trainer, blocks, 0, 1)
    steps = min(steps, trainer.steps[0] - 1)
    seconds = timed(lambda: _train_steps(trainer, blocks, 1, 1 + steps))
    return _resources() | {
        "prepare_s": prepared,
        "examples_per_s": int((blocks.target[:, 1 : 1 + steps] >= 0).sum()) / seconds,
        "examples_in_an_epoch": int((blocks.target >= 0).sum()),
    }


def matmul_peak() -> float:
    import jax.numpy as jnp

    x = jnp.ones((2048, 2048))
    return max(2 * 2048**3 / timed(lambda: (x @ x).block_until_ready()) for _ in range(8))
