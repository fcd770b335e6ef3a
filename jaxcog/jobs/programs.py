"""Group jobs by the compiled program that trains them, and plan each program."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from jaxcog.config import Config, option_in
from jaxcog.engine.conformance import require_rules, settings_read_by, trace_steps
from jaxcog.engine.hardware.platform import warn_of_unused_hardware
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.dry import dry_cost
from jaxcog.engine.train.settings import HYPERPARAMETERS
from jaxcog.jobs.fine_tuning import origin_of
from jaxcog.jobs.job import Job
from jaxcog.models.settings import ARCHITECTURES


def programs(jobs: Sequence[Job]) -> list[tuple[Plan | None, list[Job]]]:
    """Return each program's plan and its jobs. SMT needs no plan.

    Jobs train as one program if they differ only in seeds, in HYPERPARAMETERS, and in options that
    the user's code can take as JAX scalars.
    """
    found = []
    options = {key for job in jobs for key in _numeric_options(job.config)}
    for alike in _grouped(jobs, {*HYPERPARAMETERS, *options}):
        plan, keys = plan_of(alike[0]), (*HYPERPARAMETERS, *options)
        varied = [key for key in keys if len({job.config.value_of(key) for job in alike}) > 1]
        first, *others = _grouped(alike, [key for key in varied if plan and _can_vary(plan, key)])
        found += [(plan, first), *((plan_of(group[0]), group) for group in others)]
    return found


def plan_of(job: Job) -> Plan | None:
    """Return the plan of a neural job, once its model is known to suit it."""
    if not job.config.is_neural:
        return None
    origin = origin_of(job.init_run, job.config, job.corpus) if job.init_run else None
    plan = Plan(job.corpus, job.config, origin=origin, split_of=job.split)
    plan.check()
    if job.config.architecture not in ARCHITECTURES:
        require_rules(plan.network.architecture, job.config)
    warn_of_unused_hardware()
    return plan


def _numeric_options(config: Config) -> list[str]:
    keys = [f"options.{name}" for name in config.given_options]
    return [key for key in keys if type(config.value_of(key)) in (int, float)]


def _grouped(jobs: Iterable[Job], free: Collection[str]) -> list[list[Job]]:
    """Group the jobs that differ only in their seeds and in the `free` settings or options."""
    groups: dict[Config, list[Job]] = {}
    for job in jobs:
        keys = [key for key in (*HYPERPARAMETERS, *_numeric_options(job.config)) if key in free]
        groups.setdefault(job.config.replace(seeds=1, **dict.fromkeys(keys, 0)), []).append(job)
    return list(groups.values())


def _can_vary(plan: Plan, key: str) -> bool:
    """Tell whether a hyperparameter or an option can differ between one program's replicas."""
    config, option = plan.config, {option_in(key): np.float32(1)}
    try:
        if key in HYPERPARAMETERS:  # a user's code would get only one value from its config
            is_ours = config.architecture in ARCHITECTURES and not config.loss
            return is_ours or key not in settings_read_by(plan.network.architecture, config)
        dry_cost(plan.network, plan.extras, option)
        trace_steps(plan.network, option)
    except Exception:  # the user's code may fail in any way on what is not a number yet
        return False
    # Extra inputs are made on the host, and a float32 scalar would widen bfloat16 arithmetic.
    return not plan.extras and config.precision == "float32"
