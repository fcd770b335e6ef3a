"""Run a beam search of fixed shape, or draw samples, over any step function."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree, UInt32

from jaxcog.data.predictions import per_length
from jaxcog.data.vocabulary import END, PAD
from jaxcog.engine.arrays import AnyArray
from jaxcog.models.layers.softmax import IMPOSSIBLE, log_probabilities

# From each hypothesis's state and last token, to its next state and logits.
StepFunction = Callable[
    [PyTree, Int[Array, "word beam"]], tuple[PyTree, Float[Array, "word beam vocabulary"]]
]


class Rules(NamedTuple):
    """The arguments of a search that do not depend on the model."""

    start: Int[Array, ""]
    allowed: Bool[Array, "vocabulary"]
    limit: Int[Array, "word"]  # a word has from 1 to so many tokens, and 0 skips it
    width: int
    length: int  # the greatest limit
    # Hypotheses compete by their log-probability over their length to this power.
    length_penalty: float = 0
    # With a seed for each word, each hypothesis is a sample of its own, and none competes.
    noise: UInt32[AnyArray, "word"] | None = None
    temperature: float = 1


class Beams(NamedTuple):
    """Hypotheses come best first. Where a word has fewer than the beam, the rest are IMPOSSIBLE."""

    tokens: Int[AnyArray, "word beam length"]  # without the end mark
    logprob: Float[AnyArray, "word beam"]


class _Search(NamedTuple):
    position: Int[Array, ""]
    beams: Beams
    last: Int[Array, "word beam"]  # the end mark, once a hypothesis is done
    state: PyTree


def beam_search(step: StepFunction, state: PyTree, rules: Rules) -> Beams:
    """Decode words, each from its row of `state`."""
    shape, starts = (len(rules.limit), rules.width), 1 if rules.noise is None else rules.width

    def advance(search: _Search) -> _Search:
        position, beams, last, state = search
        state, logits = step(state, last)
        before = _stretched(beams, position, rules.length_penalty)
        logprobs, tokens = _next(logits, last == END, position, rules), beams.tokens
        if rules.noise is None:
            logprob, parent, last = _best(before, logprobs)
            tokens, state = _of_parents((tokens, state), parent)
        else:
            logprob, last = _drawn(before, logprobs, position, rules)
        last = jnp.where(logprob > IMPOSSIBLE, last, END)
        is_now = (jnp.arange(rules.length) == position)[None, None] & (last != END)[..., None]
        tokens = jnp.where(is_now, last[..., None], tokens)
        logprob = _stretched(Beams(tokens, logprob), position, -rules.length_penalty)
        return _Search(position + 1, Beams(tokens, logprob), last, state)

    first = _Search(
        jnp.int32(0),
        Beams(
            jnp.full((*shape, rules.length), PAD, jnp.int32),
            jnp.full(shape, IMPOSSIBLE, jnp.float32).at[:, :starts].set(0),
        ),
        jnp.broadcast_to(jnp.where(rules.limit[:, None] == 0, END, rules.start), shape),
        jax.tree.map(lambda x: jnp.repeat(x[:, None], rules.width, 1), state),
    )
    tokens, logprob = jax.lax.while_loop(
        lambda now: (now.last != END).any() & (now.position <= rules.length), advance, first
    ).beams
    return Beams(jnp.where(logprob[..., None] > IMPOSSIBLE, tokens, PAD), logprob)


def _next(
    logits: Float[Array, "word beam vocabulary"],
    is_done: Bool[Array, "word beam"],
    position: Int[Array, ""],
    rules: Rules,
) -> Float[Array, "word beam vocabulary"]:
    """Return each token's log-probability. A finished hypothesis goes on in one way, at no cost."""
    is_end = (jnp.arange(logits.shape[-1]) == END)[None, None]
    is_barred = jnp.where(is_end, position == 0, position >= rules.limit[:, None, None])
    logprobs = jnp.where(is_barred, IMPOSSIBLE, log_probabilities(logits, rules.allowed))
    return jnp.where(is_done[..., None], jnp.where(is_end, 0, IMPOSSIBLE), logprobs)


def _best(
    before: Float[Array, "word beam"], logprobs: Float[Array, "word beam vocabulary"]
) -> tuple[Float[Array, "word beam"], Int[Array, "word beam"], Int[Array, "word beam"]]:
    """Return the best continuations: the log-probability, the parent and the token of each."""
    words, width, vocabulary = logprobs.shape
    scores = before[..., None] + logprobs
    scores = jnp.where(scores > IMPOSSIBLE / 2, scores, IMPOSSIBLE)  # also where they are NaN
    if width == 1:
        logprob, token = jax.lax.top_k(scores[:, 0], 1)
        return logprob, jnp.zeros_like(token), token
    # The best continuations all end in the tokens whose own best is highest: far fewer to sort.
    tokens = jax.lax.top_k(scores.max(1), min(width, vocabulary))[1]
    scores = jnp.take_along_axis(scores, tokens[:, None], 2, mode="promise_in_bounds")
    logprob, choice = jax.lax.top_k(scores.reshape(words, -1), width)
    parent, place = jnp.divmod(choice, tokens.shape[1])
    return logprob, parent, jnp.take_along_axis(tokens, place, 1, mode="promise_in_bounds")


def _drawn(
    before: Float[Array, "word beam"],
    logprobs: Float[Array, "word beam vocabulary"],
    position: Int[Array, ""],
    rules: Rules,
) -> tuple[Float[Array, "word beam"], Int[Array, "word beam"]]:
    """Return each sample's log-probability at a temperature of 1, and its next token."""

    def draw(seed: UInt32[Array, ""], logits: Float[Array, "beam vocabulary"]) -> Array:
        return jax.random.categorical(jax.random.fold_in(jax.random.key(seed), position), logits)

    tempered = jnp.where(logprobs > IMPOSSIBLE / 2, logprobs / rules.temperature, -jnp.inf)
    tokens = jax.vmap(draw)(jnp.asarray(rules.noise), tempered)
    logprob = before + jnp.take_along_axis(logprobs, tokens[..., None], -1)[..., 0]
    return jnp.where(logprob > IMPOSSIBLE / 2, logprob, IMPOSSIBLE), tokens


def _stretched(beams: Beams, position: Int[Array, ""], power: float) -> Float[Array, "word beam"]:
    """Scale finished hypotheses' scores as if they were as long as those that are still running."""
    if not power:
        return beams.logprob
    lengths = jnp.minimum((beams.tokens != PAD).sum(-1), position).astype(jnp.float32)
    scaled = beams.logprob * (
        per_length(1, lengths, power) / per_length(1, position.astype(jnp.float32), power)
    )
    return jnp.where(beams.logprob > IMPOSSIBLE, scaled, IMPOSSIBLE)


def _of_parents(tree: PyTree, parent: Int[Array, "word beam"]) -> PyTree:
    if parent.shape[1] == 1:
        return tree
    pick = jax.vmap(lambda x, rows: x.at[rows].get(mode="promise_in_bounds"))
    return jax.tree.map(lambda x: pick(x, parent), tree)
