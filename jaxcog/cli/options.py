"""Declare the options that several commands share, and hand them on as keywords."""

import contextlib
import functools
import inspect
import json
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand

from jaxcog.config import DECODING, check_keys
from jaxcog.data.settings import LAYOUTS
from jaxcog.engine.settings import SETUPS
from jaxcog.exceptions import JaxcogError, Stopped, unknown
from jaxcog.metrics.summary import METRICS
from jaxcog.reading.formats.columns import ROLES

Data = Annotated[
    Path | None, Argument(help="A cognate table, wordlist, CLDF or pair folder. Default: romance9.")
]
RunPath = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
RunPaths = Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def option(kind: Any, metavar: str | None, help: str, *flags: str) -> Any:
    """Return the annotation of an option that may be left out."""
    typed = kind if kind is bool else kind | None
    return Annotated[typed, Option(*flags, metavar=metavar, help=help)]


# Each is named for the keyword that the public functions take.
SHARED = {
    "out": option(Path, "DIR", "Where to write. Default: a new folder in runs/."),
    "setup": option(str, "NAME", f"One of {', '.join(SETUPS)}, rules."),
    "config": option(str, "PRESET|FILE", "A preset, such as paper, or a TOML file."),
    "languages": option(str, "es,it", "Use only these languages."),
    "directions": option(str, "'es>it,...'", "Train and score only these directions."),
    "seeds": option(str, "N", "A count (3), a range (10-19) or a list (4,7)."),
    "epochs": option(int, "N", "Most passes over the data."),
    "split": option(
        str,
        "sets|mirrored|pairs",
        "Hold out whole cognate sets, the same pairs in both directions, or any pairs.",
    ),
    "folds": option(int, "K", "Cross-validate: test each cognate set once, in K folds."),
    "init": option(str, "RUN", "Start from this run's weights, and take its model."),
    "frozen": option(
        str, "PARTS", "Do not train these, such as encoder or decoder:es.", "--freeze"
    ),
    "sheet": option(str, "NAME", "Which sheet of a workbook holds the data."),
    "columns": option(
        list[str], "NAME=ROLE", f"Say what a column holds: {', '.join(ROLES)}.", "--column"
    ),
    "layout": option(str, "NAME", f"How the sheet is laid out: {', '.join(LAYOUTS)}."),
    "cognates": option(
        str, "given|detect|partial", "Take the sets, or find them for words or morphemes."
    ),
    "phonetize": option(bool, None, "The words are spelling, for eSpeak NG.", "--phonetize"),
    "changes": option(list[str], "KEY=VALUE", "Change any setting. May be repeated.", "--set"),
    "decoding": option(list[str], "KEY=VALUE", f"Change one of {', '.join(DECODING)}.", "--set"),
    "resume": option(bool, None, "Go on with what is in --out, or start it.", "--resume"),
    "profile": option(bool, None, "Trace for XProf or Perfetto, into OUT/profile.", "--profile"),
    "distributed": option(bool, None, "Join the other hosts of a cluster job.", "--distributed"),
    "metric": option(str, "NAME", f"Go by one of {', '.join(METRICS)}."),
    "sets": option(Path, "FILE", "Your own minimal sets, as a cognate table."),
    "trust": option(bool, None, "Let the run's own architecture, which is code, run.", "--trust"),
    "force": option(bool, None, "Replace files that are in the way.", "--force"),
}
READING = "sheet", "layout", "columns", "cognates", "phonetize", "changes"
STUDY = "config", "languages", "directions", "seeds", "epochs", "split", "folds", *READING
TRAINING = "out", "setup", *STUDY, "init", "frozen", "resume", "profile", "distributed"


class Command(TyperCommand):
    """A command that refuses a repeated option, of which the parser would keep only the last."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for one in given:
            if given.count(one) > 1 and not (one.multiple or getattr(one, "is_flag", False)):
                raise JaxcogError(f"{one.opts[0]} is given twice, and takes one value. Keep one.")
        return super().parse_args(ctx, args)


def takes(*shared: str, **others: Any) -> Callable[[Callable], Callable]:
    """Add some SHARED options to a command, and others that it only hands on.

    Those that the user gives reach it as keywords, and so does each KEY=VALUE of --set.
    """
    options = others | {name: SHARED[name] for name in shared}

    def decorate(command: Callable) -> Callable:
        @functools.wraps(command)
        def with_options(**given: Any) -> None:
            given = {k: v for k, v in given.items() if k not in options or v not in (None, [])}
            check_keys(changes := assignments(given.pop("changes", None), "--set"))
            decoding = assignments(given.pop("decoding", None), "--set")
            if wrong := decoding.keys() - set(DECODING):
                raise unknown("decoding setting", min(wrong), DECODING)
            if twice := changes.keys() & given.keys() - set(shared):
                raise JaxcogError(f"Give {min(twice)} by its own option, and not by --set.")
            if twice := changes.keys() & given.keys():
                raise JaxcogError(f"{min(twice)} is given by its option and by --set. Keep one.")
            command(**given | changes | ({"decoding": decoding} if "decoding" in shared else {}))

        *declared, _ = inspect.signature(command).parameters.values()
        keyword = inspect.Parameter.KEYWORD_ONLY
        added = [
            inspect.Parameter(n, keyword, default=None, annotation=a) for n, a in options.items()
        ]
        vars(with_options)["__signature__"] = inspect.Signature([*declared, *added])
        with_options.__annotations__ = command.__annotations__ | options
        return with_options

    return decorate


def assignments(items: Sequence[str] | None, option: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for item in items or ():
        key, sign, value = map(str.strip, item.partition("="))
        if not sign:
            raise JaxcogError(f"{option} takes KEY=VALUE, not {item!r}.")
        if found.setdefault(key, value) != value:
            raise JaxcogError(f"{option} gives {key} twice, as {found[key]} and {value}. Keep one.")
    return found


def is_printing_host(distributed: bool) -> bool:
    """Tell whether this is the one process of a job that prints its results."""
    if not distributed:
        return True
    from jaxcog.engine.hardware.devices import is_first_host

    return is_first_host()


def print_json(content: Any) -> None:
    print(json.dumps(content, ensure_ascii=False, indent=1))


@contextlib.contextmanager
def stoppable() -> Iterator[None]:
    """Turn an interrupt into a line of advice, and the exit code of its signal."""
    try:
        yield
    except KeyboardInterrupt as stop:
        print("Stopped. Run the same command with --resume to go on.", file=sys.stderr)
        sys.exit(128 + (stop.signal if isinstance(stop, Stopped) else signal.SIGINT))
