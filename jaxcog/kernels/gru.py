"""Run a GRU over a whole word, with PyTorch's equations."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PyTree

from jaxcog.kernels import cuda_loops, library, recurrence
from jaxcog.kernels.linear import with_bias_column
from jaxcog.kernels.primitive import Kernel, Shape
from jaxcog.kernels.recurrence import sigmoid


class Weights(NamedTuple):
    """The gates are in the order reset, keep, candidate."""

    input: Float[Array, "3*hidden inputs"]
    input_bias: Float[Array, "3*hidden"]
    recurrent: Float[Array, "3*hidden hidden"]
    recurrent_bias: Float[Array, "3*hidden"]


def gru(
    first: Float[Array, "direction hidden"],
    x: Float[Array, "time inputs"],
    is_real: Bool[Array, "time"],
    weights: Sequence[Weights],
) -> tuple[Float[Array, "time direction hidden"], Float[Array, "direction hidden"]]:
    """Return the state after each step, and the last state. A second direction reads backwards.

    A step that is not real is skipped, and its state is given as zeros.
    """
    if library.is_on_accelerator() and len(x) > 1:
        return _on_an_accelerator(first, x, is_real, weights)
    states, last = _KERNEL(first, x, is_real, *(array for layer in weights for array in layer))
    return states, last


def _on_an_accelerator(
    first: Array, x: Array, is_real: Array, weights: Sequence[Weights]
) -> tuple[Array, Array]:
    def in_order(directions: Sequence[Array]) -> Array:
        """Stack the directions, with the second reversed in time."""
        return jnp.stack([directions[0], *(jnp.flip(x, 0) for x in directions[1 : len(first)])], 1)

    layers = Weights(*map(jnp.stack, zip(*weights)))
    projected = recurrence.each_direction(*with_bias_column(in_order([x, x]), *layers[:2]))
    dtype = jnp.result_type(first, projected, *layers)
    word = first.astype(dtype), projected, in_order([is_real, is_real]), *layers[2:]
    is_fused = dtype == jnp.float32 and first.shape[1] <= cuda_loops.MOST_HIDDEN
    loops = cuda_loops.CUDA if is_fused and library.path() == library.CUDA else recurrence.XLA
    states = recurrence.states_of(loops, recurrence.Recurrence(*word))
    return jnp.where(is_real[:, None, None], in_order(jnp.unstack(states, axis=1)), 0), states[-1]


def recur(
    advance: Callable[[PyTree, Array], tuple[PyTree, Array]],
    first: PyTree,
    inputs: Float[Array, "time _"],
    is_real: Bool[Array, "time"],
    reverse: bool,
) -> tuple[PyTree, Float[Array, "time hidden"]]:
    """Scan any cell over the real steps. Return its last state and its outputs."""

    def step(before: PyTree, given: tuple[Array, Array]) -> tuple[PyTree, Array]:
        after, output = advance(before, given[0])
        keep_real = partial(jnp.where, given[1])
        return jax.tree.map(keep_real, after, before), jnp.where(given[1], output, 0)

    if len(inputs) == 1:  # a decoder's step needs no loop of its own
        last, output = step(first, (inputs[0], is_real[0]))
        return last, output[None]
    return jax.lax.scan(step, first, (inputs, is_real), reverse=reverse)


def _advance(weights: Weights, state: Array, projected: Array) -> tuple[Array, Array]:
    input_reset, input_keep, input_new = jnp.split(projected, 3)
    reset, keep, new = jnp.split(weights.recurrent @ state + weights.recurrent_bias, 3)
    candidate = jnp.tanh(input_new + sigmoid(input_reset + reset) * new)
    state = candidate + sigmoid(input_keep + keep) * (state - candidate)
    return state, state


def _reference(first: Array, x: Array, is_real: Array, *arrays: Array) -> tuple[Array, Array]:
    found = []
    for direction in range(len(first)):
        weights = Weights(*arrays[4 * direction : 4 * direction + 4])
        projected = jnp.inner(x, weights.input) + weights.input_bias[None]
        advance = partial(_advance, weights)
        start = first[direction].astype(jnp.result_type(first, projected))
        found.append(recur(advance, start, projected, is_real, direction == 1))
    last, states = zip(*found)
    return jnp.stack(states, 1), jnp.stack(last)


def taped_size(hidden: int) -> int:
    """Count the floats that the backward pass needs for a phone.

    The C++ keeps the gates and the candidate of each phone, both in whole cache lines.
    """
    return sum(16 * -(-parts * hidden // 16) for parts in (3, 1))


def _tape(first: Shape, x: Shape, *_: Shape) -> Shape:
    return (*x[:2], first[1], taped_size(first[2]))


_KERNEL = Kernel("gru", _reference, row_arguments=3, kept=(0,), tape=_tape)
