"""One native call runs beam search with the paper's decoder."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.kernels import library
from jaxcog.kernels.attention import attend
from jaxcog.kernels.elementwise import tanh
from jaxcog.kernels.gru import gru
from jaxcog.kernels.linear import linear
from jaxcog.kernels.lookup import embed
from jaxcog.kernels.slots import Arrays, gru_in, linear_in


def step(
    table: Float[Array, "vocabulary embedding"],
    decoder: Arrays,
    state: Float[Array, "hidden"],
    memory: Float[Array, "source hidden"],
    is_phone: Bool[Array, "source"],
    last: Int[Array, "1"],
) -> tuple[Float[Array, "hidden"], Float[Array, "vocabulary"]]:
    """Return the next state and logits from the single kernels. This is what the C++ repeats."""
    _, state = gru(
        state[None], embed(table, last), jnp.ones(1, bool), [gru_in(decoder, "layers.0")]
    )
    context, _ = attend(state[None], memory[:, None], memory[:, None], is_phone)
    joined = jnp.concatenate([state.ravel(), context.ravel()])
    out = tanh(linear(joined, *linear_in(decoder, "combine")))
    return state.ravel(), linear(out, *linear_in(decoder, "output"))


def beam_search(
    table: Float[Array, "vocabulary embedding"],
    decoder: Float[Array, "parameter"],
    first: Float[Array, "word hidden"],
    memory: Float[Array, "word source hidden"],
    is_phone: Bool[Array, "word source"],
    start: Int[Array, ""],
    allowed: Bool[Array, "vocabulary"],
    limit: Int[Array, "word"],
    width: int,
    length: int,
) -> tuple[Int[Array, "word beam length"], Float[Array, "word beam"]]:
    """Return the tokens and log-probabilities that `engine.beam.beam_search` finds with `step`."""
    results = (
        jax.ShapeDtypeStruct((len(first), width, length), jnp.int32),
        jax.ShapeDtypeStruct((len(first), width), jnp.float32),
    )
    given = table, decoder, first, memory, is_phone, start, allowed, limit
    tokens, logprob = library.call("search", library.chosen(), results, *given)
    return tokens, logprob
