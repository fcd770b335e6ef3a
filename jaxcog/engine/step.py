"""One replica's training step: the gradients of some blocks, then Adam on the slots they used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.ops import segment_sum
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.engine.bank import Banks, Network, Parts, select
from jaxcog.engine.blocks import NO_FORM, Block, Dials, Resident
from jaxcog.engine.loss import Loss
from jaxcog.engine.setups import ROLES, Wiring
from jaxcog.engine.staged import Staged

ADAM = optax.scale_by_adam()


class Learning(NamedTuple):
    """All that a step changes."""

    weights: Banks
    adam: dict[str, optax.OptState]  # with a step count for each slot
    average: Banks | None
    is_active: Bool[Staged, "model"]
    has_diverged: Bool[Staged, "model"]
    # Sums since the epoch began.
    loss: Float[Staged, "model"]
    tokens: Float[Staged, "model"]
    examples: Int[Staged, ""]


class Gradient(NamedTuple):
    loss: Float[Array, "*block"]
    tokens: Float[Array, "*block"]
    parts: Parts


@dataclass(frozen=True)
class Step:
    config: Config
    network: Network
    wiring: Wiring
    loss: Loss
    lengths: tuple[int, ...]
    is_looped: bool
    frozen: tuple[str, ...] = ()  # roles that do not learn

    def init(self, weights: Banks) -> Learning:
        """The state before the first step, on the host."""
        zeros = np.zeros(len(self.wiring.models), np.float32)
        adam = jax.eval_shape(
            lambda: {bank: jax.vmap(ADAM.init)(jnp.empty(w.shape)) for bank, w in weights.items()}
        )
        return Learning(
            weights=weights,
            adam=jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), adam),
            average=weights if self.config.average else None,
            is_active=zeros == 0,
            has_diverged=zeros != 0,
            loss=zeros,
            tokens=zeros,
            examples=np.int32(0),
        )

    def __call__(
        self, state: Learning, data: Resident, dials: Dials, blocks: Block, longest: Int[Array, ""]
    ) -> Learning:
        """`longest` is the largest bucket among the blocks of all replicas."""
        is_live = (blocks.bucket > 0) & state.is_active[blocks.model]
        blocks = blocks._replace(bucket=jnp.where(is_live, blocks.bucket, 0))
        gradient = self._gradients(state.weights, data, dials, blocks, longest)

        def per_model(values: Array) -> Array:
            return segment_sum(jnp.where(is_live, values, 0), blocks.model, len(state.loss))

        tokens = per_model(gradient.tokens)
        rate = per_model(blocks.rate) / jnp.maximum(per_model(jnp.ones_like(blocks.rate)), 1)
        sums = {bank: self._per_slot(bank, gradient.parts, blocks) for bank in self._banks}
        squares = sum(
            segment_sum((summed**2).sum(-1), model, len(tokens))
            for _, model, summed in sums.values()
        )
        norm = jnp.sqrt(squares) / jnp.maximum(tokens, 1)
        is_sound = jnp.isfinite(norm)
        clipped = jnp.where((dials.clip > 0) & (norm > dials.clip), dials.clip / norm, 1)
        scale = clipped / jnp.maximum(tokens, 1)
        for bank, (slots, model, summed) in sums.items():
            step_size = dials.learning_rate * rate[model]
            state = self._adam(state, bank, slots, summed * scale[model, None], step_size, dials)
        return state._replace(
            is_active=state.is_active & is_sound,
            has_diverged=state.has_diverged | ~is_sound,
            loss=state.loss + per_model(gradient.loss),
            tokens=state.tokens + tokens,
            examples=state.examples + ((blocks.target != NO_FORM) & is_live[:, None]).sum(),
        )

    @property
    def _banks(self) -> list[str]:
        return list(dict.fromkeys(bank for role, bank in ROLES.items() if role not in self.frozen))

    def _gradients(
        self, weights: Banks, data: Resident, dials: Dials, blocks: Block, longest: Int[Array, ""]
    ) -> Gradient:
        def at(length: int, block: Block) -> Gradient:
            parts = select(weights, block.slots)
            learnt = {role: part for role, part in parts.items() if role not in self.frozen}
            if length == 0:
                return Gradient(
                    jnp.float32(0), jnp.float32(0), jax.tree.map(jnp.zeros_like, learnt)
                )

            def loss(learnt: Parts) -> tuple[Array, Array]:
                bound = self.network.bind(parts | learnt, self.config.precision)
                return self.loss(bound, data, dials, block, length)

            (total, tokens), gradient = jax.value_and_grad(loss, has_aux=True)(learnt)
            return Gradient(total, tokens, gradient)

        buckets: list[Callable] = [partial(at, length) for length in (0, *self.lengths)]
        # One block at a time stays in a core's cache; an accelerator wants them all at once.
        if self.is_looped:
            return jax.lax.map(lambda block: jax.lax.switch(block.bucket, buckets, block), blocks)
        return jax.lax.switch(longest, [jax.vmap(bucket) for bucket in buckets], blocks)

    def _per_slot(
        self, bank: str, gradients: Parts, blocks: Block
    ) -> tuple[Int[Array, "used"], Int[Array, "used"], Float[Array, "used parameter"]]:
        """The slots in use, their models and summed gradients. Spare rows point past the end."""
        roles = [role for role in ROLES if ROLES[role] == bank and role not in self.frozen]
        count = len(self.wiring.slots[bank])
        uses = jnp.concatenate(
            [
                jnp.where(blocks.bucket > 0, blocks.slots[:, list(ROLES).index(r)], count)
                for r in roles
            ]
        )
        size = min(count, len(uses))
        slots, row = jnp.unique(uses, size=size, fill_value=count, return_inverse=True)
        row = jnp.where(uses < count, row, size)
        model = jnp.asarray(self.wiring.model_of_slot[bank]).at[slots].get(mode="clip")
        return slots, model, segment_sum(jnp.concatenate([gradients[r] for r in roles]), row, size)

    def _adam(
        self,
        state: Learning,
        bank: str,
        slots: Int[Array, "used"],
        gradient: Float[Array, "used parameter"],
        step_size: Float[Array, "used"],
        dials: Dials,
    ) -> Learning:
        def read(stacked: Array) -> Array:
            return stacked.at[slots].get(mode="clip")

        def write(stacked: Array, rows: Array) -> Array:
            return stacked.at[slots].set(rows, mode="drop")

        change, adam = jax.vmap(ADAM.update)(gradient, jax.tree.map(read, state.adam[bank]))
        weights = read(state.weights[bank])
        weights -= step_size[:, None] * (change + dials.weight_decay * weights)
        average = state.average
        if average is not None:
            # Until the average has filled up, it is the plain mean of the steps so far.
            share = jnp.maximum(1 - self.config.average, 1 / adam.count.astype(jnp.float32))[
                :, None
            ]
            rows = optax.incremental_update(weights, read(average[bank]), share)
            average = average | {bank: write(average[bank], rows)}
        return state._replace(
            weights=state.weights | {bank: write(state.weights[bank], weights)},
            adam=state.adam | {bank: jax.tree.map(write, state.adam[bank], adam)},
            average=average,
        )
