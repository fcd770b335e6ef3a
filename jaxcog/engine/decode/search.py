"""Decode a block of words, through the decoder step that training uses."""

from functools import partial
from itertools import starmap
from operator import itemgetter

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Banks, Named, Network, select, shifted
from jaxcog.engine.decode.beam import Beams, Rules, StepFunction, beam_search
from jaxcog.engine.decode.block import QueryBlock, encode
from jaxcog.engine.hardware.platform import is_looped
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Context, Pure

LARGE, MOST_IN_TURN = 200_000, 8  # parameters of a decoder; such decoders


def longest_prediction(source_length: Int[AnyArray, "*word"]) -> Int[AnyArray, "*word"]:
    return 2 * source_length + 8


def likely_longest(padded_length: int) -> int:
    """Return room enough for nearly every answer, and for any to a word half as long."""
    return padded_length + 8


def search(
    network: Network,
    members: Banks,
    block: QueryBlock,
    width: int,
    length_penalty: float = 0,
    temperature: float = 1,
    room: int = 0,
) -> Beams:
    """Decode with banks that have a leading axis of ensemble members.

    A block with noise gets `width` samples for each word. Answers are cut at `room` tokens, if any.
    """
    lengths, length = (block.source != PAD).sum(-1).max(0), block.source.shape[-1]
    length = room or longest_prediction(length)
    limit = jnp.where(lengths > 0, jnp.minimum(longest_prediction(lengths), length), 0)
    rules = Rules(block.start, block.allowed, limit, width, length, length_penalty)
    if block.noise is not None:
        rules = rules._replace(length_penalty=0, noise=block.noise, temperature=temperature)
    return beam_search(*ensemble_step(network, members, block, length + 1), rules)


def force(network: Network, members: Banks, block: QueryBlock) -> Float[Array, "word time"]:
    """Return the log-probability of each token of the block's targets; 0 for padding."""
    target = block.target
    assert target is not None
    step, state = ensemble_step(network, members, block, target.shape[1])
    previous = shifted(target, block.start)

    def advance(time: Int[Array, ""], carry: tuple[PyTree, Array]) -> tuple[PyTree, Array]:
        state, logits = step(carry[0], previous[:, time, None])
        logprobs = log_probabilities(logits, block.allowed)
        chosen = logprobs[jnp.arange(len(target)), 0, target[:, time]]
        return state, carry[1].at[:, time].set(chosen)

    first = jax.tree.map(lambda x: x[:, None], state), jnp.zeros(target.shape)
    found = jax.lax.fori_loop(0, (target != PAD).sum(1).max(), advance, first)[1]
    return jnp.where(target != PAD, found, 0)


def ensemble_step(
    network: Network, members: Banks, block: QueryBlock, steps: int
) -> tuple[StepFunction, PyTree]:
    """Return the step of all decoders together, and their first state.

    Each member has a decoder for each cognate, and a joint model's member one for all cognates.
    Their logits are averaged.
    """
    slots, read = block.slots, (block.source[:, None], block.tags[:, None], block.languages)
    if network.config.joint:
        slots, read = slots[:1], (block.source[None], block.tags[None], block.languages[:1])
    parts = jax.vmap(lambda banks: jax.vmap(partial(select, banks))(slots))(members)
    decoders = network.named(jax.tree.map(lambda x: x.reshape(-1, x.shape[-1]), parts))
    inputs = [jnp.concatenate([x] * len(members["decoder"])) for x in read]
    has_source = (inputs[0] != PAD).any((1, 3))

    def begin(named: dict[str, Named], source: Array, tags: Array, languages: Array) -> PyTree:
        bound = network.bind_named(named)
        model, memory = Pure(bound.model), encode(bound, source, tags, block.extras, languages)
        return jax.vmap(lambda one: (model.prepare(one), model.init_state(one, steps)))(memory)

    def step_one(
        named: dict[str, Named], memory: PyTree, state: PyTree, last: Int[Array, "word beam"]
    ) -> tuple[PyTree, Array]:
        bound = network.bind_named(named)
        step, axes = Pure(bound.model).step, Context(0, None, None)  # type: ignore[arg-type]
        step = jax.vmap(jax.vmap(step, (0, 0, None, None, axes)), (0, 0, 0, None, axes))
        context = Context(last, None, jnp.asarray(block.allowed))
        state, output = step(state, bound.previous(last, block.start), memory, Dropout(), context)
        return state, bound.logits(output)

    def mean(logits: Float[Array, "decoder word beam vocabulary"]) -> Array:
        """The mean of logits is that of log-probabilities, but for a constant that cancels."""
        summed = jnp.where(has_source[..., None, None], logits, 0).sum(0)
        return summed / jnp.maximum(has_source.sum(0, dtype=logits.dtype), 1)[:, None, None]

    # An axis of decoders slows a CPU's loops, and each one taken in turn is compiled again.
    is_large = network.sizes["decoder"] >= LARGE and is_looped(network.config.batching)
    if len(has_source) == 1 or (is_large and len(has_source) <= MOST_IN_TURN):
        each = [jax.tree.map(itemgetter(i), (decoders, *inputs)) for i in range(len(has_source))]
        memories, states = zip(*starmap(begin, each))

        def step_in_turn(states: PyTree, last: Int[Array, "word beam"]) -> tuple[PyTree, Array]:
            given = zip(each, memories, states)
            states, logits = zip(*(step_one(own[0], read, now, last) for own, read, now in given))
            return states, mean(jnp.stack(logits)) if logits[1:] else logits[0]

        return step_in_turn, states
    memory, state = jax.vmap(begin, out_axes=(0, 1))(decoders, *inputs)

    def step_at_once(state: PyTree, last: Int[Array, "word beam"]) -> tuple[PyTree, Array]:
        state, logits = jax.vmap(step_one, (0, 0, 2, None), (2, 0))(decoders, memory, state, last)
        return state, mean(logits)

    return step_at_once, state
