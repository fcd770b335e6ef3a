"""How long jaxcog takes to reach the best dev accuracy of Yoyodyne (Wiemerslage et al. 2024).

    python3 -m venv yoyodyne && yoyodyne/bin/pip install yoyodyne==0.5.27
    python -m benchmarks.speed DATA yoyodyne --yoyodyne yoyodyne/bin/yoyodyne [--only rum,pointer]

Each of SIGMORPHON's training files has its dev file beside it. Yoyodyne trains the models of its
example configs with its example trainer, and its most accurate one counts. jaxcog trains one
seed at each of some sizes, until it is as accurate. Both are timed as whole commands. jaxcog has a
warm compilation cache, and the time from a cold one is shown too.
"""

import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import jaxcog
from jaxcog.reading.layouts.lexicons import siblings

# Each one's class, embedding and hidden sizes, batch size and optimiser, with its learning rate.
MODELS = {
    "soft": ("SoftAttentionLSTMModel", 300, 100, 20, "Adadelta", 1.0),
    "hard": ("HardAttentionLSTMModel", 200, 400, 32, "Adam", 0.001),
    "pointer": ("PointerGeneratorLSTMModel", 300, 100, 32, "Adam", 0.001),
}
DROPOUT = 0.3
SIZES = "members=1 budget=0.5", "members=1", "members=2", "members=4", "members=8"


def seconds_of(command: list, **options: Any) -> float:
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    if done.returncode:
        sys.exit(done.stderr)
    return time.perf_counter() - start


def made(kind: str, **arguments: Any) -> dict[str, Any]:
    return {"class_path": kind, "init_args": arguments}


def peer_config(name: str, train: Path, folder: Path) -> dict[str, Any]:
    kind, embedding, hidden, batch, optimiser, rate = MODELS[name]
    (dev,) = (path for path, part in siblings(train).items() if part == "dev")
    has_tags = train.read_text(encoding="utf-8").partition("\n")[0].count("\t") == 2
    sizes = {"embedding_size": embedding, "hidden_size": hidden, "dropout": DROPOUT}
    encoder = made("yoyodyne.models.modules.LSTMEncoder", **sizes)
    return {
        "seed_everything": 0,
        "data": {"train": str(train), "val": str(dev), "model_dir": str(folder)}
        | {"batch_size": batch}
        | ({"features_col": 3} if has_tags else {"target_sep": " "}),
        "model": made(
            f"yoyodyne.models.{kind}",
            source_encoder=encoder,
            features_encoder=encoder if has_tags else False,
            embedding_size=embedding,
            decoder_hidden_size=hidden,
            decoder_dropout=DROPOUT,
            optimizer=made(f"torch.optim.{optimiser}", lr=rate),
        ),
        "trainer": {
            "precision": 32,  # on a CPU its bf16-mixed is no faster, and fails in hard attention
            "gradient_clip_val": 3,
            "max_epochs": 100,
            "enable_progress_bar": False,
            "logger": made("lightning.pytorch.loggers.CSVLogger", save_dir=str(folder)),
            "callbacks": [
                made("lightning.pytorch.callbacks.EarlyStopping", monitor="val_loss", patience=10)
            ],
        },
        "checkpoint": {"monitor": "val_accuracy", "mode": "max"},
    }


def peer(program: Path, name: str, train: Path) -> tuple[float, float]:
    """Return the best dev accuracy of one of Yoyodyne's models, and its job's seconds."""
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch, "config.yaml")
        config.write_text(json.dumps(peer_config(name, train, config.parent)))
        seconds = seconds_of([program, "fit", "--config", config], cwd=scratch)
        log = csv.DictReader(next(config.parent.rglob("metrics.csv")).read_text().splitlines())
        epochs = [round(100 * float(r["val_accuracy"]), 2) for r in log if r["val_accuracy"]]
    place = f"at epoch {epochs.index(max(epochs)) + 1} of {len(epochs)}"
    print(f"{train.name}: Yoyodyne {name}, {max(epochs)}% {place}, {seconds:.0f} s", flush=True)
    return max(epochs), seconds


def ours(size: str, train: Path) -> tuple[float, float]:
    """Return jaxcog's dev accuracy at one size, and its job's seconds with a warm cache."""
    with tempfile.TemporaryDirectory() as scratch:
        command = [sys.executable, "-m", "jaxcog", "train", train, "--seeds", "1"]
        command += ["--config", "task", *(f"--set={change}" for change in size.split())]
        env = os.environ | {"JAX_COMPILATION_CACHE_DIR": f"{scratch}/cache"}
        cold, warm = (seconds_of([*command, "--out", f"{scratch}/{n}"], env=env) for n in "ab")
        (right,) = (s.accuracy for s in jaxcog.load(f"{scratch}/b").scores if s.split == "dev")
    print(f"{train.name}: jaxcog {size}, {right}%, {warm:.1f} s, or {cold:.1f} cold", flush=True)
    return right, warm


def measure(_scratch: Path, program: Path, folder: Path, only: list[str]) -> dict[str, tuple]:
    """Return for each file the peer's best accuracy, its seconds, and ours if we reach that."""
    found, models = {}, [name for name in MODELS if name in only] or MODELS
    for file in sorted(folder.absolute().glob("*train*")):
        if any(part in file.name for part in {*only} - {*models} or [""]):
            tried = [peer(program.absolute(), name, file) for name in models]
            best, theirs = max(tried, key=lambda result: (result[0], -result[1]))
            results = (ours(size, file) for size in SIZES)
            found[file.name] = (
                best,
                theirs,
                next((s for right, s in results if right >= best), None),
            )
    return found


def table(found: dict[str, tuple]) -> str:
    return "\n".join(
        f"{name}: {best}% is " + (f"reached in {own / theirs:.2f}" if own else "not reached")
        for name, (best, theirs, own) in found.items()
    )
