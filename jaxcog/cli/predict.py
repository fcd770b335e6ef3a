import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jaxcog import api
from jaxcog.cli import options as o
from jaxcog.data.formats.text import read_lines
from jaxcog.data.phones import clean
from jaxcog.exceptions import JaxcogError
from jaxcog.reporting.sound_tables import reason_as_text


def predict(
    path: o.RunPath,
    source: Annotated[
        str, Option("--from", metavar="LANGUAGE", help="The words' language, or several: es,it.")
    ],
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
    seed: Annotated[
        int | None, Option(metavar="N", help="Which seed's model. Default: the first.")
    ] = None,
    fold: Annotated[int, Option(metavar="N", help="Which fold's model, from 0.")] = 0,
    phonetize: o.Phonetize = False,
    images: o.Features = None,
    extras: o.Extras = None,
    explain: Annotated[
        bool, Option("--explain", help="Give the data's evidence for each predicted phone.")
    ] = False,
    changes: o.Decoding = None,
    trust: o.Trust = False,
    as_json: o.Json = False,
) -> None:
    """Predict the cognates of some words.

    With --to and one prediction a word, each input line gives one line of phones. Otherwise the
    lines hold input, target, rank, prediction and log-probability, between tabs.

    With several languages, a word is its forms in each, between commas: 'n o tʃ e, n ɔ t t e'.
    """
    if bool(words) == bool(file):
        raise JaxcogError("Give either words or --input FILE.")
    words = words or read_lines(Path("/dev/stdin") if str(file) == "-" else Path(str(file)))
    arrays = o.assignments(extras, "--extra") | ({"image": str(images)} if images else {})
    run = api.load(path, trust=trust, **o.decoding(changes))
    found = api.predict(
        run,
        words,
        source,
        target,
        n_best=n_best,
        seed=seed,
        fold=fold,
        phonetize=phonetize,
        extras=arrays,
        explain=explain,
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
    for word, predictions in zip(words, found.by_word):
        lines = [
            row.prediction if target and n_best == 1
            else f"{clean(word)}\t{row.target}\t{row.rank}\t{row.prediction}\t{row.logprob:.3f}"
            for row in predictions
        ]  # fmt: skip
        if explain:
            lines = [f"{line}\n{reason_as_text(next(reasons))}" for line in lines]
        sys.stdout.write("\n".join(lines) + "\n")
