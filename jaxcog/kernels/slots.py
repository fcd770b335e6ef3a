"""These are the arrays that the whole-model kernels expect in a slot, in the order of
`cpu/slots.h`.
"""

from collections.abc import Mapping

from jaxtyping import Array, Float

from jaxcog.kernels.gru import Weights
from jaxcog.kernels.primitive import Shape

Arrays = Mapping[str, Float[Array, "..."]]


def layout(vocabulary: int, embedding: int, hidden: int) -> dict[str, list[tuple[str, Shape]]]:
    """Return the names and shapes in each bank's slots."""

    def linear(name: str, inputs: int, outputs: int) -> list[tuple[str, Shape]]:
        return [(f"{name}.bias", (outputs,)), (f"{name}.weight", (outputs, inputs))]

    def gru(name: str) -> list[tuple[str, Shape]]:
        gates = 3 * hidden
        return linear(f"{name}.input", embedding, gates) + linear(
            f"{name}.recurrent", hidden, gates
        )

    return {
        "embedding": [("table", (vocabulary, embedding))],
        "encoder": [
            *gru("backward.0"),
            *gru("forward.0"),
            *linear("states", 2 * hidden, hidden),
            *linear("summary", 2 * hidden, hidden),
        ],
        "decoder": [
            *linear("combine", 2 * hidden, hidden),
            *gru("layers.0"),
            *linear("output", hidden, vocabulary),
        ],
    }


def linear_in(slot: Arrays, name: str) -> tuple[Float[Array, "outputs _"], Float[Array, "outputs"]]:
    return slot[f"{name}.weight"], slot[f"{name}.bias"]


def gru_in(slot: Arrays, name: str) -> Weights:
    return Weights(*linear_in(slot, f"{name}.input"), *linear_in(slot, f"{name}.recurrent"))
