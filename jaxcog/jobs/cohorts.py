"""A cohort is the seeds that train together. Each is fitted, scored and stored before the next."""

import contextlib
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

from jaxcog.config import Config
from jaxcog.data.selection import scored_directions
from jaxcog.engine.fit import Callback, fit
from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.devices import is_first_host, wait_for_hosts
from jaxcog.engine.hardware.platform import platform
from jaxcog.engine.hardware.program import COMPILING
from jaxcog.engine.plan import Plan
from jaxcog.exceptions import warn
from jaxcog.jobs.checkpointing import Checkpointing
from jaxcog.jobs.job import Job
from jaxcog.jobs.progress import Profiling, Watching, progress, where
from jaxcog.predicting.heldout import decode_held_out, held_out_words, pooled
from jaxcog.predicting.system import System
from jaxcog.results import Fitted, Watcher
from jaxcog.runs import migrate
from jaxcog.runs.checkpoints import Checkpoints
from jaxcog.runs.phrase_based import loader
from jaxcog.runs.seeds import store_seed
from jaxcog.smt.fit import fit_by_direction, trained_smt


class JobSeed(NamedTuple):
    job: Job
    seed: int

    def name(self, root: Path | None) -> str:
        """Return what a checkpoint under `root` calls the seed."""
        run = self.job.folder.path.relative_to(root) if self.job.folder and root else ""
        return migrate.checkpoint_name(f"{run}:{self.seed}", bool(self.job.config.init))


@dataclass
class Cohorts:
    """This trains seeds, cohort by cohort. Its fields are the arguments of `training.train`."""

    root: Path | None
    progress: bool
    profile: bool
    watchers: Sequence[Watcher]
    callbacks: Sequence[Callback]
    in_memory: list[System] = field(default_factory=list)

    def train(self, plan: Plan | None, seeds: Sequence[JobSeed]) -> None:
        """Train in cohorts, and in smaller ones whenever a device runs short of memory."""
        most = plan.seeds_at_once() if plan else 1
        left = [s for s in seeds if not (s.job.folder and s.job.folder.seed(s.seed).exists())]
        while left:
            wait_for_hosts()
            cohorts = self._grouped(left, most)
            wait_for_hosts()
            try:
                for number, cohort in enumerate(cohorts, 1):
                    self._train(
                        plan, cohort, f" (chunk {number} of {len(cohorts)})" if cohorts[1:] else ""
                    )
                    left = [seed for seed in left if seed not in cohort]
                    wait_for_hosts()  # the next cohort reads the checkpoints
            except memory.OutOfDeviceMemory as error:
                most = _fewer(len(cohort), cohort[0].job.config.replicas_per_seed, error)
                warn(f"{len(cohort)} seeds at once need too much memory. Going on with {most}.")

    def _train(self, plan: Plan | None, seeds: Sequence[JobSeed], chunk: str) -> None:
        job, compiled_before = seeds[0].job, COMPILING.seconds
        config, names = job.config, [seed.name(self.root) for seed in seeds]
        place = f"in {self.root}" if self.root else f"on {job.reading.name}"
        size = f"{len(scored_directions(job.corpus, config))} directions"
        size += f" × {len(seeds) * config.replicas_per_seed} replicas{chunk}"
        title = f"Training {config.setup} {place}: {size}, {where(config, len(seeds))}"
        if job.reason and seeds[0].seed == config.seeds[0]:
            title = f"{job.reason}\n{title}"
        saving = Checkpointing(Checkpoints(self.root / "checkpoints", names)) if self.root else None
        with progress(title, self.progress) as bar, saving or contextlib.nullcontext():
            if plan:
                fitted: Fitted = self._fit(plan, seeds, [bar, saving] if saving else [bar])
            else:
                splits = [job.split(seeds[0].seed, fold) for fold in config.each_fold]
                fitted = fit_by_direction(splits, config, _trainer(config), loader(config))
        system = System(config, fitted.predictor, fitted.splits.__getitem__)
        if not saving:
            self.in_memory.append(system)
            return
        try:
            _score_and_store(seeds, system, fitted, compiled_before)
        except memory.OutOfDeviceMemory as error:
            if error.is_on_every_host:
                saving.keep_finished_training()
            raise
        if is_first_host():
            saving.checkpoints.remove()

    def _fit(self, plan: Plan, seeds: Sequence[JobSeed], last: list[Callback]) -> Fitted:
        replicas, runs = [], []
        for job, seed in seeds:
            replicas += plan.replicas(job.config, seed)
            runs += [job.folder.path if job.folder else Path()] * job.config.replicas_per_seed
        first = [Profiling(self.root / "profile")] if self.profile and self.root else []
        self.profile = False
        with memory.exhaustion():
            callbacks = [*first, *self.callbacks, Watching(self.watchers, runs), *last]
            return fit(plan, replicas, callbacks)

    def _grouped(self, seeds: Sequence[JobSeed], most: int) -> list[list[JobSeed]]:
        """Group seeds by their checkpoint, the begun ones first, in cohorts of like size."""
        latest = Checkpoints.latest_in(self.root / "checkpoints") if self.root else {}
        groups = defaultdict(list)
        for seed in sorted(seeds, key=lambda seed: seed.name(self.root) not in latest):
            groups[latest.get(seed.name(self.root))].append(seed)
        return [
            [group[index] for index in chunk]
            for group in groups.values()
            for chunk in np.array_split(range(len(group)), -(-len(group) // most))
        ]


def _trainer(config: Config) -> Callable[..., bytes]:
    if config.setup == "smt":
        return trained_smt
    from jaxcog.comparative.laws.system import trained_laws

    return partial(trained_laws, effort=config.effort)


def _score_and_store(
    seeds: Sequence[JobSeed], system: System, fitted: Fitted, compiled_before: float
) -> None:
    config, folds = system.config, len(system.config.each_fold)
    directions = scored_directions(seeds[0].job.corpus, config)
    start, in_training = time.perf_counter(), COMPILING.seconds
    words = [held_out_words(split, directions) for split in fitted.splits]
    with memory.exhaustion():
        numbers = [seed for _, seed in seeds for _ in range(folds)]
        results = decode_held_out(system, numbers, words, fitted.extras)
    seconds = {
        "compile_s": COMPILING.seconds - compiled_before,
        "train_s": fitted.seconds,
        "decode_s": time.perf_counter() - start - (COMPILING.seconds - in_training),
    }
    timing = {part: total / len(seeds) for part, total in seconds.items()}
    for index, (job, seed) in enumerate(seeds) if is_first_host() else ():
        assert job.folder
        models = range(index * folds, (index + 1) * folds)
        scores = pooled([results[model] for model in models]).scores(config.setup)
        predictions = [results[model].predictions() for model in models]
        store_seed(job.folder.seed(seed), job.config, fitted, models, scores, predictions, timing)


def _fewer(seeds: int, members: int, error: memory.OutOfDeviceMemory) -> int:
    """Return how many seeds to try next, or raise the error if fewer cannot help."""
    devices = 1 if platform() == "cpu" else jax.device_count()
    on_each = -(-seeds * members // devices)
    if on_each == 1 or seeds == 1 or not error.is_on_every_host:
        raise error
    return int(np.clip(max(1, int(on_each * error.share)) * devices // members, 1, seeds - 1))
