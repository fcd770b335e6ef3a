"""One native call runs beam search with the paper's decoder. Other decoders share its `Rules`."""

from typing import NamedTuple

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

# The tokens and log-probabilities that `engine.decode.beam.beam_search` would find.
Found = tuple[Int[Array, "word beam length"], Float[Array, "word beam"]]


class Rules(NamedTuple):
    """These are the arguments of a search that do not depend on the model."""

    start: Int[Array, ""]
    allowed: Bool[Array, "vocabulary"]
    limit: Int[Array, "word"]
    width: int
    length: int
    length_penalty: float = 0

    def call(self, kernel: str, *model: Array) -> Found:
        shape = len(self.limit), self.width
        results = (
            jax.ShapeDtypeStruct((*shape, self.length), jnp.int32),
            jax.ShapeDtypeStruct(shape, jnp.float32),
        )
        given = *model, self.start, self.allowed, self.limit, jnp.float32(self.length_penalty)
        tokens, logprob = library.call(kernel, library.chosen(), results, *given)
        return tokens, logprob


def step(
    table: Float[Array, "vocabulary embedding"],
    decoder: Arrays,
    state: Float[Array, "hidden"],
    memory: Float[Array, "source hidden"],
    is_phone: Bool[Array, "source"],
    last: Int[Array, "1"],
) -> tuple[Float[Array, "hidden"], Float[Array, "vocabulary"]]:
    """Return the next state and logits from the single kernels. This is what the C++ repeats."""
    layers = [gru_in(decoder, "layers.0")]
    _, state = gru(state[None], embed(table, last), jnp.ones(1, bool), layers)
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
    rules: Rules,
) -> Found:
    return rules.call("search", table, decoder, first, memory, is_phone)
