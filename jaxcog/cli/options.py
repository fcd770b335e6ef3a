"""These are options that several commands share."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.config import DECODING, Config, check_keys
from jaxcog.data.formats.columns import ROLES
from jaxcog.engine.settings import SETUPS
from jaxcog.exceptions import JaxcogError, Stopped, unknown

Data = Annotated[
    Path | None,
    Argument(help="A cognate table, wordlist, CLDF or pair folder. Default: romance9."),
]
RunPath = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
RunPaths = Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")]
MinimalSets = Annotated[
    Path | None, Option(metavar="FILE", help="Your own minimal sets, as a cognate table.")
]
Out = Annotated[
    Path | None, Option(metavar="DIR", help="Where to write. Default: a new folder in runs/.")
]
Setup = Annotated[str | None, Option(metavar="NAME", help=f"One of {', '.join(SETUPS)}.")]
Preset = Annotated[
    str | None,
    Option("--config", metavar="PRESET|FILE", help="A preset, such as paper, or a TOML file."),
]
Languages = Annotated[str | None, Option(metavar="es,it", help="Use only these languages.")]
Directions = Annotated[
    str | None, Option(metavar="'es>it,...'", help="Train and score only these directions.")
]
Seeds = Annotated[
    str | None, Option(metavar="N", help="A count (3), a range (10-19) or a list (4,7).")
]
Epochs = Annotated[int | None, Option(metavar="N", help="Most passes over the data.")]
SplitName = Annotated[
    str | None,
    Option(
        "--split",
        metavar="sets|mirrored|pairs",
        help="Hold out whole cognate sets, the same pairs in both directions, or any pairs.",
    ),
]
Folds = Annotated[
    int | None, Option(metavar="K", help="Cross-validate: test each cognate set once, in K folds.")
]
Init = Annotated[
    str | None, Option(metavar="RUN", help="Start from this run's weights, and take its model.")
]
Frozen = Annotated[
    str | None,
    Option("--freeze", metavar="PARTS", help="Do not train these, such as encoder or decoder:es."),
]
Cognates = Annotated[
    str | None, Option(metavar="given|detect", help="detect: find the cognate sets with LingPy.")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet. Default: the largest table.")
]
Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME=ROLE",
        help=f"Say what a column holds: {', '.join(ROLES)}. May be repeated.",
    ),
]
From = Annotated[
    str | None,
    Option(
        "--from",
        metavar="LANGUAGE",
        help="Where correspondences start. Default: the ancestor, or the best attested language.",
    ),
]
Force = Annotated[bool, Option("--force", help="Replace files that are in the way.")]
Phonetize = Annotated[
    bool, Option("--phonetize", help="The words are spelling: read them with eSpeak NG.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Change any setting. May be repeated."),
]
Resume = Annotated[bool, Option("--resume", help="Go on with what is in --out, or start it.")]
Profile = Annotated[
    bool, Option("--profile", help="Write a trace for XProf or Perfetto to OUT/profile.")
]
Distributed = Annotated[
    bool, Option("--distributed", help="Join the other hosts of a cluster job.")
]
Features = Annotated[
    Path | None, Option("--images", metavar="FILE", help="An .npy file with a row for each line.")
]
Extras = Annotated[
    list[str] | None,
    Option(
        "--extra", metavar="NAME=FILE", help="A model's extra input: an .npy row for each word."
    ),
]
Trust = Annotated[
    bool, Option("--trust", help="Let the run's own architecture, which is code, be imported.")
]
Decoding = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help=f"Change one of {', '.join(DECODING)}."),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]


def assignments(items: Sequence[str] | None, option: str) -> dict[str, str]:
    for item in items or ():
        if "=" not in item:
            raise JaxcogError(f"{option} takes KEY=VALUE, not {item!r}.")
    return {
        key.strip(): value.strip()
        for key, _, value in (item.partition("=") for item in items or ())
    }


def settings(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a command was given, by flags of their names or by --set."""
    flags = {key: arguments.get(key) for key in Config().to_dict()}
    given = {
        key: value for key, value in flags.items() if value not in (None, []) and value is not False
    }
    changes = assignments(arguments.get("changes"), "--set")
    check_keys(changes)
    return given | changes


def decoding(changes: Sequence[str] | None) -> dict[str, Any]:
    given = assignments(changes, "--set")
    if wrong := given.keys() - set(DECODING):
        raise unknown("decoding setting", min(wrong), DECODING)
    return given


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
