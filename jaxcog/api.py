"""The functions that `import jaxcog` offers. JAX is imported only once there is work for it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxcog.analysis.machine import Speed
from jaxcog.config import Config, load_config
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import with_names_of
from jaxcog.errors import JaxcogError
from jaxcog.runs.request import resolve, with_image_width
from jaxcog.runs.run import Run
from jaxcog.runs.sweeps import Point, plan_sweep


def train(
    data: str | Path | None = None,
    *,
    out: str | Path | None = None,
    config: Config | str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Run:
    """Train, decode and score, as `jaxcog train` does.

    `data` is a file or folder; the bundled romance9 by default. `config` is a preset's name, a
    TOML file or a `Config`, and `settings` change it: `train(languages=["es", "it"], seeds=5)`.
    """
    request = resolve(data, out, config, resume, settings)
    from jaxcog.runs.training import train_runs

    train_runs([request], request.folder.path, progress)
    return Run(request.folder.path, trust=True)


def load(path: str | Path, *, trust: bool = False, **decoding: Any) -> Run:
    """Open a run folder, or a point of a sweep.

    `trust` lets the code of a user's own architecture run. `decoding` changes how the run
    predicts and is evaluated: `load(path, beam=20, sources="all")`.
    """
    return Run(path, trust=trust, **decoding)


def sweep(
    data: str | Path | None = None,
    *,
    vary: Mapping[str, Sequence[Any]],
    out: str | Path | None = None,
    config: Config | str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    **settings: Any,
) -> list[Point]:
    """Train every combination of the values in `vary`. Returns the points, best on dev first."""
    return plan_sweep(data, vary, out, config, resume, settings).train(progress)


def bench(
    data: str | Path | None = None,
    *,
    config: Config | str | Path | None = None,
    seconds: float = 10,
    **settings: Any,
) -> Speed:
    """Train for about `seconds` as `train` would, then decode, and return the speed of both."""
    config = load_config(config, **settings)
    if config.setup == "smt":
        raise JaxcogError("bench times the neural setups, and smt is none. Choose another setup.")
    if not seconds > 0:
        raise JaxcogError(f"seconds must be more than 0, not {seconds}.")
    corpus = read_corpus(data, config)
    config = with_names_of(corpus, config)
    from jaxcog.analysis.throughput import measure

    return measure(corpus, with_image_width(config, corpus), seconds)
