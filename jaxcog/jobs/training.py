"""Train prepared jobs, into their folders or in memory. Every command that trains ends here."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from jaxcog.engine.fit import Callback
from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.hardware.startup import tuned
from jaxcog.exceptions import JaxcogError
from jaxcog.files import check_writable
from jaxcog.jobs.cohorts import Cohorts, JobSeed
from jaxcog.jobs.job import Job
from jaxcog.jobs.programs import programs
from jaxcog.models.registry import with_code_loaded
from jaxcog.models.user_code import user_code
from jaxcog.predicting.system import System
from jaxcog.results import Watcher
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.code import check_unedited, store_code
from jaxcog.runs.folder import locked
from jaxcog.runs.repair import repair
from jaxcog.runs.seeds import finish_run


@tuned()
def train(
    jobs: Sequence[Job],
    root: Path | None = None,
    *,
    progress: bool = False,
    profile: bool = False,
    watchers: Sequence[Watcher] = (),
    callbacks: Sequence[Callback] = (),
) -> list[System]:
    """Train the seeds that some jobs lack.

    Args:
        jobs: Jobs with folders, whose seeds are scored and stored there, or jobs with none.
        root: The folder for checkpoints and the profile. By default, the first job's.
        progress: Show progress on stderr, or in a notebook.
        profile: Trace a few steps, into `root`.
        watchers: A user's functions, which get an `EpochEnd` after each epoch.
        callbacks: Further callbacks for the engine.

    Returns:
        For jobs without folders, a system for each cohort of seeds that trained together.
    """
    root = root or (jobs[0].folder.path if jobs[0].folder else None)
    cohorts = Cohorts(root, progress and is_first_host(), profile, watchers, callbacks)
    jobs = [replace(job, config=with_code_loaded(job.config)) for job in _unfinished(jobs)]
    planned = programs(jobs)  # before anything is written, so that a wrong model leaves no folder
    with _writing(jobs, root) if root and jobs else contextlib.nullcontext():
        for plan, group in planned:
            cohorts.train(plan, [JobSeed(job, seed) for job in group for seed in job.config.seeds])
            for job in group:
                if job.folder and is_first_host():
                    finish_run(job.folder)
    return cohorts.in_memory


def _unfinished(jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs that lack a seed, once the damaged seeds of their runs are set aside."""
    for folder in (job.folder for job in jobs if is_first_host()):
        if folder and folder.exists() and os.access(folder.path, os.W_OK):
            with locked(folder.path):
                repair(folder)
    wait_for_hosts()
    return [job for job in jobs if not (job.folder and job.folder.has_finished(job.config.seeds))]


@contextlib.contextmanager
def _writing(jobs: Sequence[Job], root: Path) -> Iterator[None]:
    """Lock the jobs' folders and begin their runs. Remove the checkpoints if all goes well."""
    runs = [(job, job.folder, user_code(job.config)) for job in jobs if job.folder]
    check_writable(root)
    for _, folder, code in runs:
        check_unedited(folder.path, code)
    wait_for_hosts()
    try:
        with contextlib.ExitStack() as locks:
            for job, folder, code in runs if is_first_host() else ():
                locks.enter_context(locked(folder.path))
                job.check_folder()  # again, now that no other job can get in between
                notes = job.init_run.edits if job.init_run else {}
                folder.start(job.config, job.reading.corpus, job.reading.name, **notes)
                store_code(folder.path, code)
            if is_first_host():
                seeds = (JobSeed(job, seed) for job in jobs for seed in job.config.seeds)
                replicas = {seed.name(root): seed.job.config.replicas_per_seed for seed in seeds}
                Checkpoints.set_aside_damaged(root / "checkpoints", replicas)
            wait_for_hosts()
            yield
            if is_first_host():
                Checkpoints.remove_all(root / "checkpoints")
            wait_for_hosts()
    except OSError as error:
        raise JaxcogError(
            f"Could not write to {root}: {error.strerror or error}. What was saved is intact: fix "
            "that, then run the same command with --resume."
        ) from None
