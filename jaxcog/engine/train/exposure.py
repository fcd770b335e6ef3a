"""A model meets its own output in scheduled sampling, and in self-critical training."""

from functools import partial
from operator import itemgetter

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import END, PAD
from jaxcog.engine.decode.beam import Rules, beam_search
from jaxcog.engine.train.batch import Batch
from jaxcog.engine.train.distance import closest_distance
from jaxcog.metrics.bleu import bleu, bleu_statistics
from jaxcog.models.base import Memory
from jaxcog.models.layers.dropout import Dropout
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
    limit = ((batch.target != PAD) | batch.source.is_phone).sum(1).max() + OVERSHOOT
    length += OVERSHOOT

    def write(memory: Memory, tag: Array, allowed: Array, noise: Dropout) -> Int[Array, "time"]:
        prepared = model.prepare(memory)

        def step(both: tuple[Array, PyTree], last: Int[Array, ""]) -> tuple[PyTree, Array]:
            (time, state), previous = both, bound.previous(last[None], tag)[0]
            context = Context(last, None, allowed)
            state, output = model.step(state, previous, prepared, Dropout(), context)
            logits = bound.logits(output).astype(jnp.float32)
            # With Gumbel noise, a beam of one draws a sample.
            return (time + 1, state), logits + is_sampled * _gumbel(noise.at(time), logits.shape)

        first = jax.tree.map(itemgetter(None), (jnp.int32(0), model.init_state(memory, length + 1)))
        rules = Rules(tag, allowed, limit[None], 1, length)
        tokens = beam_search(jax.vmap(jax.vmap(step)), first, rules).tokens[0, 0]
        written = (tokens != PAD).sum()
        return jnp.where((jnp.arange(length) == written) & (written < limit), END, tokens)

    return batch.each_row(
        write,
        model.encode_block(batch.source, Dropout()),
        jnp.broadcast_to(batch.tag, rows),
        batch.allowed_by_row,
        batch.dropout.at(2).rows(rows),
    )


def _gumbel(dropout: Dropout, shape: tuple[int, ...]) -> Float[Array, "..."]:
    return -jnp.log(-jnp.log(dropout.uniform(shape, 2) + 1e-9))
