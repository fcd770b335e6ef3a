"""Open a run, predict with it, and score it again."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from jaxcog.api.arguments import Place, RunLike, opened
from jaxcog.comparative.correspondences.rows import Reason
from jaxcog.data.settings import READING
from jaxcog.exceptions import JaxcogError
from jaxcog.predicting.queries import QueryBuilder, Words, texts_of
from jaxcog.predicting.run import Prediction, Run, predict_each, search_or_sampling
from jaxcog.reading.read import Data
from jaxcog.results import Evaluation


class Predictions(list[Prediction]):
    """`Predictions` has a row for each prediction. `by_word` has a list of them for each word.

    `reasons` has one for each row, if they were asked for.
    """

    def __init__(self, by_word: list[list[Prediction]]) -> None:
        super().__init__(row for rows in by_word for row in rows)
        self.by_word = by_word
        self.reasons: list[Reason] = []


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
    source: str | Sequence[str] | None = None,
    target: str | None = None,
    *,
    n_best: int = 1,
    sample: int | None = None,
    temperature: float | None = None,
    sample_seed: int | None = None,
    seed: int | None = None,
    fold: int | None = None,
    phonetize: bool = False,
    extras: Mapping[str, Any] | None = None,
    explain: bool = False,
    trust: bool = False,
    **decoding: Any,
) -> Predictions:
    """Open a run as `load` does, and predict as `Run.predict` does.

    `explain` adds each prediction's evidence in the run's data.

    >>> found = jaxcog.predict(run.path, ["n o tʃ e", ""], "es", "it", n_best=2)
    >>> list(map(len, found.by_word))
    [2, 0]
    """
    builder = QueryBuilder(opened(run, trust, **decoding), source, target, seed, fold, phonetize)
    words, way = texts_of(words), search_or_sampling(n_best, sample, temperature, sample_seed)
    if explain and isinstance(way, int):  # one search gives the answers and their rivals
        beams = predict_each(builder, words, max(way, builder.run.config.beam), extras)
        found = Predictions([[row for row in beam if row.rank <= way] for beam in beams])
    else:
        found = Predictions(predict_each(builder, words, way, extras))
        beams = predict_each(builder, words, builder.run.config.beam, extras) if explain else []
    if explain:
        from jaxcog.comparative.correspondences.evidence import Evidence
        from jaxcog.comparative.correspondences.reasons import reason_for

        if builder.run.corpus.is_sentences:
            raise JaxcogError("Reasons are about phones, and this run translates sentences.")
        evidence = Evidence(builder.run.corpus)
        for cognates, rows, beam in zip(builder.cognates(words), found.by_word, beams):
            for row in rows:
                rivals = (rival for rival in beam if rival.target == row.target)
                chances = {tuple(r.prediction.split()): math.exp(r.logprob) for r in rivals}
                word = tuple(row.prediction.split())
                found.reasons.append(reason_for(evidence, cognates, row.target, word, chances))
    return found


def evaluate(
    run: RunLike,
    data: Data = None,
    *,
    directions: str | Sequence[str] = (),
    out: Place | None = None,
    trust: bool = False,
    **settings: Any,
) -> Evaluation:
    """Open a run as `load` does, and score it as `Run.evaluate` does.

    `settings` are those of decoding, and those that say how to read the file.

    >>> scores = pandas.DataFrame(jaxcog.evaluate(run, n_best=1))
    >>> bool((scores.accuracy == scores.accuracy_nbest).all())
    True
    """
    reading = {name: settings.pop(name) for name in READING if name in settings}
    return opened(run, trust, **settings).evaluate(data, directions=directions, out=out, **reading)
