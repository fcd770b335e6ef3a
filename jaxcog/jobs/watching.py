"""This callback hands each epoch's history to the callbacks of a user, who may stop a run."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from jaxcog.engine.fit import Callback
from jaxcog.engine.hardware.devices import any_host, is_first_host
from jaxcog.engine.train.trainer import Trainer
from jaxcog.metrics.rows import EpochEnd


class Watching(Callback):
    def __init__(self, callbacks: Sequence[Callable[[EpochEnd], object]], runs: list[Path]) -> None:
        """`runs` has each replica's folder."""
        self.callbacks, self.runs = callbacks, runs

    def on_chunk(self, trainer: Trainer) -> None:
        if trainer.step or not self.callbacks:
            return
        histories = trainer.last_epoch()
        for run in dict.fromkeys(self.runs):
            is_own = np.array([folder == run for folder in self.runs])
            rows = [row for replica in np.flatnonzero(is_own) for row in histories[replica]]
            event = EpochEnd(run, trainer.epoch, trainer.epochs, rows)
            answers = [call(event) for call in self.callbacks if rows and is_first_host()]
            if any_host(any(answer is True or answer is np.True_ for answer in answers)):
                trainer.stop(is_own)
