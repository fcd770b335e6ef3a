"""A request is what the user asked to train. It is checked before any training."""

import itertools
import re
from dataclasses import dataclass, replace
from functools import cached_property
from operator import eq
from pathlib import Path
from typing import Any

from jaxcog.config import CODE, SPEED_SETTINGS, Config, differences, earlier_config, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.decisions import Decisions
from jaxcog.data.draft import Reading
from jaxcog.data.names import folded
from jaxcog.data.read import Data, data_name, read_data
from jaxcog.data.selection import completed, scored_directions, trained_corpus, with_names_of
from jaxcog.data.splits import check_folds
from jaxcog.exceptions import JaxcogError, warn
from jaxcog.jobs.starting import with_inherited, with_known_names
from jaxcog.jobs.unread import warn_of_unread
from jaxcog.runs.folder import RunFolder, is_empty
from jaxcog.runs.run import Run


@dataclass(frozen=True)
class Request:
    folder: RunFolder
    config: Config
    corpus: Corpus  # with the ancestor
    name: str  # the data's
    resume: bool
    was_mended: bool = False  # something was dropped or mended in reading the data

    def as_begun(self) -> "Request":
        """Return the request with the run's own words, if an earlier jaxcog read them otherwise."""
        if not (self.resume and self.folder.exists() and self.folder.has_corpus()):
            return self
        data, ancestor = self.folder.manifest()["data"], self.folder.config().ancestor
        if "reader_version" in data:
            return self
        request = self
        if folded(ancestor) == folded(self.config.ancestor):
            request = replace(self, config=self.config.replace(ancestor=ancestor))
        if data["name"] != self.name or data["fingerprint"] == self.corpus.fingerprint:
            return request
        stored = self.folder.corpus()
        words = [{form[:2] for form in corpus.forms} for corpus in (stored, self.corpus)]
        is_explained = self.was_mended or stored.languages != self.corpus.languages or eq(*words)
        if not (is_explained and _is_mostly_within(self.corpus, stored)):
            return request
        warn(
            f"{self.folder.path} was begun by a jaxcog that read {self.name} otherwise. It goes on "
            "with the words that it stored then. For today's reading, train a new run."
        )
        return replace(request, corpus=stored)

    def check(self) -> None:
        """Refuse to overwrite anything, or to go on with a run that is not this one."""
        path = self.folder.path
        if is_empty(path):
            return
        if not self.folder.exists():
            raise JaxcogError(f"{path} exists and is not a run. Choose another folder.")
        if not self.resume:
            raise JaxcogError(
                f"{path} already holds a run. Add --resume to go on with it, or choose another "
                "--out."
            )
        stored = self.folder.config()
        stored = stored.replace(directions=with_names_of(self.corpus, stored).directions)
        if changes := differences(stored, self.config, ignore=("seeds", *SPEED_SETTINGS)):
            told = "; ".join(
                f"{key} was {getattr(stored, key)!r}, not {new!r}" for key, new in changes.items()
            )
            raise JaxcogError(
                f"{path} was started with other settings: {told}. Choose another folder."
            )
        if self.folder.manifest()["data"]["fingerprint"] != self.corpus.fingerprint:
            raise JaxcogError(
                f"{path} was started on other data. Give the same data, or choose another folder."
            )

    def sibling(self, path: Path, **changes: Any) -> "Request":
        """Return another run on the same data. If it exists, it keeps the seeds that it has."""
        folder, config = RunFolder(path), self.config.replace(**changes)
        if folder.exists():
            config = config.replace(seeds=config.seeds + folder.config().seeds)
        request = replace(self, folder=folder, config=config).as_begun()
        request.check()
        return request

    def run(self) -> Run:
        """Open the finished run, with the architecture that was asked for."""
        run = Run(self.folder.path, architecture=self.config.architecture)
        run.corpus = self.trained_corpus  # which saves reading it back
        return run

    @cached_property
    def trained_corpus(self) -> Corpus:
        """This is what the run trains on. It is kept, since a corpus remembers its pairs."""
        return trained_corpus(self.corpus, self.config)

    @property
    def is_done(self) -> bool:
        return (
            self.folder.exists()
            and self.folder.manifest()["finished"]
            and set(self.config.seeds) <= set(self.folder.config().seeds)
        )


def _is_mostly_within(corpus: Corpus, stored: Corpus) -> bool:
    """Tell whether most words are among the stored ones, where they may stand beside a note."""
    text = " ".join("".join(form.phones) for form in stored.forms)
    text = re.sub(r"[][()]", "", text)
    sample = corpus.forms[:: 1 + len(corpus.forms) // 200]
    return sum("".join(form.phones) in text for form in sample) > 0.8 * len(sample)


def preset_as_begun(
    preset: Config | str | Path | None, folder: RunFolder
) -> Config | str | Path | None:
    """Return a preset as it was when a run began, so that the same command resumes that run."""
    is_earlier = preset and folder.exists() and "scaled" not in folder.manifest()["config"]
    return earlier_config(preset) if is_earlier else preset


def default_folder(name: str, resume: bool) -> Path:
    """Return the first free one of `runs/NAME`, `runs/NAME-2`, ...; or, to resume, the
    last in use.
    """
    paths = (Path("runs", name + f"-{number}" * (number > 1)) for number in itertools.count(1))
    last = None
    for path in paths:
        if is_empty(path):
            break
        last = path
    return last if resume and last else path


def resolve(
    data: Data,
    out: str | Path | None,
    preset: Config | str | Path | None,
    resume: bool,
    settings: dict[str, Any],
) -> Request:
    """Read the data, and check what is asked against the folder.

    To resume, what is not given again comes from the run. Seeds are added to the run's.
    """
    settings = with_inherited(preset, settings)
    config = load_config(preset, **settings)
    folder = RunFolder(
        Path(out) if out else default_folder(f"{data_name(data)}-{config.setup}", resume)
    )
    reading, name = None, data_name(data)
    if resume and folder.exists():
        stored, config = folder.config(), load_config(preset_as_begun(preset, folder), **settings)
        for key in CODE:
            if ":" in (code := getattr(stored, key)) and code != getattr(config, key):
                raise JaxcogError(
                    f"{folder.path} names code that is not jaxcog's. To let it run, name it again: "
                    f"give the same --config, or --set {key}={code}."
                )
        default = load_config(folds=config.folds).seeds
        added = config.seeds if "seeds" in settings or config.seeds != default else ()
        config = (config if preset else stored.replace(**settings)).replace(
            seeds=stored.seeds + added
        )
        name = folder.manifest()["data"]["name"] if data is None else name
        if data is None and (folder.has_corpus() or name != data_name(None)):
            reading = Reading(folder.corpus(), Decisions())
    corpus, decisions, _ = reading or read_data(data, config)
    corpus = with_known_names(corpus, config)
    config = completed(corpus, config)
    check_folds(corpus, config)
    request = Request(folder, config, corpus, name, resume, bool(decisions.changes)).as_begun()
    scored_directions(request.trained_corpus, request.config)
    request.check()
    if not folder.exists():
        warn_of_unread([config], preset)
    return request
