"""Resume training from a checkpoint, and save one now and then, or on a signal."""

import contextlib
import signal
import threading
import time
from collections.abc import Iterator

from jaxcog.engine.fit import Callback
from jaxcog.engine.hardware.devices import any_host, wait_for_hosts
from jaxcog.engine.train.snapshot import Snapshot
from jaxcog.engine.train.trainer import Trainer
from jaxcog.exceptions import Stopped
from jaxcog.runs.checkpoints import Checkpoints


class Checkpointing(Callback, contextlib.ExitStack):
    """Save on SIGINT or SIGTERM, and raise `Stopped`. Leaving its `with` restores the handlers."""

    def __init__(self, checkpoints: Checkpoints) -> None:
        super().__init__()
        self.checkpoints = checkpoints
        self._finished: tuple[int, Snapshot] | None = None

    def on_start(self, trainer: Trainer) -> None:
        if state := self.checkpoints.last_state(trainer.config.replicas_per_seed, trainer.terms):
            trainer.restore(state)
        wait_for_hosts()
        self._saved_at = time.monotonic()
        self._caught = self.enter_context(_caught_signals())

    def on_chunk(self, trainer: Trainer) -> None:
        must_stop = any_host(bool(self._caught))
        is_due = time.monotonic() - self._saved_at >= trainer.config.checkpoint_seconds
        if any_host(must_stop or is_due):
            self.checkpoints.save(trainer.steps_done, trainer.snapshot())
            self._saved_at = time.monotonic()
        if must_stop:
            raise Stopped(self._caught[0] if self._caught else signal.SIGTERM)

    def on_end(self, trainer: Trainer) -> None:
        self.close()
        self._finished = trainer.steps_done, trainer.snapshot()

    def keep_finished_training(self) -> None:
        """Save the end of training, if it was reached, for when decoding has failed."""
        if self._finished:
            self.checkpoints.save(*self._finished)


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
