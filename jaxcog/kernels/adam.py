"""Run AdamW on the slots that a step used.

Each counts its own steps, and the others stand still.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int

from jaxcog.kernels import block, library

ADAM = optax.scale_by_adam()


class Slot(NamedTuple):
    """`Slot` is one slot or, with a leading axis, a whole bank."""

    weights: Float[Any, "*slot parameter"]
    adam: Any  # or the state of a user's own optimiser
    average: Float[Any, "*slot parameter"] | None


class Gradients(NamedTuple):
    """`Gradients` holds a bank's gradients, where they lie among others.

    Those of one slot are summed in order.
    """

    table: Float[Array, "row column"]
    rows: Int[Any, "block"]  # where each block's gradients are
    columns: tuple[int, ...]  # where the gradient of each of the bank's roles begins
    size: int
    into: Int[Array, "role*block"]  # each one's place in `slots`; past the end, it is left out
    slots: Int[Array, "used"]  # each with at least one gradient, or else past the end of the bank

    def arrays(self) -> tuple[Array, ...]:
        """Return what the C++ takes."""
        rows = jnp.tile(self.rows, len(self.columns))
        columns = jnp.asarray(np.repeat(self.columns, len(self.rows)), jnp.int32)
        return self.table, rows, columns, self.into, jnp.int32(self.size)


def squared_norms(gradients: Gradients) -> Float[Array, "used"]:
    """Return the sum of squares of each used slot's gradient."""
    if (build := library.chosen()) == library.REFERENCE:
        return (_sums(gradients) ** 2).sum(-1)
    result = jax.ShapeDtypeStruct(gradients.slots.shape, jnp.float32)
    return library.call("squared_norms", build, [result], *gradients.arrays())[0]


def adam(
    bank: Slot,
    gradients: Gradients,
    scale: Float[Array, "used"],
    step_size: Float[Array, "used"],
    weight_decay: Float[Array, ""],
    average_decay: float,
) -> Slot:
    """Return the bank after one step on each used slot's gradient, times its `scale`."""
    hyperparameters = scale, step_size, weight_decay, jnp.float32(1 - average_decay)
    if (build := library.chosen()) == library.REFERENCE:
        return _reference(bank, gradients, *hyperparameters)
    given = (*gradients.arrays(), gradients.slots, *hyperparameters)
    arrays, structure = jax.tree.flatten(bank)
    in_place = {len(given) + index: index for index in range(len(arrays))}
    updated = library.call("adam", build, arrays, *given, *arrays, input_output_aliases=in_place)
    return jax.tree.unflatten(structure, updated)


def _sums(gradients: Gradients) -> Float[Array, "used parameter"]:
    table, rows, columns, size, into, slots = gradients
    of_uses = jnp.concatenate([table[:, first : first + size][rows] for first in columns])
    return jax.ops.segment_sum(of_uses, into, len(slots))


def _reference(
    bank: Slot,
    gradients: Gradients,
    scale: Array,
    step_size: Array,
    weight_decay: Array,
    least_share: Array,
) -> Slot:
    def updated(slot: Slot, gradient: Array, step_size: Array) -> Slot:
        step, state = ADAM.update(gradient, slot.adam)
        weights, average = slot.weights - step_size * (step + weight_decay * slot.weights), None
        if slot.average is not None:
            # Until the average has filled up, it is the plain mean of the steps so far.
            share = jnp.maximum(least_share, 1 / state.count)
            average = optax.incremental_update(weights, slot.average, share)
        return Slot(weights, state, average)

    return on_used_slots(updated, bank, gradients, scale, step_size)


def on_used_slots(
    updated: Callable[[Slot, Array, Array], Slot],
    bank: Slot,
    gradients: Gradients,
    scale: Float[Array, "used"],
    step_size: Float[Array, "used"],
) -> Slot:
    """Replace each used slot by `updated(slot, gradient, step_size)`."""
    used = jax.tree.map(lambda x: x.at[gradients.slots].get(mode="clip"), bank)
    used = jax.vmap(updated)(used, _sums(gradients) * scale[:, None], step_size)
    return jax.tree.map(lambda x, rows: x.at[gradients.slots].set(rows, mode="drop"), bank, used)
