"""A cohort is the seeds that train together. Each is fitted, scored and stored before the next."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import jax
import numpy as np

from jaxcog.data.corpus import Corpus
from jaxcog.data.selection import scored_directions
from jaxcog.data.splits import Splitter
from jaxcog.engine.fit import fit
from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.hardware.platform import kernels_for, platform
from jaxcog.engine.hardware.program import COMPILING
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.replica import Replica
from jaxcog.exceptions import warn
from jaxcog.jobs.checkpointing import Checkpointing
from jaxcog.jobs.progress import Profiling, ProgressBar, progress, where
from jaxcog.jobs.watching import Watching
from jaxcog.kernels.library import using
from jaxcog.metrics.fitted import Fitted
from jaxcog.metrics.heldout import decode_held_out, held_out_words
from jaxcog.metrics.rows import EpochEnd
from jaxcog.models.registry import source_of
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.seeds import Job, store_seed
from jaxcog.smt.fit import fit_phrase_based, partner_for


@dataclass
class Cohorts:
    root: Path  # of the checkpoints and the profile
    is_shown: bool
    profile: bool
    callbacks: Sequence[Callable[[EpochEnd], object]] = ()

    def train_phrase_based(self, corpus: Corpus, jobs: Sequence[Job]) -> None:
        """Fit one seed at a time. Each is stored as it ends, so there is nothing to checkpoint."""
        splitter, left = Splitter(corpus, jobs[0].config), [job for job in jobs if not job.is_done]
        wait_for_hosts()
        for number, job in enumerate(left, 1):
            with self._progress(corpus, [job], number, len(left)):
                splits = [splitter(job.seed, fold) for fold in job.config.each_fold]
                fitted = fit_phrase_based(splits, job.config)
            _score_and_store([job], fitted, COMPILING.seconds)
            wait_for_hosts()

    def train_neural(self, plan: Plan, jobs: Sequence[Job]) -> None:
        """Train in cohorts, and in smaller ones whenever a device runs short of memory."""
        most = plan.seeds_at_once()
        while True:
            wait_for_hosts()
            cohorts = _grouped(jobs, self.root / "checkpoints", most)
            wait_for_hosts()
            try:
                for number, cohort in enumerate(cohorts, 1):
                    self._train(plan, cohort, number, len(cohorts))
                return
            except memory.OutOfDeviceMemory as error:
                most = _fewer(len(cohort), plan.config.replicas_per_seed, error)
                warn(f"{len(cohort)} seeds at once need too much memory. Going on with {most}.")

    def _train(self, plan: Plan, jobs: Sequence[Job], number: int, count: int) -> None:
        model, names = plan.network.architecture, [job.name for job in jobs]
        checkpoints = Checkpoints(self.root / "checkpoints", names, source_of(model))
        profiling = [Profiling(self.root / "profile")] if self.profile else []
        runs = [job.folder.path for job in jobs for _ in range(job.config.replicas_per_seed)]
        compiled_before = COMPILING.seconds
        with (
            self._progress(plan.corpus, jobs, number, count) as bar,
            contextlib.closing(Checkpointing(checkpoints)) as checkpointing,
            memory.exhaustion(),
        ):
            fitted = fit(
                plan.corpus,
                plan.config,
                callbacks=[*profiling, Watching(self.callbacks, runs), bar, checkpointing],
                model=model,
                replicas=_replicas(plan, jobs),
                origin=plan.origin,
            )
        fitted.predictor.partner = partner_for(fitted.splits, plan.config)
        try:
            _score_and_store(jobs, fitted, compiled_before)
        except memory.OutOfDeviceMemory as error:
            if error.is_on_every_host:
                checkpointing.keep_finished_training()
            raise
        if is_first_host():
            checkpoints.remove()
        self.profile = False
        wait_for_hosts()  # the next cohort reads the checkpoints

    def _progress(
        self, corpus: Corpus, jobs: Sequence[Job], number: int, count: int
    ) -> contextlib.AbstractContextManager[ProgressBar]:
        config = jobs[0].config
        directions, replicas = (
            len(scored_directions(corpus, config)),
            len(jobs) * config.replicas_per_seed,
        )
        size = f"{directions} directions × {replicas} replicas"
        size += f" (chunk {number} of {count})" * (count > 1)
        title = f"Training {config.setup} in {self.root}: {size}, {where(config, len(jobs))}"
        return progress(title, self.is_shown)


def _replicas(plan: Plan, jobs: Sequence[Job]) -> list[Replica]:
    """Return the jobs' replicas, each with the version of the schedule that its run began with."""
    replicas = plan.replicas([(job.config, job.seed) for job in jobs])
    versions = np.repeat(
        [job.folder.schedule_version() for job in jobs], plan.config.replicas_per_seed
    )
    return [
        replica._replace(schedule_version=version)
        for replica, version in zip(replicas, versions.tolist())
    ]


def _score_and_store(jobs: Sequence[Job], fitted: Fitted, compiled_before: float) -> None:
    config, folds = jobs[0].config, len(jobs[0].config.each_fold)
    seeds = [job.seed for job in jobs for _ in range(folds)]
    directions = scored_directions(fitted.splits[0].corpus, config)
    start, in_training = time.perf_counter(), COMPILING.seconds
    words = [held_out_words(split, directions) for split in fitted.splits]
    with memory.exhaustion():
        results = decode_held_out(fitted.predictor, seeds, words, config, fitted.extras)
    seconds = {
        "compile_s": COMPILING.seconds - compiled_before,
        "train_s": fitted.seconds,
        "decode_s": time.perf_counter() - start - (COMPILING.seconds - in_training),
    }
    share = {part: total / len(jobs) for part, total in seconds.items()}
    for index, job in enumerate(jobs) if is_first_host() else ():
        with using(kernels_for(config)):
            store_seed(job, fitted, range(index * folds, (index + 1) * folds), results, share)


def _fewer(seeds: int, members: int, error: memory.OutOfDeviceMemory) -> int:
    """Return how many seeds to try next, or raise the error if fewer cannot help."""
    devices = 1 if platform() == "cpu" else jax.device_count()
    on_each = -(-seeds * members // devices)
    if on_each == 1 or seeds == 1 or not error.is_on_every_host:
        raise error
    return int(np.clip(max(1, int(on_each * error.share)) * devices // members, 1, seeds - 1))


def _grouped(jobs: Sequence[Job], root: Path, most: int) -> list[list[Job]]:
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
