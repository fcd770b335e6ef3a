"""Update a slot by AdamW, or by any of Optax's optimisers, on a schedule."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PyTree

from jaxcog.config import Config
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Network
from jaxcog.exceptions import JaxcogError
from jaxcog.models.registry import load_code


class Slot(NamedTuple):
    """One slot in training or, with a leading axis, a whole bank."""

    weights: Float[AnyArray, "*slot parameter"]
    updates: Int[AnyArray, "*slot"]  # a slot that a step does not use stands still
    optimiser: optax.OptState
    average: Float[AnyArray, "*slot parameter"] | None


def rate(config: Config, progress: Float[Array, "*block"]) -> Float[Array, "*block"]:
    """Return the schedule's share of the learning rate."""
    rising = jnp.minimum(1, progress / max(config.warmup, 1e-9))
    return rising * (0.5 + 0.5 * jnp.cos(jnp.pi * progress) if config.schedule == "cosine" else 1)


class Optimiser:
    """Each slot has a state of its own.

    A user's optimiser sees the slot's arrays by name. AdamW treats every weight alike, and so gets
    them as one vector.
    """

    def __init__(self, network: Network) -> None:
        self.network, self.average = network, network.config.average
        self.own = _own(network.config.optimiser) if network.config.optimiser else None

    def new_bank(self, bank: str, weights: Float[np.ndarray, "slot parameter"]) -> Slot:
        init = jax.vmap(lambda slot: self._made(1.0, 0.0).init(self._seen(bank, slot)))
        with jax.enable_x64(False):
            if self.own:
                state = jax.device_get(init(weights))
            else:  # AdamW starts at zeros, which need no compiling
                shapes = jax.eval_shape(init, weights)
                state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        updates = np.zeros(len(weights), np.int32)
        return Slot(weights, updates, state, weights if self.average else None)

    def update(
        self,
        bank: str,
        slot: Slot,
        gradient: Float[Array, "parameter"],
        learning_rate: Float[Array, ""],
        weight_decay: Float[Array, ""],
    ) -> Slot:
        seen, optimiser = partial(self._seen, bank), self._made(learning_rate, weight_decay)
        change, state = optimiser.update(seen(gradient), slot.optimiser, seen(slot.weights))
        weights = slot.weights + (self.network.flatten(bank, change) if self.own else change)
        updates, average = slot.updates + 1, slot.average
        if average is not None:
            # Until the average has filled up, it is the plain mean of the steps so far.
            share = jnp.maximum(1 - self.average, 1 / updates)
            average = optax.incremental_update(weights, average, share)
        return Slot(weights, updates, state, average)

    def _made(self, learning_rate: Any, weight_decay: Any) -> optax.GradientTransformation:
        if self.own:
            return self.own(learning_rate)
        return optax.adamw(learning_rate, weight_decay=weight_decay)

    def _seen(self, bank: str, flat: Float[Array, "parameter"]) -> PyTree:
        return self.network.unflatten(bank, flat) if self.own else flat


def _own(name: str) -> Callable[[PyTree], optax.GradientTransformation]:
    """Return the `optimiser` setting as a function of the learning rate."""
    given: Any = load_code("optimiser", name) if ":" in name else getattr(optax, name.lower(), None)
    make = given if callable(given) else lambda _: given
    try:
        weights = {"weight": np.zeros((2, 2), np.float32)}
        jax.eval_shape(lambda size, w: make(size).update(w, make(1.0).init(w), w), 1.0, weights)
    except (AttributeError, TypeError) as error:
        cause = "there is no such name" if given is None else str(error).partition("\n")[0]
        raise JaxcogError(
            f"Cannot train with the optimiser {name}: {cause}. Give one of Optax's names, such as "
            "sgd or lion, a function from the learning rate to an optimiser, or an optimiser."
        ) from None
    return make
