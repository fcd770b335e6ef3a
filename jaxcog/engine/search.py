"""Beam search for a block of words, through the decoder step that training uses."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.bank import Banks, Network, Parts, embed, select
from jaxcog.engine.beam import Beams, beam_search
from jaxcog.engine.loss import log_probabilities
from jaxcog.engine.staged import Staged
from jaxcog.models.dropout import Dropout


class QueryBlock(NamedTuple):
    """Words to predict in one language, each from its cognates in one or more others."""

    slots: Int[Staged, "cognate role"]
    source: Int[Staged, "cognate word source"]  # all padding where a word lacks that cognate
    allowed: Bool[Staged, "vocabulary"]
    start: Int[Staged, ""]


def longest_prediction(source_length: Int[Staged, "*word"]) -> Int[Staged, "*word"]:
    return 2 * source_length + 8


def search(network: Network, members: Banks, block: QueryBlock, width: int) -> Beams:
    """Decode with banks that have a leading axis of ensemble members.

    Each member with each cognate is a voice. Their log-probabilities are averaged and normalised.
    """
    parts = jax.vmap(lambda banks: jax.vmap(lambda slots: select(banks, slots))(block.slots))(
        members
    )
    voices = jax.tree.map(lambda x: x.reshape(-1, x.shape[-1]), parts)
    source = jnp.tile(block.source, (len(members["decoder"]), 1, 1))
    lengths = (source != PAD).sum(-1)
    has_say, length = lengths > 0, longest_prediction(source.shape[-1])

    def begin(parts: Parts, source: Int[Array, "word source"]) -> tuple[PyTree, PyTree]:
        bound = network.bind(parts)
        memory = bound.model.encode_block(bound.source(source), Dropout())
        return jax.vmap(
            lambda own: (bound.model.prepare(own), bound.model.init_state(own, length + 1))
        )(memory)

    def speak(
        parts: Parts, memory: PyTree, state: PyTree, last: Int[Array, "word beam"]
    ) -> tuple[PyTree, Array]:
        bound = network.bind(parts)
        step = jax.vmap(jax.vmap(bound.model.step, (0, 0, None, None)), (0, 0, 0, None))
        return step(state, embed(bound.target_embedding, last), memory, Dropout())

    if len(source) == 1:  # an axis of one voice would keep a CPU's loops from vectorising
        voice = jax.tree.map(lambda x: x[0], voices)
        memory, state = begin(voice, source[0])
        all_speak = partial(speak, voice, memory)
    else:
        memory, state = jax.vmap(begin, out_axes=(0, 1))(voices, source)

        def all_speak(state: PyTree, last: Int[Array, "word beam"]) -> tuple[PyTree, Array]:  # type: ignore[misc]
            state, logits = jax.vmap(speak, (0, 0, 2, None), (2, 0))(voices, memory, state, last)
            # The mean of logits is that of log-probabilities, but for a constant that cancels.
            summed = jnp.where(has_say[..., None, None], logits, 0).sum(0)
            return state, summed / jnp.maximum(has_say.sum(0, dtype=logits.dtype), 1)[:, None, None]

    def step(
        state: PyTree, last: Int[Array, "word beam"]
    ) -> tuple[PyTree, Float[Array, "word beam _"]]:
        state, logits = all_speak(state, last)
        return state, log_probabilities(logits, block.allowed)

    limit = jnp.where(has_say.any(0), longest_prediction(lengths.max(0)), 0)
    return beam_search(step, state, block.start, limit, width, length)
