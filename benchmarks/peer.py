"""The PyTorch side of the speed benchmark. It is handed jaxcog's batches and weights."""

import multiprocessing
import pickle
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks.measure import cores, peak_memory, timed
from benchmarks.peer_model import Multilingual

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def on_device(batch: dict[str, Any]) -> dict[str, Any]:
    tensors = {
        k: torch.tensor(v, device=DEVICE) for k, v in batch.items() if isinstance(v, np.ndarray)
    }
    lengths = torch.tensor((batch["source"] != 0).sum(1))
    return (
        batch | tensors | {"lengths": lengths, "barred": (tensors["source"] == 0)[:, None] * -1e9}
    )


class Seed:
    def __init__(self, path: Path, is_compiled: bool) -> None:
        work = pickle.loads(path.read_bytes())  # written moments ago by `ours.py`
        self.config, self.dev = work["config"], [on_device(batch) for batch in work["dev"]]
        self.epochs = [
            [[on_device(batch) for batch in step] for step in epoch] for epoch in work["epochs"]
        ]
        self.model = Multilingual(work["weights"], self.config["input_feeding"]).to(DEVICE)
        self.adam = torch.optim.AdamW(
            self.model.parameters(),
            weight_decay=self.config["weight_decay"],
            fused=True,
            capturable=DEVICE == "cuda",
        )
        if is_compiled:
            self.model.compile_parts()

    def step(self, batches: list[dict[str, Any]]) -> None:
        config = self.config
        self.adam.zero_grad()  # to None, so that Adam skips the languages that the step lacks
        loss = sum(
            self.model.loss(batch, config["dropout"], config["label_smoothing"])
            for batch in batches
        )
        (loss * (batches[0]["weight"] / sum(batch["tokens"] for batch in batches))).backward()
        torch.nn.utils.clip_grad_norm_(self.model.parameters(), config["clip"], foreach=True)
        self.adam.param_groups[0]["lr"] = config["learning_rate"] * batches[0]["rate"]
        self.adam.step()

    def train(self, steps: list[list[dict[str, Any]]]) -> None:
        for batches in steps:
            self.step(batches)
        if DEVICE == "cuda":
            torch.cuda.synchronize()

    def decode(self, batch: dict[str, Any], width: int) -> list[list[tuple[list[int], float]]]:
        tokens, scores = self.model.beam_search(batch, width)
        lengths = (tokens != 0).sum(-1)
        rows = zip(tokens[..., : lengths.max()].tolist(), lengths.tolist(), scores.tolist())
        return [[(word[:length], score) for word, length, score in zip(*row)] for row in rows]

    def dev_bleu(self) -> float:
        from sacrebleu import BLEU

        directions: dict[tuple[int, int], list[tuple[str, str]]] = {}
        for batch in self.dev:
            if batch["from"] != batch["to"]:
                words = [" ".join(map(str, beam[0][0])) for beam in self.decode(batch, 1)]
                directions.setdefault((batch["from"], batch["to"]), []).extend(
                    zip(words, batch["golds"])
                )
        bleu = BLEU(tokenize="none")
        columns = (zip(*pairs) for pairs in directions.values())
        return float(np.mean([bleu.corpus_score(words, [golds]).score for words, golds in columns]))


def _throughput(seeds: list[Seed], wait: Callable, _: Any, warmup: int) -> dict[str, float]:
    first = timed(lambda: [seed.train(seed.epochs[0][:warmup]) for seed in seeds])
    wait()
    return {
        "warmup_s": first,
        "seconds": timed(lambda: [seed.train(seed.epochs[0][warmup:]) for seed in seeds]),
    }


def _graphed(seeds: list[Seed], wait: Callable, _: Any, warmup: int) -> dict[str, float]:
    """Time the steps as one CUDA graph for each seed, each on a stream of its own.

    Steps differ in their languages and lengths, so a real job could not use a graph twice. Capture
    is left out of the time, which makes this the best that graphs could do for the peer.
    """
    graphs = [(torch.cuda.CUDAGraph(), torch.cuda.Stream()) for _ in seeds]
    for seed, (graph, stream) in zip(seeds, graphs):
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            seed.train(seed.epochs[0])  # makes Adam's state, and cuDNN's plans
        with torch.cuda.graph(graph, stream=stream):
            for batches in seed.epochs[0][warmup:]:
                seed.step(batches)

    def replay() -> None:
        for graph, stream in graphs:
            with torch.cuda.stream(stream):
                graph.replay()
        torch.cuda.synchronize()

    first = timed(replay)
    wait()
    return {"warmup_s": first, "seconds": timed(replay)}


def _beam(seeds: list[Seed], wait: Callable, _: Any, width: int) -> dict[str, float]:
    seeds[0].decode(seeds[0].dev[0], width)
    wait()
    return {
        "seconds": timed(
            lambda: [seed.decode(batch, width) for seed in seeds for batch in seed.dev]
        )
    }


def _to_bleu(
    seeds: list[Seed], wait: Callable, shared: list[float], target: float
) -> dict[str, float]:
    for epoch in range(len(seeds[0].epochs)):
        for seed in seeds:
            seed.train(seed.epochs[epoch])
            shared.append(seed.dev_bleu())
        wait()
        bleu = float(np.mean(shared[-len(shared) // (epoch + 1) :]))
        wait()
        if bleu >= target:
            break
    return {"reached_at": time.time(), "dev_bleu": bleu, "epochs": epoch + 1}


TASKS: dict[str, Callable] = {
    "throughput": _throughput,
    "graphed": _graphed,
    "beam": _beam,
    "to_bleu": _to_bleu,
}


def _work(
    paths: list[Path],
    threads: int,
    is_compiled: bool,
    task: str,
    value: float,
    barrier: Any,
    shared: Any,
) -> dict:
    torch.set_num_threads(threads)
    seeds = [Seed(path, is_compiled) for path in paths]
    result = TASKS[task](seeds, barrier.wait, shared, value)
    return result | {
        "peak_memory_mb": peak_memory(),
        "device_memory_mb": torch.cuda.max_memory_allocated() / 2**20 if DEVICE == "cuda" else 0,
    }


def run(folder: str, task: str, value: float, processes: bool, is_compiled: bool) -> dict[str, Any]:
    """A task for all seeds: in one process with all threads, or in a process each."""
    paths = sorted(Path(folder).glob("*.pickle"))
    groups = [[path] for path in paths] if processes else [paths]
    threads = max(1, cores() // len(groups))
    context = multiprocessing.get_context("spawn" if DEVICE == "cuda" else "fork")
    with context.Manager() as manager:
        shared = manager.Barrier(len(groups)), manager.list()
        with ProcessPoolExecutor(len(groups), context) as pool:
            futures = [
                pool.submit(_work, group, threads, is_compiled, task, value, *shared)
                for group in groups
            ]
            results = [future.result() for future in futures]
    combined = {
        key: (sum if "memory" in key else max)(r[key] for r in results) for key in results[0]
    }
    return combined | {"device": DEVICE, "version": torch.__version__}


def matmul_peak() -> float:
    x = torch.ones(2048, 2048, device=DEVICE)
    return max(2 * 2048**3 / timed(lambda: (x @ x)[0, 0].item()) for _ in range(8))
