"""Tell which models have diverged, and whether what they kept is worth scoring.

A step stops a model whose gradient is not finite. Others blow up and stay finite.
"""

import math

import numpy as np
from jaxtyping import Bool

from jaxcog.config import Config
from jaxcog.engine.setups import Wiring
from jaxcog.engine.train.trainer import Outcome

LARGEST_WEIGHT = 1e4
WORST_LOSS = 2  # times that of guessing at random
LEAST_DEV_BLEU = 5  # below this, a diverged model has learnt nothing


def with_finite_ones(outcome: Outcome, config: Config, wiring: Wiring, vocabulary: int) -> Outcome:
    """Return the outcome with huge weights or a huge cross-entropy counted as divergence."""
    has_diverged = outcome.has_diverged.copy()
    for bank, models in wiring.model_of_slot.items():
        is_sound = (np.abs(outcome.weights[bank]) < LARGEST_WEIGHT).all(-1)
        has_diverged[models[~is_sound]] = True
    if not config.loss:  # a user's own loss may have any scale
        losses = outcome.history.loss - sum(outcome.history.terms)
        # New weights may start out worse than guessing, so a first epoch counts only alone.
        worst = np.fmax.reduce(losses[1:] if len(losses) > 1 else losses)
        has_diverged |= worst > WORST_LOSS * math.log(vocabulary)
    return outcome._replace(has_diverged=has_diverged)


def has_learnt(outcome: Outcome) -> Bool[np.ndarray, "model"]:
    """Tell which models have an epoch to keep. One that diverged must show it on dev words."""
    kept = outcome.best_epoch - 1, np.arange(len(outcome.best_epoch))
    is_useful = np.asarray(outcome.history.dev_bleu)[kept] >= LEAST_DEV_BLEU
    return (outcome.best_epoch > 0) & (is_useful | ~outcome.has_diverged)
