"""Find where a decoder looks while it writes some test words, for the report."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcog.data.predictions import Query
from jaxcog.engine.decode.opened import Opened
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.exceptions import warn
from jaxcog.predicting.answers import Answer
from jaxcog.predicting.run import Run


class Picture(NamedTuple):
    answer: Answer
    weights: Float[np.ndarray, "prediction+1 input+1"]  # each with its end mark


def pictures(run: Run, answers: Sequence[Answer]) -> list[Picture]:
    """Return the attention of each answer's first member, or nothing for a system that has none."""
    if not run.may_run_code:
        warn(f"{run.path} has an architecture of its own. For attention pictures, add --trust.")
        return []
    found = []
    for answer in answers:
        predictor = run.system((answer.seed,), answer.fold).predictor
        source, target = answer.direction
        if isinstance(predictor, NeuralPredictor) and not (predictor.extras or run.config.pieces):
            pair = Query({source: answer.input}, target), answer.prediction
            if (weights := Opened(predictor, answer.direction, 0).attention([pair])[0]) is not None:
                found.append(Picture(answer, weights))
    return found
