"""Progress on stderr: a bar in a terminal, and now and then a line in a log."""

import contextlib
import datetime
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import jax
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from jaxcog.engine.trainer import Trainer

SECONDS_BETWEEN_LINES = 10


@contextlib.contextmanager
def progress(title: str, is_shown: bool) -> Iterator[Callable[[Trainer], None]]:
    console = Console(
        stderr=True, quiet=not is_shown, markup=False, highlight=False, soft_wrap=True
    )
    console.print(title)
    columns = BarColumn(), TaskProgressColumn(), TextColumn("{task.description}")
    last = time.monotonic()
    with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
        task = bar.add_task("compiling", total=1)

        def report(trainer: Trainer) -> None:
            nonlocal last
            left = datetime.timedelta(seconds=round(trainer.seconds * (1 / trainer.progress - 1)))
            epoch = f"epoch {trainer.epoch + (trainer.step > 0)}/{trainer.epochs}"
            status = f"{epoch}, {trainer.examples / trainer.seconds:,.0f} examples/s, {left} left"
            bar.update(task, completed=trainer.progress, description=status)
            if not console.is_terminal and (
                trainer.is_finished or time.monotonic() - last > SECONDS_BETWEEN_LINES
            ):
                console.print(status)
                last = time.monotonic()

        yield report


def traced(folder: Path, report: Callable[[Trainer], None]) -> Callable[[Trainer], None]:
    """Profile a few steps after the first chunk. A whole run has too many events for a viewer."""
    is_due = True

    def report_and_trace(trainer: Trainer) -> None:
        nonlocal is_due
        if is_due:
            with jax.profiler.trace(folder, create_perfetto_trace=True):
                trainer.rehearse(steps=4)
            is_due = False
        report(trainer)

    return report_and_trace
