"""Run a beam search of fixed shape, over any step function."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import AnyArray
from jaxcog.kernels.beam import Frontier, extend
from jaxcog.kernels.loss import IMPOSSIBLE
from jaxcog.kernels.search import Rules

# From each hypothesis's state and last token, to its next state and logits.
StepFunction = Callable[
    [PyTree, Int[Array, "word beam"]], tuple[PyTree, Float[Array, "word beam vocabulary"]]
]


class Beams(NamedTuple):
    """Hypotheses come best first. Where a word has fewer than the beam, the rest are IMPOSSIBLE."""

    tokens: Int[AnyArray, "word beam length"]  # without the end mark
    logprob: Float[AnyArray, "word beam"]


class _Search(NamedTuple):
    position: Int[Array, ""]
    frontier: Frontier
    state: PyTree


def beam_search(step: StepFunction, state: PyTree, rules: Rules) -> Beams:
    """Decode words of 1 to `limit` tokens, from a `state` row each. A limit of 0 skips a word.

    Hypotheses compete by their log-probability over their length to the power `length_penalty`.
    """
    start, allowed, limit, width, length, length_penalty = rules
    shape = len(limit), width

    def advance(search: _Search) -> _Search:
        state, logits = step(search.state, search.frontier.last)
        frontier = _stretched(search.frontier, search.position, length_penalty)
        frontier = extend(logits, allowed, limit, search.position, frontier)
        frontier = _stretched(frontier, search.position, -length_penalty)
        return _Search(search.position + 1, frontier, _of_parents(state, frontier.parent))

    first = Frontier(
        tokens=jnp.zeros((*shape, length), jnp.int32),
        logprob=jnp.full(shape, IMPOSSIBLE, jnp.float32).at[:, 0].set(0),
        is_done=jnp.broadcast_to(limit[:, None] == 0, shape),
        parent=jnp.zeros(shape, jnp.int32),
        last=jnp.full(shape, start, jnp.int32),
    )
    state = jax.tree.map(lambda x: jnp.repeat(x[:, None], width, 1), state)
    found = jax.lax.while_loop(
        lambda search: ~search.frontier.is_done.all() & (search.position <= length),
        advance,
        _Search(jnp.int32(0), first, state),
    ).frontier
    return Beams(found.tokens, found.logprob)


def _stretched(frontier: Frontier, position: Int[Array, ""], power: float) -> Frontier:
    """Scale finished hypotheses' scores as if they were as long as those that are still running."""
    if not power:
        return frontier
    lengths = jnp.minimum((frontier.tokens != PAD).sum(-1), position) + 1
    scaled = frontier.logprob * ((position + 1) / lengths).astype(jnp.float32) ** power
    return frontier._replace(logprob=jnp.where(frontier.logprob > IMPOSSIBLE, scaled, IMPOSSIBLE))


def _of_parents(tree: PyTree, parent: Int[Array, "word beam"]) -> PyTree:
    if parent.shape[1] == 1:
        return tree
    pick = jax.vmap(lambda x, rows: x.at[rows].get(mode="promise_in_bounds"))
    return jax.tree.map(lambda x: pick(x, parent), tree)
