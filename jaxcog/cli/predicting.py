"""Run the commands that predict with a trained run, or score it again."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from jaxcog.api import predicting as api
from jaxcog.cli import options as o
from jaxcog.cli.options import option, takes
from jaxcog.data.phones import as_typed, clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reading.formats.text import read_lines
from jaxcog.reporting.sound_tables import reason_as_text
from jaxcog.reporting.terminal import score_grid


@takes(
    *("phonetize", "decoding", "trust"),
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
    lines hold input, target, rank, prediction and log-probability, between tabs.

    With several languages, a word is its forms in each, between commas: 'n o tʃ e, n ɔ t t e'.
    A run of one direction needs no --from or --to. A lemma's tags follow it: 'cantar V;PST'.
    """
    if bool(words) == bool(file):
        raise JaxcogError("Give either words or --input FILE.")
    words = words or read_lines(Path("/dev/stdin") if str(file) == "-" else Path(str(file)))
    images = [f"image={options.pop('images')}"] if "images" in options else []
    extras = o.assignments([*options.pop("extra", ()), *images], "--extra")
    run = api.load(path, trust=options.pop("trust", False), **options.pop("decoding"))
    found = api.predict(
        run, words, source, target, n_best=n_best, extras=extras, explain=explain, **options
    )
    reasons = iter(found.reasons)
    if as_json:
        rows = [
            row._asdict()
            | ({"line": line} if file else {})
            | ({"reason": next(reasons).to_dict()} if explain else {})
            for line, predictions in enumerate(found.by_word, 1)
            for row in predictions
        ]
        o.print_json(rows)
        return
    notation = run.manifest["data"]["notation"]
    for word, predictions in zip(words, found.by_word):
        lines = [
            form if (target or not source) and n_best == 1
            else f"{clean(word)}\t{row.target}\t{row.rank}\t{form}\t{row.logprob:.3f}"
            for row in predictions
            for form in [as_typed(row.prediction, notation[row.target])]
        ]  # fmt: skip
        if explain:
            lines = [f"{line}\n{reason_as_text(next(reasons))}" for line in lines]
        sys.stdout.write("\n".join(lines) + "\n")


@takes("sheet", "layout", "columns", "decoding", "trust")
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
