"""Train whatever some runs still lack."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.hardware.startup import tuned
from jaxcog.engine.train.schedule import SCHEDULE_VERSION
from jaxcog.exceptions import JaxcogError
from jaxcog.files import check_writable
from jaxcog.jobs.cohorts import Cohorts
from jaxcog.jobs.programs import programs
from jaxcog.jobs.request import Request
from jaxcog.metrics.rows import EpochEnd
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.folder import locked
from jaxcog.runs.repair import repair
from jaxcog.runs.seeds import Job, finish_run


@tuned()
def train_runs(
    requests: Sequence[Request],
    root: Path,
    is_shown: bool,
    profile: bool = False,
    callbacks: Sequence[Callable[[EpochEnd], object]] = (),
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
    # Before anything is written, so that a wrong model leaves no folder behind.
    planned = programs(requests)
    wait_for_hosts()
    with contextlib.ExitStack() as stack, _write_errors(root):
        for request in requests if is_first_host() else ():
            stack.enter_context(locked(request.folder.path))
            request.check()  # again, now that no other job can get in between
            request.folder.start(request.config, request.corpus, request.name, SCHEDULE_VERSION)
        jobs_of = [
            [job for request in group for job in _jobs(request, root)] for _, group in planned
        ]
        if is_first_host():
            members = {job.name: job.config.replicas_per_seed for jobs in jobs_of for job in jobs}
            Checkpoints.drop_damaged(root / "checkpoints", members)
        wait_for_hosts()
        for (plan, group), jobs in zip(planned, jobs_of):
            cohorts = Cohorts(root, is_shown and is_first_host(), profile, callbacks)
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
