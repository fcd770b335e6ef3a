"""List the arrays that the whole-model kernels expect in a slot, in the order of their C++."""

from collections.abc import Mapping

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcog.config import Config
from jaxcog.kernels.gru import Weights
from jaxcog.kernels.primitive import Shape

Arrays = Mapping[str, Float[Array, "..."]]
Layout = dict[str, list[tuple[str, Shape]]]  # the names and shapes in some banks' slots
REACH = 4  # of the pointer's offsets


def recurrent(config: Config, vocabulary: int) -> Layout:
    hidden = config.hidden
    decoder = [
        *_linear("combine", 2 * hidden, hidden),
        *_gru("layers.0", config),
        *_linear("output", hidden, vocabulary),
    ]
    return {"encoder": _encoder("", config), "decoder": decoder}


def pointer(config: Config, vocabulary: int) -> Layout:
    embedding, hidden, heads = config.embedding, config.hidden, config.heads
    decoder = [
        *_heads("attention", hidden),
        *_linear("combine", 2 * hidden + embedding, 2 * hidden),
        *_linear("copy", 2 * hidden, heads),
        ("forward_pass.belief", (heads,)),
        ("forward_pass.fit", (heads,)),
        ("forward_pass.match", (embedding, embedding)),
        ("forward_pass.moves", (4,)),
        ("forward_pass.offsets", (heads, 2 * REACH + 1)),
        *_gru("gru", config),
        *_linear("output", 2 * hidden, vocabulary),
    ]
    encoder = [*_encoder("body.", config), ("phone.weight", (hidden, embedding))]
    return {"encoder": encoder, "decoder": decoder}


def transformer(config: Config, vocabulary: int) -> Layout:
    hidden, outputs = config.hidden, config.embedding if config.tied else vocabulary
    decoder = _linear("input", config.embedding, hidden) if config.embedding != hidden else []
    for layer in (f"layers.{depth}" for depth in range(config.layers)):
        decoder += _linear(f"{layer}.feed.narrow", 2 * hidden, hidden)
        decoder += _linear(f"{layer}.feed.widen", hidden, 2 * hidden)
        for side in (f"{layer}.own", f"{layer}.source"):
            decoder += _heads(f"{side}.heads", hidden) + _linear(f"{side}.output", hidden, hidden)
    return {"decoder": decoder + _linear("output", hidden, outputs)}


def _linear(name: str, inputs: int, outputs: int) -> list[tuple[str, Shape]]:
    return [(f"{name}.bias", (outputs,)), (f"{name}.weight", (outputs, inputs))]


def _gru(name: str, config: Config) -> list[tuple[str, Shape]]:
    inputs = _linear(f"{name}.input", config.embedding, 3 * config.hidden)
    return inputs + _linear(f"{name}.recurrent", config.hidden, 3 * config.hidden)


def _heads(name: str, hidden: int) -> list[tuple[str, Shape]]:
    key, query, value = (_linear(f"{name}.{n}", hidden, hidden) for n in ("key", "query", "value"))
    return key[1:] + query + value


def _encoder(prefix: str, config: Config) -> list[tuple[str, Shape]]:
    return [
        *_gru(f"{prefix}backward.0", config),
        *_gru(f"{prefix}forward.0", config),
        *_linear(f"{prefix}states", 2 * config.hidden, config.hidden),
        *_linear(f"{prefix}summary", 2 * config.hidden, config.hidden),
    ]


def linear_in(slot: Arrays, name: str) -> tuple[Float[Array, "outputs _"], Float[Array, "outputs"]]:
    """Return a layer's weight and bias, which is zeros if it has none."""
    weight, bias = slot[f"{name}.weight"], slot.get(f"{name}.bias")
    return weight, jnp.zeros(len(weight), weight.dtype) if bias is None else bias


def gru_in(slot: Arrays, name: str) -> Weights:
    return Weights(*linear_in(slot, f"{name}.input"), *linear_in(slot, f"{name}.recurrent"))
