"""Each command parses, calls a public function and prints. None imports JAX until it must."""

import os
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

import typer

from jaxcog.cli import analysis, data, linguist, outputs, predicting, training
from jaxcog.cli.options import Command
from jaxcog.engine.hardware.startup import tune_process
from jaxcog.exceptions import JaxcogError, JaxcogWarning
from jaxcog.version import __version__

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
data_app = typer.Typer(
    no_args_is_help=True, help="Inspect, convert and build data.", rich_markup_mode=None
)
commands: list[Callable] = [
    *(training.train, training.sweep, training.merge, training.bench, training.check),
    *(predicting.predict, predicting.evaluate),
    *(linguist.fill, linguist.reconstruct, linguist.correspondences, linguist.laws),
    *(analysis.compare, analysis.errors, analysis.probe, analysis.report, analysis.reproduce),
    *(outputs.score, outputs.combine, outputs.retrieve),
]
for command in commands:
    app.command(cls=Command)(command)
for command in (data.inspect, data.convert, data.build, data.extend):
    data_app.command(cls=Command)(command)
app.add_typer(data_app, name="data")


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _about(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Predict a word's cognates in related languages."""
    tune_process()


def _show_warning(shown: set[str], message: Warning | str, *_: Any, **__: Any) -> None:
    """Show each warning once, though a command may open a run several times."""
    if str(message) not in shown:
        print(f"Warning: {message}", file=sys.stderr)
    shown.add(str(message))


def _start_again_in_utf8() -> None:
    """Restart the command in Python's UTF-8 mode.

    In the C locale, Python could not take an argument, or a file's name, that is not ASCII.
    """
    if sys.getfilesystemencoding() == "ascii" and os.environ.get("PYTHONUTF8") != "1":
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONUTF8": "1"})


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake exits 2, with one message and no traceback."""
    if arguments is None:
        _start_again_in_utf8()
    for stream in (sys.stdout, sys.stderr):
        getattr(stream, "reconfigure", dict)(encoding="utf-8", errors="replace")  # for IPA
    try:
        with warnings.catch_warnings(action="default", category=JaxcogWarning):
            warnings.showwarning = partial(_show_warning, set())
            app(arguments, prog_name="jaxcog")
    except (JaxcogError, OSError) as error:
        is_file = isinstance(error, OSError) and error.filename
        print(f"{error.filename}: {error.strerror}." if is_file else error, file=sys.stderr)  # type: ignore[union-attr]
        sys.exit(2)
