"""Take one step of beam search, from logits to each word's best continuations."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.data.vocabulary import END, PAD
from jaxcog.kernels import library
from jaxcog.kernels.loss import IMPOSSIBLE, log_probabilities


class Frontier(NamedTuple):
    """`Frontier` holds each word's hypotheses, best first.

    Spare places are done, empty and IMPOSSIBLE.
    """

    tokens: Int[Array, "word beam length"]  # without the end mark
    logprob: Float[Array, "word beam"]
    is_done: Bool[Array, "word beam"]
    # Whose state each place takes into the next step, and the token that it reads there. A place
    # that is done copies a neighbour's, since the kernels do not compute a repeated row again.
    parent: Int[Array, "word beam"]
    last: Int[Array, "word beam"]


def extend(
    logits: Float[Array, "word beam vocabulary"],
    allowed: Bool[Array, "vocabulary"],
    limit: Int[Array, "word"],
    position: Int[Array, ""],
    before: Frontier,
) -> Frontier:
    """Write the token at `position`. A word has from 1 to `limit` tokens before its end mark.

    A finished hypothesis keeps its place with one continuation, so no two are ever the same.
    """
    if (build := library.chosen()) == library.REFERENCE:
        return _reference(logits, allowed, limit, position, before)
    arrays = logits.astype(jnp.float32), allowed, limit, position, *before[:3]
    return Frontier(*library.call("extend_beams", build, before, *arrays))


def _reference(
    logits: Array, allowed: Array, limit: Array, position: Array, before: Frontier
) -> Frontier:
    words, width, vocabulary = logits.shape
    is_end = (jnp.arange(vocabulary) == END)[None, None]
    is_barred = jnp.where(is_end, position == 0, position >= limit[:, None, None])
    logprobs = jnp.where(is_barred, IMPOSSIBLE, log_probabilities(logits, allowed))
    logprobs = jnp.where(before.is_done[..., None], jnp.where(is_end, 0, IMPOSSIBLE), logprobs)
    scores = (before.logprob[..., None] + logprobs).reshape(words, -1)
    scores = jnp.where(scores > IMPOSSIBLE / 2, scores, IMPOSSIBLE)  # also where they are NaN
    if width == 1:
        logprob, choice = scores.max(-1, keepdims=True), scores.argmax(-1, keepdims=True)
    else:
        logprob, choice = jax.lax.top_k(scores, width)
    parent, last = jnp.divmod(choice.astype(jnp.int32), vocabulary)
    is_possible = logprob > IMPOSSIBLE
    is_done = (last == END) | ~is_possible
    tokens = jnp.take_along_axis(before.tokens, parent[..., None], 1)
    tokens = tokens.at[:, :, position].set(jnp.where(is_done, PAD, last), mode="drop")
    first_running = is_done.argmin(1, keepdims=True)
    copied = jax.lax.cummax(jnp.where(is_done, first_running, jnp.arange(width)[None]), 1)
    is_over = is_done.all(1, keepdims=True)
    return Frontier(
        jnp.where(is_possible[..., None], tokens, PAD),
        logprob,
        is_done,
        jnp.where(is_over, 0, jnp.take_along_axis(parent, copied, 1)),
        jnp.where(is_over, END, jnp.take_along_axis(last, copied, 1)),
    )
