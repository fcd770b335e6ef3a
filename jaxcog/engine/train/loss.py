"""Compute the loss of a block. A new term goes at the end of `objective`."""

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool

from jaxcog.engine.bank import Bound
from jaxcog.engine.train.batch import Batch, Cost
from jaxcog.engine.train.blocks import Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.exposure import self_critical, with_guesses
from jaxcog.engine.train.own_loss import own_loss
from jaxcog.models.base import has_likelihood

# Cross-entropy keeps this weight beside the rewards, or the output loses its fluency.
KEPT_CROSS_ENTROPY = 0.1


def objective(
    bound: Bound, data: TokenisedCorpus, hyperparameters: Hyperparameters, block: Block, length: int
) -> Cost:
    """Return a block's summed loss, and its count of tokens, by which the step divides it."""
    config, batch = bound.config, Batch(bound, data, hyperparameters, block, length)
    written = batch.target
    if config.scheduled_sampling:
        written = with_guesses(batch, config.scheduled_sampling * block.progress)
    if config.loss:
        loss, tokens, terms = own_loss(batch, written, block.progress)
    elif has_likelihood(type(bound.model)):
        loss, tokens, terms = batch.own_likelihood(written)
    else:
        loss, tokens, terms = batch.cross_entropy(written)
    if config.self_critical:
        is_due = block.progress > 1 - config.self_critical
        loss = jax.lax.cond(
            _anywhere(is_due),
            lambda: jnp.where(is_due, KEPT_CROSS_ENTROPY * loss + self_critical(batch), loss),
            lambda: loss,
        )
    return Cost(loss, tokens, terms)


@custom_vmap
def _anywhere(flag: Bool[Array, ""]) -> Bool[Array, ""]:
    """Tell whether a flag holds for any block.

    Under `vmap` this is one flag for all, since a `cond` on many runs both of its branches.
    """
    return flag


_anywhere.def_vmap(lambda _size, _is_batched, flags: (_anywhere(flags.any()), False))
