"""Run a recurrent cell over a word. `GRU` and `LSTM` each add only their cell.

Most of training's time is spent here, and two things save a quarter of it. A block's words lie
along the last axis, where they fill a processor's vectors. And the backward loop does only what has
to wait for the step after: the weights' gradients are taken once, for all steps.
"""

from collections.abc import Callable
from functools import partial
from itertools import starmap
from operator import itemgetter
from typing import ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
from flax import nnx
from jax.custom_batching import custom_vmap
from jaxtyping import Array, Bool, Float, PyTree

from jaxcog.models.layers.linear import Linear

ROWS = "rows"  # the name of the `vmap` over a block's words
GROUPS = "groups"  # and of one around it, where a joint model's words come in groups
# What is traced `with at_once(True)` runs many blocks at once, where each operation is a launch.
at_once = jax.make_user_context(False)

Hidden = Float[Array, "hidden"]


def steps_in_a_trip() -> int:
    """Return how far to unroll a loop over a word. That saves launches, and slows a CPU down."""
    return 3 if at_once.value else 1


def uniform(key: Array, shape: tuple[int, ...], dtype: jnp.dtype = jnp.float32) -> Array:
    """Draw recurrent weights as CopperMT starts them."""
    return jax.random.uniform(key, shape, dtype, -0.1, 0.1)


def sigmoid(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    return 0.5 + 0.5 * jnp.tanh(0.5 * x)  # XLA's tanh is quicker than its logistic


class Weights(NamedTuple):
    input: Float[Array, "gates inputs"]
    input_bias: Float[Array, "gates"]
    recurrent: Float[Array, "gates hidden"]
    recurrent_bias: Float[Array, "gates"]


class Recurrent(nnx.Module):
    """A recurrent layer for one word. The last array of its state is its output."""

    gates: ClassVar[int]
    # The first `summed` gates add the input's part to the state's. `cell` gets those sums, then
    # the state's part of each other gate, and then the input's.
    summed: ClassVar[int]
    has_recurrent_bias: ClassVar[bool] = True

    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.hidden, width = hidden, self.gates * hidden
        self.input = Linear(inputs, width, rngs, uniform)
        self.recurrent = Linear(hidden, width, rngs, uniform, self.has_recurrent_bias)

    @staticmethod
    def cell(state: PyTree, *gates: Array) -> PyTree:
        """Return the next state, element by element."""
        raise NotImplementedError

    def start(self, hidden: Hidden) -> PyTree:
        """Return the state whose output is `hidden`."""
        return hidden

    def step(self, state: PyTree, x: Float[Array, "inputs"]) -> tuple[PyTree, Hidden]:
        """Return the next state and the output, as Flax's cells do."""
        state = self.cell(state, *self.gates_of(self.input(x), self.recurrent(_output(state))))
        return state, _output(state)

    def __call__(
        self,
        x: Float[Array, "time inputs"],
        is_real: Bool[Array, "time"] | None = None,
        first: Hidden | None = None,
        backward: Self | None = None,
    ) -> tuple[Float[Array, "time width"], Float[Array, "width"]]:
        """Return the output after each step, and the last output.

        Where `is_real` is false the step is skipped, and gives zeros. The output starts at
        `first`, or at zeros. A `backward` layer reads the word from its end, and its outputs stand
        after this layer's, so that both results are twice as wide.
        """
        weights = [
            Weights(*layer.input.arrays(), *layer.recurrent.arrays())
            for layer in ([self] if backward is None else [self, backward])
        ]
        first = jnp.zeros(self.hidden, x.dtype) if first is None else first
        state = self.start(first.astype(jnp.result_type(first, x, *weights[0])))
        is_real = jnp.ones(len(x), bool) if is_real is None else jnp.asarray(is_real, bool)
        if len(x) == 1 and backward is None:  # as in decoding, where a loop would only be slower
            after = self.step(state, x[0])[1]
            return jnp.where(is_real, after, 0)[None], jnp.where(is_real, after, first)
        row = jax.tree.map(itemgetter(None), (state, jnp.asarray(x), is_real))
        return jax.tree.map(itemgetter(0), _together(type(self), [ROWS, GROUPS], weights, row))

    @classmethod
    def gates_of(cls, of_input: Array, of_state: Array) -> list[Array]:
        inputs, states = jnp.split(of_input, cls.gates), jnp.split(of_state, cls.gates)
        sums = map(jnp.add, inputs[: cls.summed], states)
        return [*sums, *states[cls.summed :], *inputs[cls.summed :]]


Layer = type[Recurrent]


def _output(state: PyTree) -> Array:
    return jax.tree.leaves(state)[-1]


def _together(
    layer: Layer, axes: list[str], weights: list[Weights], rows: PyTree, is_block: bool = False
) -> tuple[Array, Array]:
    """Run some rows in one loop with those beside them, under each `vmap` that `axes` names."""

    def alone(weights: list[Weights], rows: PyTree, _place: Array | None = None) -> PyTree:
        return _of_rows(partial(_scan, layer, _every_step), weights, *rows)

    try:
        place = jax.lax.axis_index(axes[0])
    except (IndexError, NameError):  # JAX cannot differentiate a `custom_vmap` that is never mapped
        if not is_block:
            return alone(weights, rows)
        loop = _every_step if at_once.value else _real_steps
        return _of_rows(partial(_scan_with_one_gradient, layer, loop), weights, *rows)

    def merged(size: int, is_mapped: PyTree, *given: PyTree) -> PyTree:
        if any(jax.tree.leaves(is_mapped[0])):
            in_axes = jax.tree.map(lambda flag: 0 if flag else None, tuple(is_mapped))
            return jax.vmap(alone, in_axes)(*given), (True, True)

        def merge(x: Array, flag: bool) -> Array:
            return jax.lax.collapse(x if flag else jnp.broadcast_to(x, (size, *x.shape)), 0, 2)

        rows = jax.tree.map(merge, given[1], is_mapped[1])
        found = _together(layer, axes[1:], given[0], rows, is_block=True)
        return jax.tree.map(lambda x: x.reshape(size, -1, *x.shape[1:]), found), (True, True)

    mapped = custom_vmap(alone)
    mapped.def_vmap(merged)
    return mapped(weights, rows, place)


def _of_rows(
    scan: Callable,
    weights: list[Weights],
    state: PyTree,
    x: Float[Array, "row time inputs"],
    is_real: Bool[Array, "row time"],
) -> tuple[Float[Array, "row time width"], Float[Array, "row width"]]:
    """Run one direction or two. The second has its steps reversed."""
    ways = [slice(None), slice(None, None, -1)][: len(weights)]
    state, x, is_real = jax.tree.map(jnp.transpose, state), x.transpose(1, 2, 0), is_real.T
    given = [(own, state, x[way], is_real[way]) for own, way in zip(weights, ways)]
    if at_once.value and given[1:]:
        outputs, last = jax.vmap(scan)(*jax.tree.map(lambda *arrays: jnp.stack(arrays), *given))
    else:
        outputs, last = zip(*starmap(scan, given))
    outputs = jnp.concatenate([own[way] for own, way in zip(outputs, ways)], 1)
    return jnp.where(is_real[:, None], outputs, 0).transpose(2, 0, 1), jnp.concatenate([*last]).T


def _scan_forward(
    layer: Layer,
    loop: Callable,
    weights: Weights,
    first: PyTree,
    x: Float[Array, "time inputs row"],
    is_real: Bool[Array, "time row"],
) -> tuple[tuple[Float[Array, "time hidden row"], Float[Array, "hidden row"]], tuple]:
    """Return the outputs with the last one, and what the backward pass needs."""

    def step(state: PyTree, given: tuple[Array, Array]) -> tuple[PyTree, tuple]:
        @partial(jax.checkpoint, prevent_cse=False, policy=_is_worth_keeping)
        def cell(state: PyTree, gates: list[Array]) -> PyTree:
            keep_real = partial(jnp.where, given[1][None])
            return jax.tree.map(keep_real, layer.cell(state, *gates), state)

        gates = layer.gates_of(
            weights.input @ given[0] + weights.input_bias[:, None],
            weights.recurrent @ _output(state) + weights.recurrent_bias[:, None],
        )
        after, pullback = jax.vjp(cell, state, gates)
        return after, (_output(after), pullback)

    last, (outputs, pullbacks) = loop(step, first, (x, is_real), is_real)
    return (outputs, _output(last)), (weights, first, x, is_real, outputs, pullbacks)


def _scan_backward(layer: Layer, loop: Callable, kept: tuple, changes: tuple) -> tuple:
    (weights, first, x, is_real, outputs, pullbacks), (d_outputs, d_last) = kept, changes
    transposed = weights.recurrent.T

    def plus(d_state: PyTree, d_output: Array) -> PyTree:
        (*others, own), structure = jax.tree.flatten(d_state)
        return jax.tree.unflatten(structure, [*others, own + d_output])

    def step(d_after: PyTree, given: tuple[Array, Callable]) -> tuple[PyTree, tuple]:
        d_state, d_gates = given[1](plus(d_after, given[0]))
        of_state = jnp.concatenate(d_gates[: layer.gates])
        return plus(d_state, transposed @ of_state), (of_state, d_gates[layer.gates :])

    last = plus(jax.tree.map(jnp.zeros_like, first), d_last)
    d_first, d_gates = loop(step, last, (d_outputs, pullbacks), is_real, reverse=True)
    of_state, others = jax.tree.map(_by_feature, d_gates)
    of_input = jnp.concatenate([of_state[: layer.summed * len(d_last)], *others])
    before = jnp.concatenate([_output(first)[None], outputs[:-1]])
    before = jnp.where((is_real.any(1).cumsum() > 1)[:, None, None], before, _output(first)[None])
    d_weights = Weights(*_of_linear(of_input, x), *_of_linear(of_state, before))
    d_x = (weights.input.T @ of_input).reshape(x.shape[1], len(x), -1).swapaxes(0, 1)
    d_weights = jax.tree.map(lambda d, weight: d.astype(weight.dtype), d_weights, weights)
    return d_weights, d_first, d_x.astype(x.dtype), None


def _by_feature(steps: Float[Array, "time feature row"]) -> Float[Array, "feature time*row"]:
    return steps.swapaxes(0, 1).reshape(steps.shape[1], -1)


def _of_linear(
    d_outputs: Float[Array, "outputs time*row"], x: Float[Array, "time inputs row"]
) -> tuple[Float[Array, "outputs inputs"], Float[Array, "outputs"]]:
    """Return a weight's gradient and its bias's. A product with ones is quicker than a sum."""
    ones = jax.lax.optimization_barrier(jnp.ones_like(d_outputs[0]))
    return jnp.inner(d_outputs, _by_feature(x)), d_outputs @ ones


def _is_worth_keeping(primitive: PyTree, *_: PyTree, **__: PyTree) -> bool:
    return primitive.name == "tanh"  # all else is cheaper to work out again than to store


def _every_step(
    step: Callable, carry: PyTree, given: PyTree, _is_real: Array, reverse: bool = False
) -> tuple[PyTree, PyTree]:
    return jax.lax.scan(step, carry, given, reverse=reverse, unroll=steps_in_a_trip())


def _real_steps(
    step: Callable, carry: PyTree, given: PyTree, is_real: Array, reverse: bool = False
) -> tuple[PyTree, PyTree]:
    """Scan from the first step that is real in any row to the last. The others give zeros."""
    is_used, step = is_real.any(1), jax.jit(step)
    first, end = is_used.argmax(), len(is_used) - is_used[::-1].argmax()
    at = partial(jax.lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    put = partial(jax.lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)

    def trip(index: Array, both: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
        time = first + end - 1 - index if reverse else index
        carry, found = step(both[0], jax.tree.map(partial(at, index=time), given))
        return carry, jax.tree.map(partial(put, index=time), both[1], found)

    shapes = step.eval_shape(carry, jax.tree.map(itemgetter(0), given))[1]
    zeros = jax.tree.map(lambda x: jnp.zeros((len(is_used), *x.shape), x.dtype), shapes)
    return jax.lax.fori_loop(first, end, trip, (carry, zeros))


def _scan(*given: PyTree) -> tuple[Array, Array]:
    return _scan_forward(*given)[0]


_scan_with_one_gradient = jax.custom_vjp(_scan, nondiff_argnums=(0, 1))
_scan_with_one_gradient.defvjp(_scan_forward, _scan_backward)
