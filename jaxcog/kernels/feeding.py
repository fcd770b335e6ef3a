"""Luong's input feeding runs as one native loop, twice as quick as a loop around kernels."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, UInt32

from jaxcog.kernels.attention import attend
from jaxcog.kernels.elementwise import drop, tanh
from jaxcog.kernels.gru import Weights, gru, recur, taped_size
from jaxcog.kernels.linear import linear
from jaxcog.kernels.primitive import Kernel, Shape

State = tuple[Float[Array, "hidden"], Float[Array, "hidden"]]  # the GRU's, and the last output


class Feeding(NamedTuple):
    """`Feeding` is what every step of one word reads."""

    rate: Float[Array, ""]  # of dropout
    keys: Float[Array, "source hidden"]
    values: Float[Array, "source hidden"]
    is_seen: Bool[Array, "source"]
    gru: Weights
    combine: tuple[Float[Array, "hidden 2*hidden"], Float[Array, "hidden"]]

    def step(self, before: State, x: Float[Array, "inputs"], seed: UInt32[Array, ""]) -> State:
        """Take one step on the single kernels. This is what the C++ repeats."""
        state, fed = before
        read = jnp.concatenate([x, fed])[None]
        state = gru(state[None], read, jnp.ones(1, bool), [self.gru])[1].ravel()
        query, keys, values = state[None, None], self.keys[:, None], self.values[:, None]
        context, _ = attend(query, keys, values, self.is_seen)
        combined = linear(jnp.concatenate([state, context.ravel()]), *self.combine)
        return state, drop(tanh(combined), seed, self.rate)

    def second_output(
        self, first: Float[Array, "hidden"], x: Float[Array, "inputs"], seed: UInt32[Array, ""]
    ) -> Float[Array, "hidden"]:
        """Take two steps on one input. Their trace shows the start, a step and what it feeds."""
        return self.step(self.step((first, jnp.zeros_like(first)), x, seed), x, seed)[1]

    def sequence(
        self,
        first: Float[Array, "hidden"],
        x: Float[Array, "time inputs"],
        is_real: Bool[Array, "time"],
        seeds: UInt32[Array, "time"],
    ) -> Float[Array, "time hidden"]:
        """Return the output of each real step, and zeros for the others. The first is fed zeros."""
        word = first, x, is_real, seeds.astype(jnp.int32)
        return _KERNEL(*word, *self[:4], *self.gru, *self.combine)[0]


def _reference(
    first: Array, x: Array, is_real: Array, seeds: Int[Array, "time"], *arrays: Array
) -> tuple[Array]:
    rate, keys, values, is_seen, *weights, combine, bias = arrays
    feeding = Feeding(rate, keys, values, is_seen, Weights(*weights), (combine, bias))

    def advance(before: State, time: Int[Array, ""]) -> tuple[State, Array]:
        after = feeding.step(before, x[time], seeds[time].astype(jnp.uint32))
        return after, after[1]

    return (recur(advance, (first, jnp.zeros_like(first)), jnp.arange(len(x)), is_real, False)[1],)


def _tape(first: Shape, x: Shape, *others: Shape) -> Shape:
    """Beside the GRU's tape, the C++ keeps what each step read, made and attended to."""
    (rows, time, inputs), hidden, (_, source, _) = x, first[1], others[3]
    return rows, time, taped_size(hidden) + 16 * -(-(inputs + 4 * hidden + source) // 16)


_KERNEL = Kernel("feeding", _reference, row_arguments=8, fixed=(4,), tape=_tape)
