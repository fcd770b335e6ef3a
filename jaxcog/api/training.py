"""Train, and time or check what would be trained."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from jaxcog.api.arguments import Callbacks, Place, RunLike, each_of, listed, path_or_none
from jaxcog.benchmarking.machine import Speed
from jaxcog.config import Preset, load_config
from jaxcog.engine.hardware.cluster import join_hosts
from jaxcog.exceptions import JaxcogError
from jaxcog.jobs.choice import chosen_job, prepare_chosen
from jaxcog.jobs.job import default_folder
from jaxcog.jobs.ranking import Point
from jaxcog.jobs.sweeps import plan_sweep
from jaxcog.jobs.unread import refuse_unread
from jaxcog.predicting.run import Run
from jaxcog.reading.read import Data, data_name


class PassedCheck(NamedTuple):
    """This is a rule that an architecture was seen to keep."""

    architecture: str
    rule: str


def train(
    data: Data = None,
    *,
    out: Place | None = None,
    config: Preset = None,
    resume: bool = False,
    progress: bool = True,
    profile: bool = False,
    distributed: bool = False,
    callbacks: Callbacks = (),
    **settings: Any,
) -> Run:
    """Train, decode and score every direction and seed.

    Args:
        data: A file or folder, a DataFrame, a list of dicts or a `Corpus`. By default, romance9.
        out: The run's folder. By default, a new one in `runs/`.
        config: A preset's name, a TOML file or a `Config`. With your own data, and no `setup`,
            `architecture` or `init`, the default is the one that suits that data.
        resume: Go on with what is in `out`, or start it.
        progress: Show progress, on stderr or in a notebook.
        profile: Write a trace for XProf or Perfetto under `out`.
        distributed: Join the other hosts of a cluster job.
        callbacks: Functions that get an `EpochEnd` after each epoch.
        settings: Changes to the config. `architecture`, `loss` and `optimiser` also take the
            class or the function itself, and `init` takes a `Run`.

    Returns:
        The finished run.

    >>> quick = {"setup": "m-nmt+m", "seeds": 1, "epochs": 2, "progress": False}
    >>> two = jaxcog.train(corpus, out="runs/two", **quick)
    >>> [row.epoch for row in two.history]
    [1, 2]
    """
    if distributed:
        join_hosts()
    watchers = listed(callbacks)
    job = prepare_chosen(data, config, settings, path_or_none(out), resume)
    from jaxcog.jobs import training

    training.train([job], progress=progress, profile=profile, watchers=watchers)
    return job.run()


def sweep(
    data: Data = None,
    *,
    vary: Mapping[str, Any] | None = None,
    points: Iterable[Mapping[str, Any]] = (),
    random: int = 0,
    drop: float = 0,
    metric: str = "",
    out: Place | None = None,
    config: Preset = None,
    resume: bool = False,
    progress: bool = True,
    profile: bool = False,
    distributed: bool = False,
    callbacks: Callbacks = (),
    **settings: Any,
) -> list[Point]:
    """Train several points of settings, each as a run of its own. Other arguments are `train`'s.

    Args:
        vary: Each setting's or `options.NAME`'s values. Every combination is a point.
        points: The points themselves, as a dict of settings each.
        random: Draw so many points from `vary`, whose values may then also be a range, such as
            "0.1..0.3" or "log:0.001..0.1", or a SciPy distribution. With `resume`, a greater
            number adds points.
        drop: First train every point for a quarter of its epochs, and drop this share of them.
        metric: Rank by bleu, accuracy or edit_distance. By default, by what picks the epoch.

    Returns:
        The points, the best on dev words first.

    >>> rates = {"learning_rate": [0.0, 0.01]}
    >>> quick = {"setup": "m-nmt+m", "seeds": 1, "epochs": 2, "progress": False}
    >>> points = jaxcog.sweep(corpus, vary=rates, **quick)
    >>> points[0].settings
    {'learning_rate': 0.01}
    """
    if distributed:
        join_hosts()
    watchers = listed(callbacks)
    path = Path(out or default_folder(f"{data_name(data)}-sweep", resume))
    planned = plan_sweep(
        data, path, config, resume, settings, vary or {}, points, random, drop, metric
    )
    return planned.train(progress, profile, watchers)


def merge(*runs: RunLike | Iterable[RunLike], out: Place) -> Run | list[Point]:
    """Join runs, or sweeps, that differ only in their seeds, in the new folder `out`.

    Returns:
        The run, or the sweep's points.

    >>> other = jaxcog.train(corpus, config=run.config, seeds=[7], progress=False)
    >>> jaxcog.merge(run, other, out="runs/both").config.seeds
    (0, 7)
    """
    from jaxcog.jobs import merging

    return merging.merge(list(map(Path, each_of(runs))), Path(out))


def bench(
    data: Data = None,
    *,
    config: Preset = None,
    seconds: float = 10,
    profile: bool = False,
    **settings: Any,
) -> Speed:
    """Train for about `seconds` as `train` would, then decode, and return the speed of both.

    With `profile`, `layers` says how a training step's time divides among the model's layers.

    >>> jaxcog.bench(corpus, seconds=0.1, setup="m-nmt+m", seeds=1, epochs=2).examples_per_s > 0
    True
    """
    if not seconds > 0:
        raise JaxcogError(f"seconds must be more than 0, not {seconds}.")
    job = chosen_job(data, config, settings)
    from jaxcog.benchmarking.throughput import measure

    return measure(job, seconds, profile)


def check(
    architecture: str | type,
    *,
    config: Preset = None,
    on_rule: Callable[[PassedCheck], object] | None = None,
    **settings: Any,
) -> list[PassedCheck]:
    """Test that an architecture keeps the rules that training and beam search rely on.

    Args:
        architecture: A class, or its name, such as `my_model.py:MyModel`.
        on_rule: What to call as each rule is seen to hold.

    Returns:
        The rules. The first one that is broken raises a `JaxcogError`.

    >>> jaxcog.check("gru")[4].rule
    'padding after a word changes nothing'
    """
    checked, rules = load_config(config, **settings | {"architecture": architecture}), []
    from jaxcog.engine import conformance
    from jaxcog.models import registry

    refuse_unread([checked], config, settings)
    for text in conformance.check(registry.architecture(checked.architecture), checked):
        rules.append(PassedCheck(str(checked.architecture), text))
        if on_rule:
            on_rule(rules[-1])
    return rules
