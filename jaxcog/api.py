"""These are the functions that `import jaxcog` offers.

JAX is imported only once there is work for it.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxcog.analysis.machine import Speed
from jaxcog.config import Config, load_config
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import completed
from jaxcog.engine.hardware.startup import join_hosts
from jaxcog.exceptions import JaxcogError
from jaxcog.jobs.request import resolve
from jaxcog.jobs.sweeps import Point, plan_sweep
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.runs.run import Run


def train(
    data: str | Path | None = None,
    *,
    out: str | Path | None = None,
    config: Config | str | Path | None = None,
    resume: bool = False,
    progress: bool = True,
    profile: bool = False,
    distributed: bool = False,
    **settings: Any,
) -> Run:
    """Train, decode and score, as `jaxcog train` does.

    `data` is a file or folder; the bundled romance9 by default. `config` is a preset's name, a
    TOML file or a `Config`, and `settings` change it: `train(languages=["es", "it"], seeds=5)`.
    `profile` writes a trace under `out`, and `distributed` joins the other hosts of a cluster job.
    """
    if distributed:
        join_hosts()
    request = resolve(data, out, config, resume, settings)
    from jaxcog.jobs.training import train_runs

    train_runs([request], request.folder.path, progress, profile)
    run = Run(request.folder.path, trust=True)
    run.corpus = request.trained_corpus  # which saves reading it back
    return run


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
    profile: bool = False,
    distributed: bool = False,
    **settings: Any,
) -> list[Point]:
    """Train every combination of the values in `vary`. Returns the points, best on dev first."""
    if distributed:
        join_hosts()
    return plan_sweep(data, vary, out, config, resume, settings).train(progress, profile)


def bench(
    data: str | Path | None = None,
    *,
    config: Config | str | Path | None = None,
    seconds: float = 10,
    **settings: Any,
) -> Speed:
    """Train for about `seconds` as `train` would, then decode, and return the speed of both."""
    preset, config = config, load_config(config, **settings)
    if config.setup == "smt":
        raise JaxcogError("bench times the neural setups, and smt is none. Choose another setup.")
    if not seconds > 0:
        raise JaxcogError(f"seconds must be more than 0, not {seconds}.")
    corpus = read_corpus(data, config)
    config = completed(corpus, config)
    warn_of_unread([config], preset)
    from jaxcog.analysis.throughput import measure

    return measure(corpus, config, seconds)


def check(
    architecture: str, *, config: Config | str | Path | None = None, **settings: Any
) -> Iterator[str]:
    """Yield each rule that an architecture keeps, and raise at the first that it breaks."""
    checked = load_config(config, **settings | {"architecture": architecture})
    from jaxcog.engine import conformance
    from jaxcog.models import registry

    yield from conformance.check(registry.architecture(architecture), checked)
    warn_of_unread([checked], config)
