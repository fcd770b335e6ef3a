"""Run `jaxcog bench` on the models that ship.

Word models get romance9. Sentence models get the start of Multi30K, with random image features.
"""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measure import ROOT, apart

WORDS = {
    "the default GRU": {},
    "the same in Flax's layers": {"architecture": f"{ROOT / 'examples/plain_flax.py'}:FlaxGRU"},
    "`paper`": {"config": "paper"},
    **{f"`{name}`": {"architecture": name} for name in ("lstm", "transformer", "pointer")},
    **{f"`{name}`": {"config": name} for name in ("best", "task", "fill", "reconstruct")},
}
SENTENCES = "text", "cuni", "memad", "baseline", "liumcvc", "umons", "multisource", "osu"
LINES = {"train": 3000, "val": 32, "test_2016_flickr": 32}
FEATURES = 2048  # as ResNet-50's pooled vector has


def write_sentences(multi30k: Path, folder: Path) -> None:
    (folder / "images").mkdir(parents=True)
    for part, count in LINES.items():
        for path in multi30k.glob(f"{part}.lc.norm.tok.*"):
            (folder / path.name).write_bytes(b"".join(path.read_bytes().splitlines(True)[:count]))
        features = np.random.default_rng(0).random((count, FEATURES), np.float32)
        np.save(folder / "images" / f"{part}.npy", features)


def row(data: str | None, settings: dict[str, Any]) -> str:
    import jaxcog
    from jaxcog.config import load_config
    from jaxcog.models.base import extras_of
    from jaxcog.models.registry import architecture

    if data and extras_of(architecture(load_config(settings["config"]).architecture)):
        settings = settings | {"images": f"{data}/images"}
    speed = jaxcog.bench(data, **settings)
    figures = speed.parameters, speed.replicas, speed.examples_per_s, speed.beam, speed.words_per_s
    return " | ".join(f"{float(f'{x:.3g}'):,.0f}" for x in (*figures, speed.peak_memory_mb))


def measure(scratch: Path, multi30k: Path, only: list[str]) -> dict[str, str]:
    """`only` has parts of the wanted rows' names."""
    models = {model: (None, settings) for model, settings in WORDS.items()}
    write_sentences(multi30k, scratch / "text")
    for preset in map("wmt18-{}".format, SENTENCES):
        models[f"`{preset}`"] = scratch / "text", {"config": preset, "seconds": 3}
    return {
        model: apart("models.row", scratch, data=data, settings=settings)
        for model, (data, settings) in models.items()
        if any(part in model for part in only or [""])
    }


def table(rows: dict[str, str]) -> str:
    return "\n".join(f"| {model} | {figures} |" for model, figures in rows.items())
