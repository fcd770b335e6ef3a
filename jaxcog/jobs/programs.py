"""Group runs by the program that trains them, and plan each program."""

from collections.abc import Collection, Iterable, Sequence

import numpy as np

from jaxcog.config import Config
from jaxcog.engine.conformance import trace_steps
from jaxcog.engine.hardware.platform import warn_of_unused_hardware
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.dry import dry_cost
from jaxcog.engine.train.settings import HYPERPARAMETERS
from jaxcog.jobs.request import Request
from jaxcog.jobs.starting import origin_of
from jaxcog.models.registry import source_of
from jaxcog.runs.checkpoints import check_unedited


def programs(requests: Sequence[Request]) -> list[tuple[Plan | None, list[Request]]]:
    """Return each program's plan and its runs. SMT needs no plan.

    Runs train as one program if they differ only in seeds, in HYPERPARAMETERS, and in options that
    the user's code can take as JAX scalars.
    """
    found = []
    numbers = {name for request in requests for name in _numbers(request.config)}
    for alike in _grouped(requests, numbers):
        plan = _plan(alike[0])
        values = {name: {r.config.given_options.get(name) for r in alike} for name in numbers}
        traced = [name for name in numbers if len(values[name]) > 1 and _can_vary(plan, name)]
        first, *others = _grouped(alike, traced)
        found += [(plan, first), *((_plan(group[0]), group) for group in others)]
    return found


def _numbers(config: Config) -> list[str]:
    names = config.given_options
    return [name for name in names if type(config.value_of(f"options.{name}")) in (int, float)]


def _grouped(requests: Iterable[Request], options: Collection[str]) -> list[list[Request]]:
    groups: dict[Config, list[Request]] = {}
    for request in requests:
        varied = [f"options.{name}" for name in _numbers(request.config) if name in options]
        key = request.config.replace(seeds=1, **dict.fromkeys([*HYPERPARAMETERS, *varied], 0))
        groups.setdefault(key, []).append(request)
    return list(groups.values())


def _can_vary(plan: Plan | None, name: str) -> bool:
    """Tell whether training and decoding can be traced with an option as an unknown scalar."""
    # Extra inputs are made on the host, and a float32 scalar would widen bfloat16 arithmetic.
    if not plan or plan.extras or plan.config.precision != "float32":
        return False
    try:
        dry_cost(plan.network, plan.extras, {name: np.float32(1)})
        trace_steps(plan.network, {name: np.float32(1)})
    except Exception:  # the user's code may fail in any way on what is not a number yet
        return False
    return True


def _plan(request: Request) -> Plan | None:
    """Return the plan of a neural run, once its model is known to suit it."""
    config, corpus = request.config, request.trained_corpus
    if config.setup == "smt":
        return None
    plan = Plan(corpus, config, origin=origin_of(config, corpus))
    plan.check()
    warn_of_unused_hardware(config)
    for copy in request.folder.path.glob("seeds/**/architecture.py"):
        check_unedited(copy, source_of(plan.network.architecture), config.architecture)
    return plan
