"""Checkpoints of a cohort: the seeds that train together. They go once its seeds are stored.

Each host writes its own replicas. Any part of a cohort can go on from the cohort's checkpoint.
"""

import contextlib
import hashlib
import json
import shutil
import signal
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax

from jaxcog.engine.devices import any_host, is_first_host, wait_for_hosts
from jaxcog.engine.snapshot import Snapshot, count_replicas, of_replicas
from jaxcog.engine.trainer import Trainer
from jaxcog.errors import Stopped
from jaxcog.runs.arrays import load_arrays, save_arrays
from jaxcog.runs.folder import damaged, partial_of, read_json, whole, write_json


class Checkpoints:
    def __init__(self, root: Path, members: list[str]) -> None:
        self.root, self.members = root, members
        self.path = root / hashlib.sha256(json.dumps(members).encode()).hexdigest()[:12]
        self._last: tuple[int, Snapshot] | None = None

    @classmethod
    def latest_in(cls, root: Path) -> dict[str, "Checkpoints"]:
        """Return each begun job's checkpoint. A part of a cohort was saved after the whole was."""
        found = [cls(root, read_json(path)) for path in sorted(root.glob("*/cohort.json"))]
        found.sort(key=lambda own: -len(own.members))
        return {name: own for own in found if own._saved() for name in own.members}

    def train(self, trainer: Trainer, report: Callable[[Trainer], None]) -> None:
        """Train on from the last checkpoint. On SIGINT or SIGTERM, save and raise `Stopped`."""
        if source := self.latest_in(self.root).get(self.members[0]):
            trainer.restore(source._load(self.members, trainer.config.members))
        wait_for_hosts()
        interval, last = trainer.config.checkpoint_seconds, time.monotonic()
        with _caught_signals() as caught:
            for _ in trainer.chunks():
                report(trainer)
                must_stop = any_host(bool(caught))
                if any_host(must_stop or time.monotonic() - last >= interval):
                    self._save(trainer.steps_done, trainer.snapshot())
                    last = time.monotonic()
                if must_stop:
                    raise Stopped(caught[0] if caught else signal.SIGTERM)
        self._last = trainer.steps_done, trainer.snapshot()

    def keep_finished_training(self) -> None:
        """Save the end of training, if it was reached, for when decoding has failed."""
        if self._last:
            self._save(*self._last)

    def remove(self) -> None:
        if self.path.exists():
            (self.path / "cohort.json").unlink(missing_ok=True)
            for path in self._saved():  # renamed first, so that none is ever seen half removed
                path.rename(path.with_name(f".{path.name}"))
            shutil.rmtree(self.path)

    def _saved(self) -> list[Path]:
        return sorted(self.path.glob("step-*"))

    def _load(self, names: list[str], members: int) -> Snapshot:
        folder = self._saved()[-1]
        parts = [load_arrays(path) for path in sorted(folder.glob("state*"))]
        jobs = map(self.members.index, names)
        if count_replicas(parts) != len(self.members) * members:
            raise damaged(folder, ValueError("a host's part is missing"))
        return of_replicas(parts, [job * members + own for job in jobs for own in range(members)])

    def _save(self, steps: int, arrays: Snapshot) -> None:
        older, path = self._saved(), self.path / f"step-{steps:012}"
        if any_host(path in older):
            return
        with contextlib.ExitStack() as stack:
            if is_first_host():
                write_json(self.path / "cohort.json", self.members)
                stack.enter_context(whole(path)).mkdir()
            wait_for_hosts()
            if len(arrays["replicas"]):
                save_arrays(partial_of(path) / f"state-{jax.process_index()}.npz", arrays)
            wait_for_hosts()
        for path in older if is_first_host() else ():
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
