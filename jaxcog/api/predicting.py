"""These public functions open a run, and predict with one."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxcog.api.arguments import Place, Preset, RunLike, opened, path_or_none
from jaxcog.config import DECODING
from jaxcog.data.corpus import Corpus
from jaxcog.data.formats.memory import Table, as_path
from jaxcog.data.read import Data
from jaxcog.data.settings import READING
from jaxcog.exceptions import JaxcogError
from jaxcog.filling import fill as filling
from jaxcog.filling.rows import Filled
from jaxcog.metrics.rows import Score
from jaxcog.runs.asking import Asking, Words
from jaxcog.runs.run import Prediction, Run, predict_each


class Predictions(list[Prediction]):
    """`Predictions` has a row for each prediction. `by_word` has a list of them for each word."""

    def __init__(self, by_word: list[list[Prediction]]) -> None:
        super().__init__(row for rows in by_word for row in rows)
        self.by_word = by_word


def load(
    path: Place, *, trust: bool = False, architecture: type | None = None, **decoding: Any
) -> Run:
    """Open a run folder, or a point of a sweep.

    Args:
        trust: Let the code of a user's own architecture run.
        architecture: The class itself, for a run whose class was defined in a script or notebook.
        decoding: Changes to how the run predicts and is evaluated.

    >>> jaxcog.load(run.path, beam=20, sources="all").config.beam
    20
    """
    return Run(path, trust=trust, architecture=architecture, **decoding)


def predict(
    run: RunLike,
    words: Words,
    source: str | Sequence[str],
    target: str | None = None,
    *,
    n_best: int = 1,
    seed: int | None = None,
    fold: int = 0,
    phonetize: bool = False,
    extras: Mapping[str, Any] | None = None,
    trust: bool = False,
    **decoding: Any,
) -> Predictions:
    """Open a run as `load` does, and predict as `Run.predict` does.

    >>> found = jaxcog.predict(run.path, ["n o tʃ e", ""], "es", "it", n_best=2)
    >>> list(map(len, found.by_word))
    [2, 0]
    """
    asking = Asking(opened(run, trust, **decoding), source, target, seed, fold, phonetize)
    return Predictions(predict_each(asking, words, n_best, extras))


def evaluate(
    run: RunLike, data: Data = None, *, trust: bool = False, **settings: Any
) -> list[Score]:
    """Decode and score a run's held-out words again, or the pairs in `data`.

    `settings` are those of decoding, and those that say how to read the file.

    >>> scores = pandas.DataFrame(jaxcog.evaluate(run, n_best=1))
    >>> bool((scores.accuracy == scores.accuracy_nbest).all())
    True
    """
    reading = {name: settings.pop(name) for name in READING if name in settings}
    return opened(run, trust, **settings).evaluate(data, **reading)


def fill(
    table: Table | Corpus,
    *,
    out: Place | None = None,
    train: Data = None,
    run: RunLike | None = None,
    keep: Place | None = None,
    doubtful: Place | bool | None = None,
    n_best: int = 5,
    config: Preset = None,
    trust: bool = False,
    force: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Filled:
    """Predict the `?` cells of a cognate table, or the concepts that a wordlist's varieties lack.

    Args:
        out: The .tsv, .csv or .xlsx file to write. Without it, nothing is written.
        train: The data to learn from. By default, the table itself.
        run: A trained run to use, so that nothing is learnt.
        keep: A folder for the run that is trained.
        doubtful: Also rank the attested forms, least likely first: True, or the file for them.
        n_best: How many candidates to give for each form.
        config: By default, the `fill` preset.
        force: Replace files that are in the way.

    >>> table = [{"ID": "night", "es": "n o tʃ e", "it": "?"}, {"ID": "sun", "es": "s o l"}]
    >>> [(row.set, row.variety) for row in jaxcog.fill(table, run=run)]
    [('night', 'it')]
    """
    if run is not None and (train is not None or keep or config):
        raise JaxcogError("--run trains nothing, so leave out --train, --keep and --config.")
    if n_best < 1:
        raise JaxcogError(f"n_best must be at least 1, not {n_best}.")
    decoding = {name: settings[name] for name in DECODING if name in settings}
    return filling.fill(
        table if isinstance(table, Corpus) else as_path(table),
        path_or_none(out),
        train=train,
        run=None if run is None else opened(run, trust, **decoding),
        keep=path_or_none(keep),
        doubtful=Path(doubtful) if isinstance(doubtful, Place) else bool(doubtful),
        n_best=n_best,
        config=config or "fill",
        force=force,
        is_shown=progress,
        settings=settings,
    )
