"""Beam search for a block of words, through the decoder step that training uses."""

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
    count = len(members["decoder"])
    parts = jax.vmap(lambda banks: jax.vmap(lambda slots: select(banks, slots))(block.slots))(
        members
    )
    voices = jax.tree.map(lambda x: x.reshape(-1, x.shape[-1]), parts)
    source = jnp.tile(block.source, (count, 1, 1))
    lengths = (source != PAD).sum(-1)
    has_say = (lengths > 0).T
    length = longest_prediction(source.shape[-1])

    def begin(parts: Parts, source: Int[Array, "source"]) -> tuple[PyTree, PyTree]:
        bound = network.bind(parts)
        memory = bound.model.encode(bound.source(source), Dropout())
        return bound.model.prepare(memory), bound.model.init_state(memory, length + 1)

    def speak(
        parts: Parts, memory: PyTree, state: PyTree, last: Int[Array, ""]
    ) -> tuple[PyTree, Array]:
        bound = network.bind(parts)
        return bound.model.step(state, embed(bound.target_embedding, last), memory, Dropout())

    memory, state = jax.vmap(jax.vmap(begin), (None, 1))(voices, source)

    def step(
        state: PyTree, last: Int[Array, "word beam"]
    ) -> tuple[PyTree, Float[Array, "word beam _"]]:
        all_voices = jax.vmap(speak, (0, 0, 0, None))
        all_words = jax.vmap(jax.vmap(all_voices, (None, None, 0, 0)), (None, 0, 0, 0))
        state, logits = all_words(voices, memory, state, last)
        # Averaging logits differs from averaging log-probabilities by a constant, which cancels.
        summed = jnp.where(has_say[:, None, :, None], logits, 0).sum(2)
        mean = summed / jnp.maximum(has_say.sum(-1, dtype=logits.dtype), 1)[:, None, None]
        return state, log_probabilities(mean, block.allowed)

    limit = jnp.where(has_say.any(-1), longest_prediction(lengths.max(0)), 0)
    return beam_search(step, state, block.start, limit, width, length)
