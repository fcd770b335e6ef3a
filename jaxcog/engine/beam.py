"""Beam search of fixed shape, over any step function."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import END, PAD
from jaxcog.engine.staged import Staged

IMPOSSIBLE = -1e9

# From each hypothesis's state and last token, to its next state and log-probabilities.
StepFunction = Callable[
    [PyTree, Int[Array, "word beam"]], tuple[PyTree, Float[Array, "word beam vocabulary"]]
]


class Beams(NamedTuple):
    """Best first. Where a word has fewer hypotheses than the beam, the rest are near IMPOSSIBLE."""

    tokens: Int[Staged, "word beam length"]  # without the end mark
    logprob: Float[Staged, "word beam"]


class _Search(NamedTuple):
    position: Int[Array, ""]
    beams: Beams
    last: Int[Array, "word beam"]
    is_done: Bool[Array, "word beam"]
    state: PyTree


def beam_search(
    step: StepFunction,
    state: PyTree,
    start: Int[Array, ""],
    limit: Int[Array, "word"],
    width: int,
    length: int,
) -> Beams:
    """Decode words of 1 to `limit` tokens, from a `state` row each. A limit of 0 skips a word.

    A finished hypothesis keeps its place with one continuation, so no two are ever the same.
    """
    words = len(limit)

    def advance(search: _Search) -> _Search:
        state, logprobs = step(search.state, search.last)
        is_end = (jnp.arange(logprobs.shape[-1]) == END)[None, None]
        is_barred = jnp.where(is_end, search.position == 0, search.position >= limit[:, None, None])
        logprobs = jnp.where(is_barred, IMPOSSIBLE, logprobs)
        logprobs = jnp.where(search.is_done[..., None], jnp.where(is_end, 0, IMPOSSIBLE), logprobs)
        logprob, choice = _best(
            (search.beams.logprob[..., None] + logprobs).reshape(words, -1), width
        )
        parent, last = jnp.divmod(choice, logprobs.shape[-1])
        state, tokens = _follow((state, search.beams.tokens), parent)
        # A NaN ends its hypothesis too.
        is_done = (last == END) | ~(logprob > IMPOSSIBLE / 2)
        tokens = tokens.at[:, :, search.position].set(jnp.where(is_done, PAD, last), mode="drop")
        return _Search(search.position + 1, Beams(tokens, logprob), last, is_done, state)

    is_first = jnp.broadcast_to(jnp.arange(width) == 0, (words, width))
    search = _Search(
        position=jnp.int32(0),
        beams=Beams(
            jnp.zeros((words, width, length), jnp.int32), jnp.where(is_first, 0, IMPOSSIBLE)
        ),
        last=jnp.full((words, width), start),
        is_done=jnp.broadcast_to(limit[:, None] == 0, (words, width)),
        state=jax.tree.map(lambda x: jnp.repeat(x[:, None], width, 1), state),
    )
    return jax.lax.while_loop(
        lambda s: ~s.is_done.all() & (s.position <= length), advance, search
    ).beams


def _best(
    scores: Float[Array, "word candidate"], width: int
) -> tuple[Float[Array, "word beam"], Int[Array, "word beam"]]:
    if width == 1:
        return scores.max(-1, keepdims=True), scores.argmax(-1, keepdims=True)
    best, choice = jax.lax.top_k(scores, width)
    return best, choice


def _follow(tree: PyTree, parent: Int[Array, "word beam"]) -> PyTree:
    if parent.shape[1] == 1:
        return tree
    pick = jax.vmap(lambda x, rows: x.at[rows].get(mode="promise_in_bounds"))
    return jax.tree.map(lambda x: pick(x, parent), tree)
