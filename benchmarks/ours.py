"""The jaxcog side of the benchmarks. JAX is set up as the commands set it up."""

import json
import pickle
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.family import family
from jaxcog.benchmarking.machine import timed
from jaxcog.config import Config, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.engine.hardware.startup import tune_process
from jaxcog.loading import read_corpus


def _start(config: Config, corpus: Corpus) -> Any:
    """Return the workbench that `jaxcog bench` uses."""
    tune_process()
    from benchmarks.workbench import Workbench

    return Workbench(corpus, config)


def _resources(bench: Any) -> dict[str, Any]:
    import jax

    used = bench.resources()
    return used | {
        "device_memory_mb": used["device_memory_mb"] or 0.0,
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
    bench = _start(config, read_corpus(None, config))
    plan, replicas, trainer = bench.plan, bench.replicas, bench.trainer
    import jax

    first, blocks = (
        jax.tree.map(np.copy, trainer.placement.get(trainer.state.weights)),
        trainer.blocks(0),
    )
    bench.train(blocks, 0, warmup)
    seconds = timed(lambda: bench.train(blocks, warmup, warmup + steps))
    result = _resources(bench) | {"seconds": seconds}
    _export(
        Path(folder),
        plan,
        replicas,
        first,
        [jax.tree.map(lambda x: x[:, : warmup + steps], blocks)],
    )
    done = jax.tree.map(lambda x: x[:, warmup : warmup + steps], blocks)
    return result | {"examples": int((done.target >= 0).sum()), "flops": bench.flops(done)}


def to_bleu(folder: str, target: float, width: int, settings: dict[str, Any]) -> dict[str, Any]:
    """Train on romance9 to a mean dev BLEU, then time beam search on the dev words."""
    config = load_config(**settings)
    bench = _start(config, read_corpus(None, config))
    plan, replicas, trainer = bench.plan, bench.replicas, bench.trainer
    import jax

    from jaxcog.data.predictions import Query

    first = jax.tree.map(np.copy, trainer.placement.get(trainer.state.weights))
    for _ in trainer.chunks():
        if trainer.step == 0 and (bleu := float(trainer.history[-1][0].dev_bleu.mean())) >= target:
            break
    result = _resources(bench) | {
        "reached_at": time.time(),
        "dev_bleu": bleu,
        "epochs": trainer.epoch,
    }

    predictor, forms = plan.fitted(replicas, trainer).predictor, plan.corpus.forms
    queries = [
        [
            Query({d.source: forms[i].phones}, d.target)
            for d in replica.split.parts
            for i in replica.split.inputs(d, "dev")
        ]
        for replica in replicas
    ]
    predictor.search(queries, width)
    result |= {
        "beam_s": timed(lambda: predictor.search(queries, width)),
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
    bench = _start(config, corpus)
    trainer = bench.trainer
    blocks, prepared = trainer.blocks(0), time.perf_counter() - start
    bench.train(blocks, 0, 1)
    steps = min(steps, trainer.steps[0] - 1)
    seconds = timed(lambda: bench.train(blocks, 1, 1 + steps))
    return _resources(bench) | {
        "prepare_s": prepared,
        "examples_per_s": int((blocks.target[:, 1 : 1 + steps] >= 0).sum()) / seconds,
        "examples_in_an_epoch": int((blocks.target >= 0).sum()),
    }


def job(out: str, settings: dict[str, Any]) -> dict[str, Any]:
    """Run a whole job on romance9. Return its `run.json`, with the seconds that it took."""
    import jaxcog

    seconds = timed(lambda: jaxcog.train(out=out, progress=False, **settings))
    return json.loads(Path(out, "run.json").read_text()) | {"seconds": seconds}


def platform() -> str:
    import jax

    return jax.default_backend()


def matmul_peak() -> float:
    from jaxcog.benchmarking import throughput

    return throughput.matmul_peak()
