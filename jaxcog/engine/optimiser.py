"""Adam on the slots that a step used. Each counts its own steps, and the others stand still."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import lax
from jaxtyping import Array, Float, Int

from jaxcog.config import Config
from jaxcog.engine.staged import Staged

ADAM = optax.scale_by_adam()


class Slot(NamedTuple):
    """One slot, or with a leading axis a whole bank."""

    weights: Float[Staged, "*slot parameter"]
    adam: optax.ScaleByAdamState
    average: Float[Staged, "*slot parameter"] | None


class Change(NamedTuple):
    """For the slots in use. Spare rows come last, and point past the end of the bank."""

    slot: Int[Array, "used"]
    gradient: Float[Array, "used parameter"]
    scale: Float[Array, "used"]
    step_size: Float[Array, "used"]


def rate(config: Config, progress: Float[Array, "*block"]) -> Float[Array, "*block"]:
    """The schedule's share of the learning rate."""
    rising = jnp.minimum(1, progress / max(config.warmup, 1e-9))
    return rising * (0.5 + 0.5 * jnp.cos(jnp.pi * progress) if config.schedule == "cosine" else 1)


def new_bank(weights: Float[np.ndarray, "slot parameter"], is_averaged: bool) -> Slot:
    shapes = jax.eval_shape(jax.vmap(ADAM.init), weights)
    return Slot(
        weights,
        jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes),
        weights if is_averaged else None,
    )


def sum_rows(
    rows: Float[Array, "use parameter"], into: Int[Array, "use"], size: int, is_looped: bool
) -> Float[Array, "size parameter"]:
    if not is_looped:
        return jax.ops.segment_sum(rows, into, size)

    # XLA's scatter moves one number at a time on a CPU, and a slice moves whole vectors.
    def add(index: Int[Array, ""], sums: Array) -> Array:
        return lax.dynamic_update_index_in_dim(
            sums, sums[into[index]] + rows[index], into[index], 0
        )

    return lax.fori_loop(0, len(rows), add, jnp.zeros((size, rows.shape[1])))


def update(
    bank: Slot, changes: Change, weight_decay: Float[Array, ""], decay: float, is_looped: bool
) -> Slot:
    """`decay` is that of the weights' moving average."""

    def updated(change: Change) -> Slot:
        weights, adam, average = jax.tree.map(
            lambda x: lax.dynamic_index_in_dim(x, change.slot, keepdims=False), bank
        )
        step, adam = ADAM.update(change.gradient * change.scale, adam)
        weights -= change.step_size * (step + weight_decay * weights)
        if average is not None:
            # Until the average has filled up, it is the plain mean of the steps so far.
            average = optax.incremental_update(
                weights, average, jnp.maximum(1 - decay, 1 / adam.count)
            )
        return Slot(weights, adam, average)

    if not is_looped:
        slots = jax.vmap(updated)(changes)
        return jax.tree.map(lambda x, rows: x.at[changes.slot].set(rows, mode="drop"), bank, slots)
    # Two loops: if one both read and wrote the bank, XLA would copy it at every turn.
    slots = lax.map(updated, changes)

    def write(index: Int[Array, ""], bank: Slot) -> Slot:
        return jax.tree.map(
            lambda x, rows: lax.dynamic_update_index_in_dim(x, rows[index], changes.slot[index], 0),
            bank,
            slots,
        )

    return lax.fori_loop(0, (changes.slot < len(bank.weights)).sum(), write, bank)
