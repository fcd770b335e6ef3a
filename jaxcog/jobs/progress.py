"""Show how training goes: to a bar or a log, to the user's callbacks, and to a profiler."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import jax
import numpy as np
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from jaxcog.config import Config
from jaxcog.engine.fit import Callback
from jaxcog.engine.hardware.cores import cores
from jaxcog.engine.hardware.devices import any_host, is_first_host
from jaxcog.engine.hardware.platform import platform
from jaxcog.engine.train.profile import profile
from jaxcog.engine.train.trainer import Trainer
from jaxcog.exceptions import some
from jaxcog.notebook import is_in_notebook, progress_line
from jaxcog.results import EpochEnd, LayerTime, Watcher
from jaxcog.runs.tables import write_table

SECONDS_BETWEEN_LINES = 10


class ProgressBar(Callback):
    def __init__(self, show: Callable[[float, str], None]) -> None:
        self.show = show

    def on_chunk(self, trainer: Trainer) -> None:
        left = datetime.timedelta(seconds=round(trainer.seconds * (1 / trainer.progress - 1)))
        epoch = f"epoch {trainer.epoch + (trainer.step > 0)}/{trainer.epochs}"
        rate = trainer.examples / trainer.seconds
        self.show(trainer.progress, f"{epoch}, {rate:,.0f} examples/s, {left} left")


@contextlib.contextmanager
def progress(title: str, is_shown: bool) -> Iterator[ProgressBar]:
    """Show a title on stderr or in a notebook, and give the callback that shows progress below."""
    if is_shown and is_in_notebook():
        show = progress_line(title)
        yield ProgressBar(show)
        show(1, "done")
        return
    console = Console(
        stderr=True, quiet=not is_shown, markup=False, highlight=False, soft_wrap=True
    )
    console.print(title)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task, printed_at = bar.add_task("compiling", total=1), time.monotonic()

        def show_in_console(share: float, status: str) -> None:
            nonlocal printed_at
            bar.update(task, completed=share, description=status)
            is_due = share == 1 or time.monotonic() - printed_at > SECONDS_BETWEEN_LINES
            if is_due and not console.is_terminal:
                console.print(status)
                printed_at = time.monotonic()

        yield ProgressBar(show_in_console)


class Watching(Callback):
    """This hands each epoch's history to the user's callbacks, which may stop a run."""

    def __init__(self, callbacks: Sequence[Watcher], runs: list[Path]) -> None:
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


class Profiling(Callback):
    """`Profiling` traces a few steps after the first chunk, and lists the layers' times."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._is_due = folder, True

    def on_chunk(self, trainer: Trainer) -> None:
        if self._is_due:
            folder = (
                self.folder / f"host-{jax.process_index()}"
                if jax.process_count() > 1
                else self.folder
            )
            write_table(folder / "layers.tsv", LayerTime, profile(trainer, folder))
            self._is_due = False


def where(config: Config, seeds: int) -> str:
    """Name the devices that some seeds train on, and those that they leave idle."""
    if not config.is_neural:
        return _on_cores(cores())
    if platform() == "cpu":
        return _on_cores(cores() * jax.process_count())
    used, idle = np.split(
        np.array(jax.devices()), [min(seeds * config.replicas_per_seed, jax.device_count())]
    )
    text = f"on {len(used)} × {used[0].device_kind}"
    return f"{text}; idle for want of replicas: {some(idle)}" if len(idle) else text


def _on_cores(count: int) -> str:
    return f"on {count} CPU cores" if count > 1 else "on 1 CPU core"
