"""Turn data, a preset and settings into a checked job. Every command that trains starts here."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from jaxcog.config import (
    CODE,
    SAME_WORDS,
    SPEED_SETTINGS,
    Config,
    Preset,
    Settings,
    differences,
    preset_settings,
)
from jaxcog.data.corpus import Corpus
from jaxcog.data.overlap import after_earlier_run, leaked_pairs
from jaxcog.data.selection import completed, scored_directions, trained_corpus
from jaxcog.data.splits import Split, Splitter, check_folds
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.jobs.fine_tuning import asked_config
from jaxcog.jobs.unread import refuse_unread
from jaxcog.loading import read_data
from jaxcog.predicting.run import Run
from jaxcog.reading.decisions import Decisions
from jaxcog.reading.draft import Reading
from jaxcog.reading.read import Data, data_name
from jaxcog.runs.folder import RunFolder, is_empty
from jaxcog.runs.stored import StoredRun


@dataclass(frozen=True)
class Job:
    """A job is one config on one corpus, to be trained into a folder or else in memory."""

    config: Config
    reading: Reading  # its corpus has the ancestor too
    folder: RunFolder | None
    reason: str = ""  # why this model, if jaxcog chose it

    @cached_property
    def corpus(self) -> Corpus:
        """Return the corpus without its ancestor."""
        return trained_corpus(self.reading.corpus, self.config)

    @cached_property
    def init_run(self) -> StoredRun | None:
        return StoredRun(self.config.init) if self.config.init else None

    def split(self, seed: int, fold: int) -> Split:
        """Return a seed's split. It holds out no pair that the `init` run has trained on."""
        split = self._splitter(seed, fold)
        if run := self.init_run:
            earlier = run.split_of(*run.start_for(seed, fold), with_lineage=True)
            split = after_earlier_run(self._splitter, split, earlier, run.config)
        return self._splitter.thinned(split, seed)

    def run(self) -> Run:
        """Open the job's finished run."""
        assert self.folder
        run = Run(self.folder.path, architecture=self.config.architecture)
        run.corpus = self.corpus  # which saves reading it back
        return run

    def check_folder(self, resume: bool = True) -> None:
        """Refuse to overwrite anything, or to go on with a run that is not this job's."""
        if not self.folder or is_empty(path := self.folder.path):
            return
        if not self.folder.exists():
            raise JaxcogError(f"{path} exists and is not a run. Choose another folder.")
        if origin := self.folder.manifest().get("saved_from"):
            raise JaxcogError(
                f"{path} was saved from {origin}, so no job can go on with it. To train its "
                f"weights further, give --init {path} and another --out."
            )
        if not resume:
            raise JaxcogError(
                f"{path} already holds a run. Add --resume to go on with it, or choose another "
                "--out."
            )
        if self.folder.manifest()["data"]["fingerprint"] != self.reading.corpus.fingerprint:
            raise JaxcogError(
                f"{path} was started on other data. To go on with the words that it stored, leave "
                "DATA out. Or choose another folder."
            )
        stored = completed(self.reading.corpus, self.folder.config())
        if changes := differences(stored, self.config, ignore=("seeds", *SPEED_SETTINGS)):
            told = (
                f"{key} was {getattr(stored, key)!r}, not {new!r}" for key, new in changes.items()
            )
            raise JaxcogError(
                f"{path} was started with other settings: {'; '.join(told)}. To go on with those, "
                "give only --out and --resume. Or choose another folder."
            )

    @cached_property
    def _splitter(self) -> Splitter:
        return Splitter(self.corpus, self.config)


class Choice(NamedTuple):
    """The model that jaxcog chose for some data. The user's settings go on top of it."""

    preset: str | None
    settings: Settings
    reason: str


NO_CHOICE = Choice(None, {}, "")


class Variant(NamedTuple):
    out: Path | None
    changes: Settings
    like: Path | None = None  # a run whose data and settings hold until `out` has its own


def prepare(
    data: Data | Reading,
    preset: Preset,
    settings: Settings,
    out: Path | None = None,
    resume: bool = False,
    choice: Choice = NO_CHOICE,
) -> Job:
    """Return the job for a run in the folder `out`, or for one in memory. Nothing is written.

    A resumed job takes its data and settings from its folder. What is given again must agree with
    them, but for seeds, which are added.
    """
    return prepare_variants(data, preset, settings, [Variant(out, {})], resume, choice)[0]


def prepare_variants(
    data: Data | Reading,
    preset: Preset,
    settings: Settings,
    variants: Sequence[Variant],
    resume: bool,
    choice: Choice = NO_CHOICE,
) -> list[Job]:
    """Prepare a job for each folder and its changes to the settings. The data is read once."""
    jobs: list[Job] = []
    begun_runs = [_begun(variant) if resume else None for variant in variants]
    for (out, changes, _), begun in zip(variants, begun_runs):
        folder = RunFolder(out) if out else None
        chosen, under, reason = NO_CHOICE if begun else choice
        config = _config(chosen or preset, {**under, **settings, **changes}, begun)
        if jobs and not begun:  # an earlier variant may have taken settings from its folder
            config = config.replace(**{name: getattr(jobs[0].config, name) for name in SAME_WORDS})
        reading = jobs[0].reading if jobs else _read(data, config, begun)
        if not (config.directions or begun):
            config = config.replace(directions=reading.corpus.own_directions)
        jobs.append(job := Job(completed(reading.corpus, config), reading, folder, reason))
        check_folds(job.corpus, job.config)
        scored_directions(job.corpus, job.config)
        job.check_folder(resume)
    if not any(begun_runs):
        varied = [name for variant in variants for name in variant.changes]
        refuse_unread(
            [job.config for job in jobs], choice.preset or preset, settings, reading, varied
        )
        _warn_of_lost_tests(jobs[0])
    return jobs


def _begun(variant: Variant) -> RunFolder | None:
    folders = map(RunFolder, filter(None, (variant.out, variant.like)))
    return next((folder for folder in folders if folder.exists()), None)


def _warn_of_lost_tests(job: Job) -> None:
    if job.init_run and (job.corpus.has_split or job.config.folds):
        given = Splitter(job.corpus, job.config)(seed := job.config.seeds[0])
        given.inherited = job.split(seed, 0).inherited
        if (lost := leaked_pairs(given, job.config))[0]:
            warn(f"{job.config.init} has trained on {lost[0]} of {lost[1]} test pairs: left out.")


def _config(preset: Preset, settings: Settings, begun: RunFolder | None) -> Config:
    config = asked_config(preset, settings)
    if not begun:
        return config
    stored = begun.config()
    for key in CODE:
        if ":" in (code := getattr(stored, key)) and code != getattr(config, key):
            raise JaxcogError(
                f"{begun.path} names code that is not jaxcog's. To let it run, name it again: "
                f"give the same --config, or --set {key}={code}."
            )
    given = stored.replace(**preset_settings(preset)).replace(**settings)
    # These follow from the `init` run, and not from what was typed.
    inherited = {name: getattr(config, name) for name in ("init", "options") if config.init}
    return given.replace(**inherited, seeds=stored.seeds + given.seeds)


def _read(data: Data | Reading, config: Config, begun: RunFolder | None) -> Reading:
    if data is None and begun:
        name = begun.manifest()["data"]["name"]
        if name != data_name(None) or begun.has_corpus():  # the bundled data can be read again
            return Reading(begun.corpus(), Decisions(), name=name)
    reading = data if isinstance(data, Reading) else read_data(data, config)
    if not config.init or not RunFolder(Path(config.init)).exists():
        return reading
    # A language in other letter case would be taken for a new one.
    known = RunFolder(Path(config.init)).manifest()["data"]["languages"]
    return reading._replace(corpus=reading.corpus.named_as_in(known))


def default_folder(name: str, resume: bool) -> Path:
    """Return the first free one of `runs/NAME`, `runs/NAME-2`, ..., or else the last to resume."""
    last = None
    for number in itertools.count(1):
        if is_empty(path := Path("runs", f"{name}-{number}" if number > 1 else name)):
            break
        last = path
    return last if resume and last else path
