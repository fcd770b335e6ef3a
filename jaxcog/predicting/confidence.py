"""Turn a beam's scores into each candidate's chance of being right, as dev words show it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import optimize, special

from jaxcog.predicting.scorers import reweighed

# A candidate's log-probability, and then any other scores that speak for it.
Scores = Float[np.ndarray, "candidate score"]
ABSENT = -1e4  # the log-probability that pads a short list


class Calibration(NamedTuple):
    """The rerankers' weights, and Platt's scaling for the list that they have reranked.

    The candidates and "none of these" share a probability of 1.
    """

    weights: tuple[float, ...] = ()  # of the other scores
    inverse_temperature: float = 1.0
    none_bias: float = 0.0  # in favour of "none of these"

    def __call__(self, logprobs: Sequence[float]) -> list[float]:
        """Return the chances of a reranked list's candidates."""
        return np.exp(self._outcomes(np.array([logprobs]))[0, :-1]).tolist() if logprobs else []

    @classmethod
    def fit(
        cls, lists: Sequence[Scores], right: Sequence[int], usual: Sequence[float] = ()
    ) -> "Calibration":
        """Fit the weights and the confidence to dev words.

        `right` is the gold form's place in each list, or -1. A prior around the `usual` weights
        keeps a handful of dev words from deciding much.
        """
        padded = np.zeros((len(lists), max([1, *map(len, lists)]), 1 + len(usual)))
        padded[..., 0] = ABSENT
        for row, scores in zip(padded, lists):
            row[: len(scores)] = scores

        def at(x: Float[np.ndarray, "parameter"]) -> "Calibration":
            return cls(tuple(np.exp(x[2:]) * usual), float(np.exp(x[0])), float(x[1]))

        def loss(x: Float[np.ndarray, "parameter"]) -> float:
            reranked = reweighed(padded, at(x).weights)
            logprobs = at(x)._outcomes(reranked)[np.arange(len(lists)), np.array(right, int)]
            return x @ x - logprobs.sum()

        return at(optimize.minimize(loss, np.zeros(2 + len(usual))).x)

    def _outcomes(
        self, logprobs: Float[np.ndarray, "word candidate"]
    ) -> Float[np.ndarray, "word candidate+1"]:
        total = special.logsumexp(logprobs, -1, keepdims=True)
        rest = np.log(np.maximum(1 - np.exp(total), 1e-3))
        logits = self.inverse_temperature * np.hstack([logprobs, rest])
        logits[:, -1] += self.none_bias
        return special.log_softmax(logits, -1)
