"""Run the function that the `loss` setting names on each word of a block."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.train.batch import Batch, Cost
from jaxcog.exceptions import JaxcogError
from jaxcog.models.base import Output
from jaxcog.models.layers.softmax import cross_entropy, log_probabilities
from jaxcog.models.registry import load_code

UNNAMED = ""


def own_loss(batch: Batch, written: Int[Array, "row time"], progress: Float[Array, ""]) -> Cost:
    config = batch.bound.config
    if not callable(function := load_code("loss", config.loss)):
        raise JaxcogError(f"The loss {config.loss} is no function. Name one, as in FILE.py:focal.")

    def of_word(
        logits: Float[Array, "time vocabulary"],
        target: Int[Array, "time"],
        allowed: Bool[Array, "vocabulary"],
    ) -> dict[str, Float[Array, ""]]:
        is_real = target != PAD
        logprobs = log_probabilities(jnp.where(is_real[:, None], logits, 0), allowed)
        logprobs = jnp.where(is_real[:, None], logprobs, -jnp.log(len(allowed)))
        right = jnp.take_along_axis(logprobs, target[:, None], 1)[:, 0]
        smoothed = cross_entropy(logprobs, target, allowed, batch.smoothing)
        found = function(Output(logprobs, target, is_real, right, smoothed, progress, config))
        terms = found if isinstance(found, Mapping) else {UNNAMED: found}
        return {name: _summed(term, is_real) for name, term in terms.items()}

    logits, side = batch.read(written, batch.target != PAD)
    axes = 0, 0, 0 if batch.allowed.ndim == 2 else None
    terms = jax.vmap(of_word, axes)(logits, batch.target, batch.allowed)
    if shared := terms.keys() & side.keys():
        raise JaxcogError(f"The loss and the architecture both have a term {min(shared)!r}.")
    return batch.cost(terms.pop(UNNAMED, jnp.zeros(len(logits))), terms | side)


def _summed(term: Float[Array, "*time"], is_real: Bool[Array, "time"]) -> Float[Array, ""]:
    if term is None or jnp.shape(term) not in ((), is_real.shape):
        given = None if term is None else f"the shape {jnp.shape(term)}"
        raise JaxcogError(
            f"A loss returns a number for each step of the word, or one for all of it, not {given}."
        )
    return jnp.where(is_real if jnp.ndim(term) else is_real[0], term, 0).sum(dtype=jnp.float32)
