"""Train whatever some runs still lack."""

import contextlib
import os
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import jax
import numpy as np

from jaxcog.config import Config
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.engine import memory
from jaxcog.engine.cores import cores
from jaxcog.engine.devices import is_first_host, wait_for_hosts
from jaxcog.engine.platform import kernels_for, platform, warn_of_unused_hardware
from jaxcog.engine.program import COMPILING
from jaxcog.engine.schedule import SCHEDULE_VERSION
from jaxcog.engine.startup import tuned
from jaxcog.errors import JaxcogError, some, warn
from jaxcog.files import check_writable
from jaxcog.kernels.library import using
from jaxcog.models.registry import source_of
from jaxcog.runs.checkpoints import Checkpoints, check_unedited
from jaxcog.runs.cohorts import NeuralPlan
from jaxcog.runs.folder import locked
from jaxcog.runs.jobs import Job, finish_run, store_seed
from jaxcog.runs.phrase_based import PhrasePlan
from jaxcog.runs.progress import progress, traced
from jaxcog.runs.repair import repair
from jaxcog.runs.request import Request, by_program
from jaxcog.runs.scoring import exam_of, sit


@tuned()
def train_runs(
    requests: Sequence[Request], root: Path, is_shown: bool, profile: bool = False
) -> None:
    """Checkpoints, and the trace if `profile` asks for one, go under `root`."""
    for request in requests if is_first_host() else ():
        if request.folder.exists() and os.access(request.folder.path, os.W_OK):
            with locked(request.folder.path):
                repair(request)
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
            _train_jobs(plan, jobs, root, is_shown and is_first_host(), profile)
            profile = False
            for request in group if is_first_host() else ():
                finish_run(request.folder)
        if is_first_host() and requests:
            Checkpoints.remove_all(root / "checkpoints")
        wait_for_hosts()


def _plan(request: Request) -> NeuralPlan | PhrasePlan:
    corpus, config = trained_corpus(request.corpus, request.config), request.config
    if config.setup == "smt":
        return PhrasePlan(corpus, config)
    plan = NeuralPlan(corpus, config)
    warn_of_unused_hardware(config)
    for copy in request.folder.path.glob("seeds/*/architecture.py"):
        check_unedited(copy, _source(plan), config.architecture)
    return plan


def _source(plan: NeuralPlan | PhrasePlan) -> bytes | None:
    return source_of(plan.network.architecture) if isinstance(plan, NeuralPlan) else None


def _jobs(request: Request, root: Path) -> list[Job]:
    name = request.folder.path.relative_to(root)
    return [Job(request.folder, request.config, s, f"{name}:{s}") for s in request.config.seeds]


def _train_jobs(
    plan: NeuralPlan | PhrasePlan, jobs: Sequence[Job], root: Path, is_shown: bool, profile: bool
) -> None:
    """Train the jobs in cohorts, and in smaller ones whenever a device runs short of memory."""
    most = plan.seeds_at_once()
    while True:
        wait_for_hosts()
        cohorts = _cohorts(jobs, root / "checkpoints", most)
        wait_for_hosts()
        try:
            for number, cohort in enumerate(cohorts, 1):
                chunk = f" (chunk {number} of {len(cohorts)})" * (len(cohorts) > 1)
                _train_cohort(plan, cohort, root, chunk, is_shown, profile)
                profile = False
            return
        except memory.OutOfDeviceMemory as error:
            most = _fewer(len(cohort), plan.config.members, error)
            warn(f"{len(cohort)} seeds at once need too much memory. Going on with {most}.")


def _fewer(seeds: int, members: int, error: memory.OutOfDeviceMemory) -> int:
    """Return how many seeds to try next, or raise the error if fewer cannot help."""
    devices = 1 if platform() == "cpu" else jax.device_count()
    on_each = -(-seeds * members // devices)
    if on_each == 1 or seeds == 1 or not error.is_on_every_host:
        raise error
    return int(np.clip(max(1, int(on_each * error.share)) * devices // members, 1, seeds - 1))


def _cohorts(jobs: Sequence[Job], root: Path, most: int) -> list[list[Job]]:
    """Group the unfinished jobs by their checkpoint, begun ones first, in chunks of like size."""
    latest, groups = Checkpoints.latest_in(root), defaultdict(list)
    for job in sorted(jobs, key=lambda job: job.name not in latest):
        if not job.is_done:
            groups[latest.get(job.name)].append(job)
    return [
        [group[index] for index in chunk]
        for group in groups.values()
        for chunk in np.array_split(range(len(group)), -(-len(group) // most))
    ]


def _train_cohort(
    plan: NeuralPlan | PhrasePlan,
    jobs: Sequence[Job],
    root: Path,
    chunk: str,
    is_shown: bool,
    profile: bool,
) -> None:
    config, directions = plan.config, scored_directions(plan.corpus, plan.config)
    checkpoints = Checkpoints(root / "checkpoints", [job.name for job in jobs], _source(plan))
    size = f"{len(directions)} directions × {len(jobs) * config.members} replicas"
    title = f"Training {config.setup} in {root}: {size}{chunk}, {_where(config, len(jobs))}"
    at_start = COMPILING.seconds
    with progress(title, is_shown) as report, memory.exhaustion():
        trained = plan.train(
            jobs, checkpoints, traced(root / "profile", report) if profile else report
        )
    start, in_training = time.perf_counter(), COMPILING.seconds
    exams = [exam_of(split, directions) for split in trained.splits]
    try:
        with memory.exhaustion():
            seeds = [job.seed for job in jobs]
            results = sit(trained.predictor, seeds, exams, config, plan.images)
    except memory.OutOfDeviceMemory as error:
        if error.is_on_every_host:
            checkpoints.keep_finished_training()
        raise
    seconds = {
        "compile_s": COMPILING.seconds - at_start,
        "train_s": trained.seconds,
        "decode_s": time.perf_counter() - start - (COMPILING.seconds - in_training),
    }
    if is_first_host():
        for index, job in enumerate(jobs):
            with using(kernels_for(config)):
                store_seed(
                    job,
                    trained,
                    index,
                    results[index],
                    {k: s / len(jobs) for k, s in seconds.items()},
                )
        checkpoints.remove()
    wait_for_hosts()  # the next cohort reads the checkpoints


def _where(config: Config, seeds: int) -> str:
    """Name the devices that some seeds train on, and those that they leave idle."""
    if config.setup == "smt":
        return f"on {cores()} CPU cores"
    if platform() == "cpu":
        return f"on {cores() * jax.process_count()} CPU cores ({kernels_for(config)})"
    used, idle = np.split(
        np.array(jax.devices()), [min(seeds * config.members, jax.device_count())]
    )
    text = f"on {len(used)} × {used[0].device_kind} ({kernels_for(config)})"
    return text + f"; idle for want of replicas: {some(idle)}" * (len(idle) > 0)


@contextlib.contextmanager
def _write_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JaxcogError(
            f"Could not write to {root}: {error.strerror or error}. What was saved is intact: mend "
            "that, then run the same command with --resume."
        ) from None
