"""Let a package add another kind of data than word lists, without the core importing it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol

from jaxcog.config import Config
from jaxcog.data.corpus import Corpus, Phones
from jaxcog.data.extras import Extra


class Task(Protocol):
    def read(self, path: Path, config: Config) -> Corpus | None:
        """Return the data at a path, or None if it is not of this task's kind."""

    def write(self, corpus: Corpus, folder: Path) -> None:
        """Write a corpus as `read` takes it."""

    def tokenise(self, texts: Sequence[str], language: str) -> list[Phones]:
        """Cut typed input into the units that `read` gives."""

    def complete(self, config: Config, corpus: Corpus) -> Config:
        """Return the config with the settings that follow from the data."""

    def extras(self, model: Any) -> Mapping[str, type[Extra]]:
        """Return the extra inputs that a model class asks of this task."""

    def check(self, model: Any, config: Config) -> None:
        """Raise if a model class cannot be trained with a config."""


# Each task, by the notation of its corpora.
TASKS: dict[str, Task] = {}
