"""Run the commands that predict with a trained run, or score it again."""

import sys
from collections.abc import Iterable, Iterator
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option

from jaxcog.api import predicting as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.data.phones import as_typed, clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.text import arriving_lines, read_lines
from jaxcog.reporting.sound_tables import reason_as_text
from jaxcog.reporting.terminal import score_grid


@takes(
    *("phonetize", "decoding", "trust"),
    sample=option(int, "N", "Draw so many answers for each word, in place of the best."),
    temperature=option(float, "T", "For --sample: under 1 is safer, and over 1 more varied."),
    sample_seed=option(int, "N", "For --sample: which draws. Default: 0."),
    seed=option(int, "N", "Which seed's model. Default: the first."),
    fold=option(int, "N", "One fold's model, from 0. Default: all of them together."),
    images=option(Path, "FILE", "An .npy file with a row for each line."),
    extra=option(list[str], "NAME=FILE", "A model's extra input: an .npy row for each word."),
)
def predict(
    path: o.RunPath,
    source: Annotated[
        str | None,
        Option("--from", metavar="LANGUAGE", help="The words' language, or several: es,it."),
    ] = None,
    words: Annotated[
        list[str] | None, Argument(metavar="WORD...", help="Such as 'n o tʃ e'.")
    ] = None,
    target: Annotated[
        str | None, Option("--to", metavar="LANGUAGE", help="Default: every other language.")
    ] = None,
    file: Annotated[
        Path | None, Option("--input", metavar="FILE", help="A word on each line; - for stdin.")
    ] = None,
    n_best: Annotated[int, Option(metavar="K", help="Predictions for each word.")] = 1,
    explain: Annotated[
        bool, Option("--explain", help="Give the data's evidence for each predicted phone.")
    ] = False,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Predict the cognates of some words.

    With --to and one prediction a word, each input line gives one line of phones. Otherwise the
    lines hold input, target, rank, prediction and log-probability, between tabs. Lines on stdin are
    answered as they arrive, unless you give --json, --images or --extra.

    With several languages, a word is its forms in each, between commas: 'n o tʃ e, n ɔ t t e'.
    A run of one direction needs no --from or --to. A lemma's tags follow it: 'cantar V;PST'.
    """
    if bool(words) == bool(file):
        raise JaxcogError("Give either words or --input FILE.")
    images = [f"image={options.pop('images')}"] if "images" in options else []
    extras = o.assignments([*options.pop("extra", ()), *images], "--extra")
    # An empty first batch checks the options and loads the model, before any line arrives.
    batches: Iterable[list[str]] = (
        chain([[]], arriving_lines(cast(BufferedReader, sys.stdin.buffer)))
        if str(file) == "-"
        else [words or read_lines(Path(str(file)))]
    )
    run = api.load(path, trust=options.pop("trust", False), **options.pop("decoding"))
    options |= {"n_best": n_best, "extras": extras, "explain": explain}
    is_bare = bool(target or not source) and n_best == options.get("sample", 1) == 1
    for batch in [list(chain(*batches))] if as_json or extras else batches:
        found = api.predict(run, batch, source, target, **options)
        if as_json:
            o.print_json(list(_rows(found, has_lines=bool(file))))
        else:
            sys.stdout.writelines(_lines(found, batch, run.manifest["data"]["notation"], is_bare))
            sys.stdout.flush()


def _rows(found: api.Predictions, has_lines: bool) -> Iterator[dict[str, Any]]:
    reasons = iter(found.reasons)
    for line, predictions in enumerate(found.by_word, 1):
        for row in predictions:
            reason = {"reason": next(reasons).to_dict()} if found.reasons else {}
            yield row._asdict() | ({"line": line} if has_lines else {}) | reason


def _lines(
    found: api.Predictions, words: list[str], notation: dict[str, str], is_bare: bool
) -> Iterator[str]:
    reasons = iter(found.reasons)
    for word, predictions in zip(words, found.by_word):
        for row in predictions:
            form = as_typed(row.prediction, notation[row.target])
            whole = f"{clean(word)}\t{row.target}\t{row.rank}\t{form}\t{row.logprob:.3f}"
            yield f"{form if is_bare else whole}\n"
            yield f"{reason_as_text(next(reasons))}\n" if found.reasons else ""
        yield "" if predictions else "\n"


@takes(
    *("sheet", "layout", "columns", "decoding", "trust"),
    directions=option(str, "'es>it,...'", "Score these directions, trained or not."),
    out=option(Path, "DIR", "Keep a copy of the run with these scores, for compare."),
)
def evaluate(
    path: o.RunPath,
    data: Annotated[
        Path | None, Argument(help="Pairs to score. Default: the run's own held-out words.")
    ] = None,
    as_json: o.Json = False,
    **options: Any,
) -> None:
    """Decode and score a run again, or on other data. The run is not changed."""
    run = api.load(path, trust=options.pop("trust", False), **options.pop("decoding"))
    scores = api.evaluate(run, data, **options)
    if as_json:
        o.print_json([score._asdict() for score in scores])
    else:
        print(score_grid(run, scores, scores.copying, is_other_data=data is not None))
