"""Turn a model's probabilities into the chance of being right, as dev words show it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import optimize, special

from jaxcog.data.predictions import Hypothesis


class Calibration(NamedTuple):
    """`Calibration` is Platt's scaling for a list: its candidates and "none of these" share a
    probability of 1.
    """

    sharpness: float = 1.0
    doubt: float = 0.0  # in favour of "none of these"

    def __call__(self, hypotheses: Sequence[Hypothesis]) -> list[float]:
        return np.exp(self._scaled(_outcomes(hypotheses))[:-1]).tolist()

    @classmethod
    def fit(cls, lists: Sequence[Sequence[Hypothesis]], right: Sequence[int]) -> "Calibration":
        """Fit the confidence to dev words.

        `right` is the gold form's place in each list, or -1. A weak prior keeps a handful of dev
        words from deciding much.
        """
        outcomes = [_outcomes(hypotheses) for hypotheses in lists]

        def loss(x: Float[np.ndarray, "2"]) -> float:
            scaled = map(cls(np.exp(x[0]), x[1])._scaled, outcomes)
            return x @ x - sum(logprobs[place] for logprobs, place in zip(scaled, right))

        best = optimize.minimize(loss, np.zeros(2)).x
        return cls(float(np.exp(best[0])), float(best[1]))

    def _scaled(self, logprobs: Float[np.ndarray, "outcome"]) -> Float[np.ndarray, "outcome"]:
        logits = self.sharpness * logprobs
        logits[-1] += self.doubt
        return special.log_softmax(logits)


def _outcomes(hypotheses: Sequence[Hypothesis]) -> Float[np.ndarray, "outcome"]:
    logprobs = np.array([hypothesis.logprob for hypothesis in hypotheses])
    return np.append(logprobs, np.log(max(1 - np.exp(logprobs).sum(), 1e-3)))
