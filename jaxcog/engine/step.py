"""One replica's training step: the gradients of some blocks, then Adam on the slots they used."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.ops import segment_sum
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.engine import fused, optimiser
from jaxcog.engine.bank import Banks, Named, Network
from jaxcog.engine.blocks import NO_FORM, Block, Dials, Resident
from jaxcog.engine.devices import Placement
from jaxcog.engine.loss import Loss
from jaxcog.engine.setups import ROLES, Wiring
from jaxcog.engine.staged import Staged
from jaxcog.kernels.adam import Gradients, Slot, adam, squared_norms


class Learning(NamedTuple):
    """All that a step changes."""

    banks: dict[str, Slot]
    is_active: Bool[Staged, "model"]
    has_diverged: Bool[Staged, "model"]
    # Sums since the epoch began.
    loss: Float[Staged, "model"]
    tokens: Float[Staged, "model"]
    examples: Int[Staged, ""]

    @property
    def weights(self) -> Banks:
        return {name: bank.weights for name, bank in self.banks.items()}

    @property
    def averages(self) -> Banks:
        """What is scored and kept: the moving average, where there is one."""
        return {
            name: b.weights if b.average is None else b.average for name, b in self.banks.items()
        }


@dataclass(frozen=True)
class Step:
    config: Config
    network: Network
    wiring: Wiring
    loss: Loss
    lengths: tuple[int, ...]
    placement: Placement
    frozen: tuple[str, ...] = ()  # roles that do not learn

    def init(self, weights: Banks) -> Learning:
        """The state before the first step, on the host."""
        zeros = np.zeros(len(self.wiring.models), np.float32)
        return Learning(
            banks={
                name: optimiser.new_bank(own, self.config.average > 0)
                for name, own in weights.items()
            },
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
        table, rows = self._gradients(state.weights, data, dials, blocks, longest)

        def per_model(values: Array) -> Array:
            return segment_sum(jnp.where(is_live, values, 0), blocks.model, len(state.loss))

        tokens = per_model(table[rows, -1])
        rate = optimiser.rate(self.config, blocks.progress)
        rate = per_model(rate) / jnp.maximum(per_model(jnp.ones_like(rate)), 1)
        used = {bank: self._per_slot(bank, table, rows, blocks) for bank in self._banks}
        squares = sum(
            segment_sum(squared_norms(own), model, len(tokens)) for own, model in used.values()
        )
        norm = jnp.sqrt(squares) / jnp.maximum(tokens, 1)
        is_sound = jnp.isfinite(norm)
        clipped = jnp.where((dials.clip > 0) & (norm > dials.clip), dials.clip / norm, 1)
        scale = clipped / jnp.maximum(tokens, 1)
        banks = dict(state.banks)
        for name, (own, model) in used.items():
            step_size = dials.learning_rate * rate[model]
            banks[name] = adam(
                banks[name], own, scale[model], step_size, dials.weight_decay, self.config.average
            )
        return Learning(
            banks=banks,
            is_active=state.is_active & is_sound,
            has_diverged=state.has_diverged | ~is_sound,
            loss=state.loss + per_model(table[rows, -2]),
            tokens=state.tokens + tokens,
            examples=state.examples + ((blocks.target != NO_FORM) & is_live[:, None]).sum(),
        )

    @property
    def _roles(self) -> dict[str, str]:
        return {role: bank for role, bank in ROLES.items() if role not in self.frozen}

    @property
    def _banks(self) -> list[str]:
        return list(dict.fromkeys(self._roles.values()))

    @property
    def _columns(self) -> list[int]:
        """Return where each role's gradient begins in a block's row, and then the loss."""
        return [0, *accumulate(self.network.sizes[bank] for bank in self._roles.values())]

    def _gradients(
        self, weights: Banks, data: Resident, dials: Dials, blocks: Block, longest: Int[Array, ""]
    ) -> tuple[Float[Array, "row column"], Int[Array, "block"]]:
        """Return a table, and each block's row in it: its gradients, its loss and its tokens."""

        def at(length: int, block: Block) -> Float[Array, "column"]:
            if length == 0:
                return jnp.zeros(self._columns[-1] + 2)
            named = self.network.take(weights, block.slots)

            def loss(learnt: dict[str, Named]) -> tuple[Array, Array]:
                bound = self.network.bind_named(named | learnt, self.config.precision)
                return self.loss(bound, data, dials, block, length)

            learnt = {role: named[role] for role in self._roles}
            cost, found = jax.value_and_grad(loss, has_aux=True)(learnt)
            arrays = [found[role][name] for role in self._roles for name in named[role]]
            return jnp.concatenate([jnp.ravel(x) for x in (*arrays, *cost)])

        buckets: list[Callable] = [partial(at, length) for length in (0, *self.lengths)]
        # One block at a time stays in a core's cache; an accelerator wants them all at once.
        if self.placement.is_looped:
            given = self.network, self.loss, weights, data, dials, blocks, self.lengths[-1]
            native = None if self.frozen else fused.gradients(*given)
            return self.placement.shared_out(
                native or partial(jax.lax.map, lambda b: jax.lax.switch(b.bucket, buckets, b)),
                blocks,
                jnp.where(blocks.bucket > 0, data.tokens_in(blocks), 0),
            )
        table = jax.lax.switch(longest, [jax.vmap(bucket) for bucket in buckets], blocks)
        return table, jnp.arange(len(table))

    def _per_slot(
        self, bank: str, table: Float[Array, "row column"], rows: Int[Array, "block"], blocks: Block
    ) -> tuple[Gradients, Int[Array, "used"]]:
        """Return a bank's gradients with the slots that they go to, and each slot's model."""
        roles = {role: at for role, at in zip(self._roles, self._columns) if ROLES[role] == bank}
        count = len(self.wiring.slots[bank])
        uses = jnp.concatenate(
            [
                jnp.where(blocks.bucket > 0, blocks.slots[:, list(ROLES).index(r)], count)
                for r in roles
            ]
        )
        size = min(count, len(uses))
        places = jnp.zeros(count, jnp.int32).at[uses].set(1, mode="drop").cumsum() - 1
        # An empty block is left out. So is one of a model that has stopped, which may hold NaN.
        into = places.at[uses].get(mode="fill", fill_value=size)
        slots = jnp.full(size, count, jnp.int32).at[into].set(uses, mode="drop")
        model = jnp.asarray(self.wiring.model_of_slot[bank]).at[slots].get(mode="clip")
        columns = tuple(roles.values())
        return Gradients(table, rows, columns, self.network.sizes[bank], into, slots), model
