"""This module finds where a decoder looks while it writes a prediction."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.analysis.answers import Answer
from jaxcog.data.predictions import Query
from jaxcog.engine.bank import Parts, select
from jaxcog.engine.decode.predictor import NeuralPredictor
from jaxcog.exceptions import warn
from jaxcog.models.layers.dropout import Dropout
from jaxcog.runs.run import Run


class Picture(NamedTuple):
    answer: Answer
    weights: Float[np.ndarray, "prediction+1 input+1"]  # each with its end mark


def pictures(run: Run, answers: Sequence[Answer]) -> list[Picture]:
    """Return the attention of a seed's first member, or nothing for a system that has none."""
    if not run.may_run_code:
        warn(f"{run.path} has an architecture of its own. For attention pictures, add --trust.")
        return []
    predictor = run.predictor((answers[0].seed,)) if answers else None
    if not isinstance(predictor, NeuralPredictor) or predictor.extras or run.config.pieces:
        return []
    (model,), length = (
        predictor.models,
        1 + max(len(w) for a in answers for w in (a.input, a.prediction)),
    )

    @jax.jit
    def attend(
        parts: Parts, source: Int[Array, "source"], previous: Int[Array, "target"], tag: Array
    ) -> Array | None:
        bound = predictor.network.bind(parts)
        memory = bound.model.encode(bound.source(source, tag), Dropout())
        prepared = bound.model.prepare(memory)

        def step(before: PyTree, embedded: Array) -> tuple[PyTree, Array | None]:
            after, _ = bound.model.step(before, embedded, prepared, Dropout())
            return after, bound.model.attention(before, after, prepared)

        return jax.lax.scan(
            step, bound.model.init_state(memory, length), bound.previous(previous, previous[0])
        )[1]

    found = []
    for answer in answers:
        source, target = answer.direction
        (((_, slots), tokens),) = predictor.encode(
            model, Query({source: answer.input}, target)
        ).cognates.items()
        previous = [
            model.lexicon.start(target),
            *model.lexicon.encode(target, answer.prediction)[:-1],
        ]
        parts = select(
            {bank: members[0] for bank, members in model.weights.items()}, np.array(slots)
        )
        weights = attend(
            parts,
            *(np.pad(word, (0, length - len(word))) for word in (tokens, previous)),
            model.lexicon.start(source),
        )
        if weights is not None:
            found.append(Picture(answer, np.asarray(weights)[: len(previous), : len(tokens)]))
    return found
