"""One native call runs beam search with the Transformer's decoder.

`begin` and `step` say in single kernels what the C++ repeats.
"""

import itertools

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.kernels import search
from jaxcog.kernels.attention import in_heads, split_heads
from jaxcog.kernels.elementwise import relu
from jaxcog.kernels.linear import linear
from jaxcog.kernels.slots import Arrays, linear_in

Rows = Float[Array, "time hidden"]


def begin(decoder: Arrays, heads: int, states: Rows, steps: int) -> tuple[tuple, list]:
    """Return the first state, and each layer's keys and values of the source."""
    layers, room = _layers(decoder), jnp.zeros((steps, states.shape[1]), states.dtype)
    written = [_keys(decoder, f"{layer}.own", heads, room) for layer in layers]
    memory = [_keys(decoder, f"{layer}.source", heads, states) for layer in layers]
    return (jnp.int32(0), written, jnp.zeros_like(states[:, 0])), memory


def step(
    decoder: Arrays,
    state: tuple,
    memory: list,
    is_phone: Bool[Array, "source"],
    embedded: Float[Array, "embedding"],
) -> tuple[tuple, Float[Array, "outputs"]]:
    """Return the next state and the output."""
    position, before, _ = state
    x = _inputs(decoder, embedded[None])
    x, written = x + _sinusoids(position + jnp.arange(1), x.shape[1]), []
    places, heads = jnp.arange(len(before[0][0])), before[0][0].shape[1]
    is_now = (places == position)[:, None, None]
    for layer, old, source in zip(_layers(decoder), before, memory):
        new = _keys(decoder, f"{layer}.own", heads, _norm(x))
        written.append(tuple(jnp.where(is_now, *pair) for pair in zip(new, old)))
        x, _ = _attend(decoder, f"{layer}.own", x, written[-1], places <= position)
        x, looked = _attend(decoder, f"{layer}.source", x, source, is_phone)
        wide = relu(linear(_norm(x), *linear_in(decoder, f"{layer}.feed.widen")))
        x += linear(wide, *linear_in(decoder, f"{layer}.feed.narrow"))
    output = linear(_norm(x), *linear_in(decoder, "output"))
    return (position + 1, written, looked[0].mean(0)), output[0]


def beam_search(
    decoder: Arrays,
    heads: int,
    embedded: Float[Array, "vocabulary embedding"],
    tied: Float[Array, "vocabulary embedding"] | None,
    states: Float[Array, "word source hidden"],
    is_phone: Bool[Array, "word source"],
    rules: search.Rules,
) -> search.Found:
    """Search with `step`. `embedded` is what it reads for each token, and `tied` makes logits."""
    weight, bias = linear_in(decoder, "output")
    if tied is not None:
        weight, bias = linear(tied, weight.T, jnp.zeros(weight.shape[1])), tied @ bias
    parts = (f"{side}.{part}" for side in ("own", "source") for part in _ATTENTION)
    names = itertools.product(_layers(decoder), [*parts, "feed.widen", "feed.narrow"])
    layers = [array for name in names for array in linear_in(decoder, ".".join(name))]
    positions = _sinusoids(jnp.arange(rules.length + 1), states.shape[-1])
    model = jnp.int32(heads), _inputs(decoder, embedded), positions, weight, bias
    return rules.call("transformer_search", *model, states, is_phone, *layers)


_ATTENTION = "heads.query", "heads.key", "heads.value", "output"


def _layers(decoder: Arrays) -> list[str]:
    return [f"layers.{i}" for i in range(sum(name.endswith("widen.bias") for name in decoder))]


def _inputs(decoder: Arrays, embedded: Float[Array, "time embedding"]) -> Rows:
    return linear(embedded, *linear_in(decoder, "input")) if "input.bias" in decoder else embedded


def _norm(x: Rows) -> Rows:
    return x * jax.lax.rsqrt(jnp.mean(x**2, -1, keepdims=True) + 1e-5)


def _sinusoids(positions: Int[Array, "time"], hidden: int) -> Rows:
    units = jnp.arange(hidden)
    angles = jnp.outer(positions, 1000.0 ** (-(units // 2 * 2) / hidden))
    return jnp.sin(angles + (units % 2 * jnp.pi / 2)[None])


def _keys(decoder: Arrays, name: str, heads: int, x: Rows) -> tuple[Array, ...]:
    found = (linear(x, *linear_in(decoder, f"{name}.heads.{part}")) for part in ("key", "value"))
    return tuple(split_heads(part, heads) for part in found)


def _attend(decoder: Arrays, name: str, x: Rows, keys: tuple, is_seen: Array) -> tuple[Rows, Array]:
    query = linear(_norm(x), *linear_in(decoder, f"{name}.heads.query"))
    context, weights = in_heads(query, keys[0], keys[1], is_seen)
    return x + linear(context, *linear_in(decoder, f"{name}.output")), weights
