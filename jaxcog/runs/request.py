"""What the user asked to train, checked before JAX starts."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from jaxcog.config import ARCHITECTURES, DIALS, SPEED_SETTINGS, Config, differences, load_config
from jaxcog.data.corpus import Corpus
from jaxcog.data.images import Images
from jaxcog.data.read import read_corpus
from jaxcog.data.selection import scored_directions, trained_corpus
from jaxcog.errors import JaxcogError
from jaxcog.runs.folder import RunFolder, is_empty


@dataclass(frozen=True)
class Request:
    folder: RunFolder
    config: Config
    corpus: Corpus  # with the ancestor
    name: str  # the data's
    resume: bool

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
        """Another run on the same data. If it exists, it keeps the seeds that it has."""
        folder, config = RunFolder(path), self.config.replace(**changes)
        if folder.exists():
            config = config.replace(seeds=config.seeds + folder.config().seeds)
        request = replace(self, folder=folder, config=config)
        request.check()
        return request

    @property
    def is_done(self) -> bool:
        return (
            self.folder.exists()
            and self.folder.manifest()["finished"]
            and set(self.config.seeds) <= set(self.folder.config().seeds)
        )


def data_name(data: str | Path | None) -> str:
    return "romance9" if data is None else Path(data).resolve().stem


def default_folder(name: str, resume: bool) -> Path:
    """The first free one of `runs/NAME`, `runs/NAME-2`, ...; or, to resume, the last in use."""
    paths = (Path("runs", name + f"-{number}" * (number > 1)) for number in itertools.count(1))
    last = None
    for path in paths:
        if is_empty(path):
            break
        last = path
    return last if resume and last else path


def resolve(
    data: str | Path | None,
    out: str | Path | None,
    preset: Config | str | Path | None,
    resume: bool,
    settings: dict[str, Any],
) -> Request:
    """To resume, what is not given again comes from the run. Seeds are added to the run's."""
    config = load_config(preset, **settings)
    folder = RunFolder(
        Path(out) if out else default_folder(f"{data_name(data)}-{config.setup}", resume)
    )
    corpus, name = None, data_name(data)
    if resume and folder.exists():
        stored = folder.config()
        if stored.architecture not in (*ARCHITECTURES, config.architecture):
            raise JaxcogError(
                f"{folder.path} names code that is not jaxcog's. To let it run, name it again: "
                f"give the same --config, or --set architecture={stored.architecture}."
            )
        added = config.seeds if "seeds" in settings or config.seeds != Config.seeds else ()
        config = (config if preset else stored.replace(**settings)).replace(
            seeds=stored.seeds + added
        )
        if data is None and (folder.path / "corpus.json").exists():
            corpus, name = folder.corpus(), folder.manifest()["data"]["name"]
    corpus = corpus or read_corpus(data, config)
    request = Request(folder, with_image_width(config, corpus), corpus, name, resume)
    scored_directions(trained_corpus(request.corpus, config), config)
    request.check()
    return request


def with_image_width(config: Config, corpus: Corpus) -> Config:
    if not config.images:
        return config
    return config.replace(image_width=Images(Path(config.images), corpus).shape[-1])


def by_program(requests: Iterable[Request]) -> list[list[Request]]:
    """Runs that differ only in DIALS and seeds train as one program."""
    groups: dict[Config, list[Request]] = {}
    for request in requests:
        groups.setdefault(request.config.replace(seeds=1, **dict.fromkeys(DIALS, 0)), []).append(
            request
        )
    return list(groups.values())
