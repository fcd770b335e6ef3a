"""Decode a block of words, through the decoder step that training uses."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Banks, Named, Network, select, shifted
from jaxcog.engine.decode.beam import Beams, Rules, StepFunction, beam_search
from jaxcog.engine.decode.block import QueryBlock, encode
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import log_probabilities
from jaxcog.models.pure import Context, Pure


def longest_prediction(source_length: Int[AnyArray, "*word"]) -> Int[AnyArray, "*word"]:
    return 2 * source_length + 8


def search(
    network: Network, members: Banks, block: QueryBlock, width: int, length_penalty: float = 0
) -> Beams:
    """Decode with banks that have a leading axis of ensemble members."""
    lengths, length = (block.source != PAD).sum(-1).max(0), block.source.shape[-1]
    length = longest_prediction(length)
    limit = jnp.where(lengths > 0, longest_prediction(lengths), 0)
    rules = Rules(block.start, block.allowed, limit, width, length, length_penalty)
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
    slots, source, tags = block.slots, block.source[:, None], block.tags[:, None]
    if network.config.joint:
        slots, source, tags = slots[:1], block.source[None], block.tags[None]
    parts = jax.vmap(lambda banks: jax.vmap(partial(select, banks))(slots))(members)
    decoders = network.named(jax.tree.map(lambda x: x.reshape(-1, x.shape[-1]), parts))
    source, tags = (jnp.concatenate([x] * len(members["decoder"])) for x in (source, tags))
    has_source = (source != PAD).any((1, 3))

    def begin(
        named: dict[str, Named], source: Int[Array, "cognate word source"], tags: Array
    ) -> PyTree:
        bound = network.bind_named(named)
        model, memory = Pure(bound.model), encode(bound, source, tags, block.extras)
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

    if len(source) == 1:  # an axis of one decoder would keep a CPU's loops from vectorising
        decoder = jax.tree.map(lambda x: x[0], decoders)
        memory, state = begin(decoder, source[0], tags[0])
        return partial(step_one, decoder, memory), state
    memory, state = jax.vmap(begin, out_axes=(0, 1))(decoders, source, tags)

    def step_all(state: PyTree, last: Int[Array, "word beam"]) -> tuple[PyTree, Array]:
        state, logits = jax.vmap(step_one, (0, 0, 2, None), (2, 0))(decoders, memory, state, last)
        # The mean of logits is that of log-probabilities, but for a constant that cancels.
        summed = jnp.where(has_source[..., None, None], logits, 0).sum(0)
        return state, summed / jnp.maximum(has_source.sum(0, dtype=logits.dtype), 1)[:, None, None]

    return step_all, state
