"""Train whatever some runs still lack."""

import contextlib
import shutil
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.engine.devices import COMPILING, is_first_host, kernels_for, wait_for_hosts
from jaxcog.engine.startup import tuned
from jaxcog.errors import JaxcogError
from jaxcog.kernels.library import using
from jaxcog.models.registry import source_of
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.cohorts import NeuralPlan
from jaxcog.runs.folder import locked
from jaxcog.runs.jobs import Job, finish_run, store_seed
from jaxcog.runs.phrase_based import PhrasePlan
from jaxcog.runs.progress import progress, traced
from jaxcog.runs.request import Request, by_program
from jaxcog.runs.scoring import exam_of, sit


@tuned()
def train_runs(
    requests: Sequence[Request], root: Path, is_shown: bool, profile: bool = False
) -> None:
    """Checkpoints, and the trace if `profile` asks for one, go under `root`."""
    requests = [request for request in requests if not request.is_done]
    groups = by_program(requests)
    # Before anything is written, so that a wrong model leaves no folder behind.
    plans = [_plan(group[0]) for group in groups]
    wait_for_hosts()
    with contextlib.ExitStack() as stack, _write_errors(root):
        for request in requests if is_first_host() else ():
            stack.enter_context(locked(request.folder.path))
            request.check()  # again, now that no other job can get in between
            request.folder.start(request.config, request.corpus, request.name)
        wait_for_hosts()
        for plan, group in zip(plans, groups):
            jobs = [
                Job(
                    request.folder,
                    request.config,
                    seed,
                    f"{request.folder.path.relative_to(root)}:{seed}",
                )
                for request in group
                for seed in request.config.seeds
            ]
            cohorts = _cohorts(jobs, root / "checkpoints", plan.seeds_at_once())
            wait_for_hosts()
            for number, cohort in enumerate(cohorts, 1):
                chunk = f" (chunk {number} of {len(cohorts)})" * (len(cohorts) > 1)
                _train_cohort(plan, cohort, root, chunk, is_shown and is_first_host(), profile)
                profile = False
            for request in group if is_first_host() else ():
                finish_run(request.folder)
        if is_first_host() and requests:
            shutil.rmtree(root / "checkpoints", ignore_errors=True)
        wait_for_hosts()


def _plan(request: Request) -> NeuralPlan | PhrasePlan:
    corpus, config = trained_corpus(request.corpus, request.config), request.config
    if config.setup == "smt":
        return PhrasePlan(corpus, config)
    plan = NeuralPlan(corpus, config)
    for copy in request.folder.path.glob("seeds/*/architecture.py"):
        if copy.read_bytes() != source_of(plan.network.architecture):
            raise JaxcogError(
                f"{config.architecture} has changed since {request.folder.path} was trained. Put "
                f"back {copy}, or train a new run."
            )
    return plan


def _cohorts(jobs: Sequence[Job], root: Path, most: int) -> list[list[Job]]:
    """Those that have a checkpoint, then the other jobs in chunks of like size."""
    named = {job.name: job for job in jobs}
    begun = [
        [named[name] for name in names]
        for names in Checkpoints.cohorts_in(root)
        if set(names) <= set(named)
    ]
    taken = {job.name for cohort in begun for job in cohort}
    fresh = [job for job in jobs if not job.is_done and job.name not in taken]
    chunks = np.array_split(range(len(fresh)), -(-len(fresh) // most)) if fresh else []
    return [c for c in begun if not all(job.is_done for job in c)] + [
        [fresh[i] for i in c] for c in chunks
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
    checkpoints = Checkpoints(root / "checkpoints", [job.name for job in jobs])
    size = f"{len(directions)} directions × {len(jobs) * config.members} replicas"
    title = f"Training {config.setup} in {root}: {size}{chunk}"
    at_start = COMPILING.seconds
    with progress(title, is_shown) as report:
        trained = plan.train(
            jobs, checkpoints, traced(root / "profile", report) if profile else report
        )
    start, in_training = time.perf_counter(), COMPILING.seconds
    exams = [exam_of(split, directions) for split in trained.splits]
    results = sit(trained.predictor, [job.seed for job in jobs], exams, config, plan.images)
    seconds = {
        "compile_s": COMPILING.seconds - at_start,
        "train_s": trained.seconds,
        "decode_s": time.perf_counter() - start - (COMPILING.seconds - in_training),
    }
    if is_first_host():
        for index, job in enumerate(jobs):
            if job.is_done:
                continue
            with using(kernels_for(config)):
                store_seed(
                    job,
                    trained,
                    index,
                    results[index],
                    {k: s / len(jobs) for k, s in seconds.items()},
                )
        checkpoints.remove()


@contextlib.contextmanager
def _write_errors(root: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise JaxcogError(
            f"Could not write to {root}: {error.strerror or error}. What was saved is intact: mend "
            "that, then run the same command with --resume."
        ) from None
