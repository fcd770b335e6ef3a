"""One native call gives the loss and the gradients of the paper's model, for whole blocks."""

from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxcog.data.vocabulary import PAD
from jaxcog.kernels import library
from jaxcog.kernels.attention import attend
from jaxcog.kernels.elementwise import drop, tanh
from jaxcog.kernels.gru import gru
from jaxcog.kernels.linear import linear
from jaxcog.kernels.lookup import embed
from jaxcog.kernels.loss import cross_entropy
from jaxcog.kernels.slots import Arrays, gru_in, linear_in


class Example(NamedTuple):
    source: Int[Array, "*row time"]
    previous: Int[Array, "*row time"]  # what the decoder reads
    target: Int[Array, "*row time"]
    # The seeds of dropout.
    source_seed: UInt32[Array, "*row"]
    previous_seed: UInt32[Array, "*row"]
    output_seed: UInt32[Array, "*row"]


def word_loss(
    word: Example,
    slots: Mapping[str, Arrays],
    allowed: Bool[Array, "vocabulary"],
    rate: Float[Array, ""],
    smoothing: Float[Array, ""],
) -> Float[Array, ""]:
    """Return one word's loss from the single kernels. This is what the C++ repeats."""
    encoder, decoder, is_phone = slots["encoder"], slots["decoder"], word.source != PAD
    hidden = len(encoder["states.bias"])
    x = drop(embed(slots["source_embedding"]["table"], word.source), word.source_seed, rate)
    layers = gru_in(encoder, "forward.0"), gru_in(encoder, "backward.0")
    zeros = jnp.broadcast_to(jnp.zeros(hidden, x.dtype), (2, hidden))
    both, last = gru(zeros, x, is_phone, layers)
    memory = linear(both.reshape(len(x), -1), *linear_in(encoder, "states"))[:, None]
    summary = linear(last.ravel(), *linear_in(encoder, "summary"))

    x = drop(embed(slots["target_embedding"]["table"], word.previous), word.previous_seed, rate)
    states, _ = gru(summary[None], x, word.target != PAD, [gru_in(decoder, "layers.0")])
    context, _ = attend(states, memory, memory, is_phone)
    joined = jnp.concatenate([states.squeeze(1), context.squeeze(1)], -1)
    out = drop(tanh(linear(joined, *linear_in(decoder, "combine"))), word.output_seed, rate)
    logits = linear(out, *linear_in(decoder, "output"))
    return cross_entropy(logits, word.target, allowed, smoothing)


def gradients(
    banks: Mapping[str, Float[Array, "slot _parameter"]],
    hidden: int,
    slots: Int[Array, "block role"],
    examples: Example,
    allowed: Bool[Array, "block vocabulary"],
    rate: Float[Array, ""],
    smoothing: Float[Array, ""],
) -> Float[Array, "block column"]:
    """Return a row for each block: its four slots' gradients, its loss and its count of tokens.

    `examples` has the axes `[block, row]`, and the banks have the layout `slots.recurrent`.
    """
    seeds = jnp.stack(examples[3:], 1).astype(jnp.int32)
    given = *examples[:3], seeds, allowed, rate, smoothing
    return gradient_table("blocks", banks, (hidden,), slots, *given)


def gradient_table(
    kernel: str,
    banks: Mapping[str, Float[Array, "slot _parameter"]],
    widths: tuple[int, ...],
    slots: Int[Array, "block role"],
    *given: Array,
) -> Float[Array, "block column"]:
    tables, encoders, decoders = banks["embedding"], banks["encoder"], banks["decoder"]
    columns = 2 * tables.shape[1] + encoders.shape[1] + decoders.shape[1] + 2
    table = jax.ShapeDtypeStruct((len(slots), columns), jnp.float32)
    model = tables, encoders, decoders, *map(jnp.int32, widths)
    return library.call(kernel, library.chosen(), [table], *model, slots, *given)[0]
