"""Run a GRU on an accelerator, where each operation in a loop costs a launch for each step.

Only a product with the recurrent weight has to wait for the step before. So both directions share
one loop, the forward loop keeps nothing but the states, and the derivative loops over one product
too. All else, the weights' gradients included, is worked out for every step at once.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int, PyTree

from jaxcog.kernels.linear import with_bias_column

MOST_SIDE_BY_SIDE = 128  # of `hidden`: above it, the zeros between two directions cost too much
MOST_WRITTEN_OUT = 24  # steps: each takes time to compile
# Within `with written_out(True)`, a word's steps are traced one by one, and not as a loop.
written_out = jax.make_user_context(False)

States = Float[Array, "time direction hidden"]
Slopes = Float[Array, "time direction 4 hidden"]  # of a state, by its three gates and by the last
Weight = Float[Array, "direction 3*hidden hidden"]


class Recurrence(NamedTuple):
    """`Recurrence` is one word.

    Every direction has its steps in the order in which it takes them.
    """

    first: Float[Array, "direction hidden"]
    projected: Float[Array, "time direction 3*hidden"]  # the inputs' part of the gates
    is_real: Bool[Array, "time direction"]
    weight: Weight
    bias: Float[Array, "direction 3*hidden"]


class Loops(NamedTuple):
    """`Loops` holds the two loops over time."""

    forward: Callable[[Recurrence], States]
    # From each state's own gradient to its whole one, which has that of the later steps too.
    backward: Callable[[Slopes, States, Weight], States]


def sigmoid(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # XLA's tanh is quicker than its logistic


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def states_of(loops: Loops, word: Recurrence) -> States:
    """Return the state after each step. A step that is not real keeps the state before it."""
    return loops.forward(word)


@states_of.defjvp
def _states_jvp(loops: Loops, words: tuple[Recurrence], changes: tuple[Recurrence]) -> tuple:
    """Return the states and their derivatives.

    A state changes by what its own step adds, and by what the change of the last brings.
    """
    states, weight = states_of(loops, words[0]), words[0].weight

    def each_step(word: Recurrence) -> tuple[States, Slopes]:
        before = jnp.concatenate([word.first[None], states[:-1]])
        gates = each_direction(*with_bias_column(before, word.weight, word.bias))
        return _step(word.projected, jnp.split(gates, 3, -1), before, word.is_real)

    _, added, slopes = jax.jvp(each_step, words, changes, has_aux=True)

    def brought(before: States) -> States:
        gates = each_direction(before, weight).reshape(*before.shape[:-1], 3, -1)
        return jnp.concatenate([gates, before[..., None, :]], -2)

    def own_part(change: States) -> States:
        before = jnp.concatenate([jnp.zeros_like(change[:1]), change[:-1]])
        return change - (slopes * brought(before)).sum(-2)

    def solve(_: Callable, added: States) -> States:
        def advance(before: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
            after = step[1] + (step[0] * brought(before)).sum(-2)
            return after, after

        return jax.lax.scan(advance, jnp.zeros_like(added[0]), (slopes, added))[1]

    def solve_transposed(_: Callable, d_states: States) -> States:
        return loops.backward(slopes, d_states, weight)

    return states, jax.lax.custom_linear_solve(own_part, added, solve, solve_transposed)


def each_direction(
    x: Float[Array, "*time direction inputs"], weight: Float[Array, "direction outputs inputs"]
) -> Float[Array, "*time direction outputs"]:
    """Multiply by each direction's weight."""
    return _product(weight)(x)


def _product(weight: Float[Array, "direction outputs inputs"]) -> Callable[[Array], Array]:
    """Small weights go on the diagonal of one matrix, so that nothing has to be transposed."""
    count, outputs, inputs = weight.shape
    if count > 1 and min(outputs, inputs) > MOST_SIDE_BY_SIDE:
        return lambda x: jnp.einsum("...di,doi->...do", x, weight)
    is_own = np.eye(count, dtype=bool)[:, None, :, None]
    whole = weight if count == 1 else jnp.where(is_own, weight[:, :, None], 0)
    whole = whole.reshape(count * outputs, -1)
    return lambda x: jnp.inner(x.reshape(*x.shape[:-2], -1), whole).reshape(*x.shape[:-1], -1)


def _step(
    projected: Array, gates: Sequence[Array], before: Array, is_real: Array
) -> tuple[Array, Array]:
    """Return the state after one step or each, and its slopes."""
    input_reset, input_keep, input_new = jnp.split(projected, 3, -1)
    reset, keep, recalled = gates
    reset = sigmoid(input_reset + reset)
    keep = jnp.where(is_real[..., None], sigmoid(input_keep + keep), 1)
    candidate = jnp.tanh(input_new + reset * recalled)
    by_recalled = (1 - keep) * (1 - candidate**2) * reset
    by_keep = (before - candidate) * keep * (1 - keep)
    slopes = jnp.stack([by_recalled * recalled * (1 - reset), by_keep, by_recalled, keep], -2)
    return keep * before + (1 - keep) * candidate, slopes


def scan(step: Callable, first: PyTree, inputs: PyTree, reverse: bool = False) -> PyTree:
    """Return each step's output.

    A loop's counter, and its reading and writing at that index, take more launches than a step.
    """
    steps = len(jax.tree.leaves(inputs)[0])
    if written_out.value and steps <= MOST_WRITTEN_OUT:
        return jax.lax.scan(step, first, inputs, reverse=reverse, unroll=True)[1]

    # This loop indexes time itself. Under `vmap`, a scan would copy it to the front.
    def advance(done: Int[Array, ""], carry: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
        at = {"index": steps - 1 - done if reverse else done, "allow_negative_indices": False}
        read = partial(jax.lax.dynamic_index_in_dim, keepdims=False, **at)
        state, output = step(carry[0], jax.tree.map(read, inputs))
        write = partial(jax.lax.dynamic_update_index_in_dim, axis=0, **at)
        return state, jax.tree.map(write, carry[1], output)

    one = jax.eval_shape(step, first, jax.tree.map(lambda x: x[0], inputs))[1]
    outputs = jax.tree.map(lambda x: jnp.zeros((steps, *x.shape), x.dtype), one)
    return jax.lax.fori_loop(0, steps, advance, (first, outputs))[1]


def _forward(word: Recurrence) -> States:
    product, biases = _product(word.weight), jnp.split(word.bias, 3, -1)

    def advance(before: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        # Added before the split, the bias would be broadcast for cuBLAS at every step.
        gates = list(map(jnp.add, jnp.split(product(before), 3, -1), biases))
        after, _ = _step(step[0], gates, before, step[1])
        return after, after

    return scan(advance, word.first, (word.projected, word.is_real))


def _backward(slopes: Slopes, d_states: States, weight: Weight) -> States:
    product = _product(weight.swapaxes(1, 2))

    def step_backward(later: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
        whole = step[1] + later
        d_gates, kept = jnp.split(step[0] * whole[:, None], [3], 1)
        return kept.squeeze(1) + product(d_gates.reshape(len(whole), -1)), whole

    return scan(step_backward, jnp.zeros_like(d_states[0]), (slopes, d_states), reverse=True)


XLA = Loops(_forward, _backward)
