"""A model meets its own output in scheduled sampling, and in self-critical training."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import END, PAD
from jaxcog.engine.train.batch import Batch
from jaxcog.engine.train.distance import closest_distance
from jaxcog.metrics.bleu import bleu, bleu_statistics
from jaxcog.models.base import Memory
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Context

OVERSHOOT = 3  # tokens: a sample that fails to end must be able to cost something


def with_guesses(batch: Batch, share: Float[Array, ""]) -> Int[Array, "row time"]:
    """Mix in the model's guesses (Bengio et al. 2015), in two passes that each take whole words."""
    logprobs = jax.lax.stop_gradient(batch.logprobs(batch.target))
    guesses = (logprobs + _gumbel(batch.dropout, logprobs.shape)).argmax(-1)
    return jnp.where(batch.dropout.uniform(guesses.shape, 1) < share, guesses, batch.target)


def self_critical(batch: Batch) -> Float[Array, ""]:
    """Return REINFORCE's loss on a sample, with greedy output as baseline (Rennie et al. 2017)."""
    sample, greedy = jax.vmap(partial(roll_out, batch))(jnp.array([True, False]))
    rewards = partial(reward, is_sentence=batch.bound.config.pieces > 0)
    gain = rewards(sample, batch.target) - rewards(greedy, batch.target)
    chosen = jnp.take_along_axis(batch.logprobs(sample), sample[..., None], -1)[..., 0]
    is_real = (sample != PAD) & (batch.target[:, :1] != PAD)
    return -jnp.where(is_real, gain[:, None] * chosen, 0).sum()


def reward(
    words: Int[Array, "row time"], golds: Int[Array, "row gold_time"], is_sentence: bool
) -> Float[Array, "row"]:
    if is_sentence:
        return bleu(bleu_statistics(words.T, golds.T[:, None])) / 100
    return -closest_distance(words.T, golds.T[:, None]) / jnp.maximum((golds != PAD).sum(1), 1)


def roll_out(batch: Batch, is_sampled: Bool[Array, ""]) -> Int[Array, "row time"]:
    """Write a little past the block's longest word at most, however far that is padded."""
    bound, model, (rows, length) = batch.bound, batch.model, batch.target.shape
    longest = ((batch.target != PAD) | batch.source.is_phone).sum(1).max()
    length += OVERSHOOT

    def write(memory: Memory, tag: Array, allowed: Array, noise: Dropout) -> Int[Array, "time"]:
        prepared, step = model.prepare(memory), model.step

        def advance(carry: tuple[PyTree, Array], time: Array) -> tuple[PyTree, Array]:
            state, last = carry
            previous = bound.previous(last[None], tag)[0]
            state, output = step(state, previous, prepared, Dropout(), Context(last, None, allowed))
            logprobs = log_probabilities(bound.logits(output), allowed)
            token = (logprobs + is_sampled * _gumbel(noise.at(time), logprobs.shape)).argmax()
            has_ended = (last == END) | (last == PAD) | (time >= longest + OVERSHOOT)
            token = jnp.where(has_ended, PAD, token)
            return (state, token), token

        return jax.lax.scan(advance, (model.init_state(memory, length), tag), jnp.arange(length))[1]

    return batch.each_row(
        write,
        model.encode_block(batch.source, Dropout()),
        jnp.broadcast_to(batch.tag, rows),
        batch.allowed_by_row,
        batch.dropout.at(2).rows(rows),
    )


def _gumbel(dropout: Dropout, shape: tuple[int, ...]) -> Float[Array, "..."]:
    return -jnp.log(-jnp.log(dropout.uniform(shape, 2) + 1e-9))
