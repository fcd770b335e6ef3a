"""Train whatever some runs still lack."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.hardware.platform import warn_of_unused_hardware
from jaxcog.engine.hardware.startup import tuned
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.schedule import SCHEDULE_VERSION
from jaxcog.exceptions import JaxcogError
from jaxcog.files import check_writable
from jaxcog.jobs.cohorts import Cohorts
from jaxcog.jobs.request import Request, by_program
from jaxcog.models.registry import source_of
from jaxcog.runs.checkpoints import Checkpoints, check_unedited
from jaxcog.runs.folder import locked
from jaxcog.runs.repair import repair
from jaxcog.runs.seeds import Job, finish_run


@tuned()
def train_runs(
    requests: Sequence[Request], root: Path, is_shown: bool, profile: bool = False
) -> None:
    """Train and store the missing seeds. Checkpoints and a profile go under `root`."""
    for request in requests if is_first_host() else ():
        if request.folder.exists() and os.access(request.folder.path, os.W_OK):
            with locked(request.folder.path):
                repair(request.folder)
    wait_for_hosts()
    requests = [request for request in requests if not request.is_done]
    if requests:
        check_writable(root)
    groups = by_program(requests)
    # Before anything is written, so that a wrong model leaves no folder behind.
    plans = [_plan(group[0]) for group in groups]
    wait_for_hosts()
    with contextlib.ExitStack() as stack, _write_errors(root):
        for request in requests if is_first_host() else ():
            stack.enter_context(locked(request.folder.path))
            request.check()  # again, now that no other job can get in between
            request.folder.start(request.config, request.corpus, request.name, SCHEDULE_VERSION)
        jobs_of = [[job for request in group for job in _jobs(request, root)] for group in groups]
        if is_first_host():
            members = {job.name: job.config.members for jobs in jobs_of for job in jobs}
            Checkpoints.drop_damaged(root / "checkpoints", members)
        wait_for_hosts()
        for plan, group, jobs in zip(plans, groups, jobs_of):
            cohorts = Cohorts(root, is_shown and is_first_host(), profile)
            if plan:
                cohorts.train_neural(plan, jobs)
            else:
                cohorts.train_phrase_based(group[0].trained_corpus, jobs)
            profile = False
            for request in group if is_first_host() else ():
                finish_run(request.folder)
        if is_first_host() and requests:
            Checkpoints.remove_all(root / "checkpoints")
        wait_for_hosts()


def _plan(request: Request) -> Plan | None:
    """Return the plan of a neural run, once its model is known to suit it. SMT needs none."""
    config = request.config
    if config.setup == "smt":
        return None
    plan = Plan(request.trained_corpus, config)
    warn_of_unused_hardware(config)
    for copy in request.folder.path.glob("seeds/*/architecture.py"):
        check_unedited(copy, source_of(plan.network.architecture), config.architecture)
    return plan


def _jobs(request: Request, root: Path) -> list[Job]:
    name = request.folder.path.relative_to(root)
    return [Job(request.folder, request.config, s, f"{name}:{s}") for s in request.config.seeds]


@contextlib.contextmanager
def _write_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JaxcogError(
            f"Could not write to {root}: {error.strerror or error}. What was saved is intact: mend "
            "that, then run the same command with --resume."
        ) from None
