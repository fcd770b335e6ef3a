"""Checkpoints of a cohort: the seeds that train together. They go once its seeds are stored."""

import contextlib
import hashlib
import json
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from jaxcog.engine.devices import any_host, is_first_host
from jaxcog.engine.trainer import Trainer
from jaxcog.errors import Stopped
from jaxcog.runs.arrays import load_arrays, save_arrays
from jaxcog.runs.folder import read_json, whole, write_json


class Checkpoints:
    def __init__(self, root: Path, members: list[str]) -> None:
        self.members = members
        self.path = root / hashlib.sha256(json.dumps(members).encode()).hexdigest()[:12]

    @staticmethod
    def cohorts_in(root: Path) -> list[list[str]]:
        return [read_json(path) for path in sorted(root.glob("*/cohort.json"))]

    def train(self, trainer: Trainer, report: Callable[[Trainer], None]) -> None:
        """Train on from the last checkpoint. On SIGINT or SIGTERM, save and raise `Stopped`."""
        if saved := self._saved():
            trainer.restore(load_arrays(saved[-1] / "state"))
        interval, last = trainer.config.checkpoint_seconds, time.monotonic()
        with _caught_signals() as caught:
            for _ in trainer.chunks():
                report(trainer)
                must_stop = any_host(bool(caught))
                if any_host(must_stop or time.monotonic() - last >= interval):
                    self._save(trainer)
                    last = time.monotonic()
                if must_stop:
                    raise Stopped(caught[0] if caught else signal.SIGTERM)

    def remove(self) -> None:
        if self.path.exists():
            (self.path / "cohort.json").unlink(missing_ok=True)
            for path in self._saved():  # renamed first, so that none is ever seen half removed
                path.rename(path.with_name(f".{path.name}"))
            shutil.rmtree(self.path)

    def _saved(self) -> list[Path]:
        return sorted(self.path.glob("step-*"))

    def _save(self, trainer: Trainer) -> None:
        arrays = trainer.snapshot()
        if not is_first_host():
            return
        older = self._saved()
        write_json(self.path / "cohort.json", self.members)
        with whole(self.path / f"step-{trainer.steps_done:012}") as partial:
            partial.mkdir()
            save_arrays(partial / "state", arrays)
        for path in older:
            shutil.rmtree(path)


@contextlib.contextmanager
def _caught_signals() -> Iterator[list[int]]:
    """Note a signal, to act on between chunks. A second Ctrl-C acts at once."""
    caught: list[int] = []

    def note(number: int, _: object) -> None:
        if number == signal.SIGINT and number in caught:
            raise KeyboardInterrupt
        caught.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, note) for n in (signal.SIGINT, signal.SIGTERM) if is_main}
    try:
        yield caught
    finally:
        for number, handler in before.items():
            signal.signal(number, handler or signal.SIG_DFL)
