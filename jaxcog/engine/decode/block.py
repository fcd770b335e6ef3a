"""Declare a block of words to predict, and encode it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Bool, Int, Shaped, UInt32

from jaxcog.data.vocabulary import PAD
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Bound
from jaxcog.models.base import Memory, join
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.pure import Pure


class QueryBlock(NamedTuple):
    """These are words to predict in one language, each from one cognate or several."""

    slots: Int[AnyArray, "cognate role"]
    source: Int[AnyArray, "cognate word source"]  # all padding where a word lacks that cognate
    tags: Int[AnyArray, "cognate"]
    allowed: Bool[AnyArray, "vocabulary"]
    start: Int[AnyArray, ""]
    languages: Int[AnyArray, "cognate 2"]  # the numbers of its own, and of the target
    target: Int[AnyArray, "word source"] | None = None  # to score, and not to search for
    extras: dict[str, Shaped[AnyArray, "word ..."]] | None = None
    noise: UInt32[AnyArray, "word"] | None = None  # to sample, and not to search


def encode(
    bound: Bound,
    source: Int[AnyArray, "cognate word source"],
    tags: Int[AnyArray, "cognate"],
    extras: dict[str, Shaped[AnyArray, "word ..."]] | None,
    languages: Int[AnyArray, "2"],
) -> Memory:
    """Return each word's memory, joined over its cognates."""
    cognates, words, length = source.shape
    read = bound.source(source.reshape(-1, length), jnp.repeat(tags, words), extras, languages)
    memory = Pure(bound.model).encode_block(read, Dropout())
    if cognates == 1:
        return memory
    memory = jax.tree.map(lambda x: x.reshape(cognates, words, *x.shape[1:]), memory)
    return jax.vmap(join, 1)(memory, (source != PAD).any(-1))
