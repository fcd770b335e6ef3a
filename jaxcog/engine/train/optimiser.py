"""Update the weights by AdamW's kernel or any of Optax's optimisers, on a schedule."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PyTree

from jaxcog.config import Config
from jaxcog.engine.bank import Network
from jaxcog.exceptions import JaxcogError
from jaxcog.kernels.adam import ADAM, Gradients, Slot, adam, on_used_slots
from jaxcog.models.registry import load_code


def rate(config: Config, progress: Float[Array, "*block"]) -> Float[Array, "*block"]:
    """Return the schedule's share of the learning rate."""
    rising = jnp.minimum(1, progress / max(config.warmup, 1e-9))
    return rising * (0.5 + 0.5 * jnp.cos(jnp.pi * progress) if config.schedule == "cosine" else 1)


class Optimiser:
    """Each slot has a state of its own. A user's optimiser sees the slot's arrays by name."""

    def __init__(self, network: Network) -> None:
        self.network, self.average = network, network.config.average
        self.own = _own(network.config.optimiser) if network.config.optimiser else None

    def new_bank(self, bank: str, weights: Float[np.ndarray, "slot parameter"]) -> Slot:
        if self.own:
            named = self.network.unflatten(bank, weights)
            with jax.enable_x64(False):
                own = jax.device_get(jax.vmap(self.own(1.0).init)(named))
            state = np.zeros(len(weights), np.int32), own  # with a count of steps
        else:
            shapes = jax.eval_shape(jax.vmap(ADAM.init), weights)
            state = jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes)
        return Slot(weights, state, weights if self.average else None)

    def step(
        self,
        bank: str,
        slots: Slot,
        gradients: Gradients,
        scale: Float[Array, "used"],
        step_size: Float[Array, "used"],
        weight_decay: Float[Array, ""],
    ) -> Slot:
        """Return a bank after one step on each used slot's gradient, times its `scale`."""
        if not self.own:
            return adam(slots, gradients, scale, step_size, weight_decay, self.average)
        return on_used_slots(partial(self._own_step, bank), slots, gradients, scale, step_size)

    def _own_step(self, bank: str, slot: Slot, gradient: Array, step_size: Array) -> Slot:
        assert self.own
        named = partial(self.network.unflatten, bank)
        count, state = slot.adam
        changes, state = self.own(step_size).update(named(gradient), state, named(slot.weights))
        changes = [changes[name].ravel() for name in self.network.shapes[bank]]
        weights, average = slot.weights + jnp.concatenate(changes), slot.average
        if average is not None:
            share = jnp.maximum(1 - self.average, 1 / (count + 1))
            average = optax.incremental_update(weights, average, share)
        return Slot(weights, (count + 1, state), average)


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
