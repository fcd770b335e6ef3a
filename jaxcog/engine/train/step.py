"""A training step takes the gradients of some blocks, and then updates the slots they used."""

from dataclasses import dataclass
from functools import cached_property, partial
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxcog.config import Config
from jaxcog.engine.arrays import AnyArray
from jaxcog.engine.bank import Banks, Named, Network, select
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.setups import ROLES, Wiring
from jaxcog.engine.train import optimiser
from jaxcog.engine.train.batch import Cost, Loss
from jaxcog.engine.train.blocks import NO_FORM, Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.frozen import frozen_slots
from jaxcog.engine.train.optimiser import Slot


class TrainState(NamedTuple):
    """`TrainState` is all that a step changes."""

    banks: dict[str, Slot]
    is_active: Bool[AnyArray, "model"]
    has_diverged: Bool[AnyArray, "model"]
    # Sums since the epoch began.
    loss: Float[AnyArray, "model"]
    tokens: Float[AnyArray, "model"]
    examples: Int[AnyArray, ""]
    terms: dict[str, Float[AnyArray, "model"]]

    @property
    def weights(self) -> Banks:
        return {name: bank.weights for name, bank in self.banks.items()}

    @property
    def averages(self) -> Banks:
        """Return what is scored and kept: the moving average, where there is one."""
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
    frozen: tuple[str, ...] = ()  # roles that get no gradient at all
    terms: tuple[str, ...] = ()  # of the loss

    @cached_property
    def _optimiser(self) -> optimiser.Optimiser:
        return optimiser.Optimiser(self.network)

    def init(self, weights: Banks) -> TrainState:
        """Return the state before the first step, on the host."""
        zeros = np.zeros(len(self.wiring.models), np.float32)
        return TrainState(
            banks={name: self._optimiser.new_bank(name, slots) for name, slots in weights.items()},
            is_active=zeros == 0,
            has_diverged=zeros != 0,
            loss=zeros,
            tokens=zeros,
            examples=np.int32(0),
            terms=dict.fromkeys(self.terms, zeros),
        )

    def __call__(
        self,
        state: TrainState,
        data: TokenisedCorpus,
        hyperparameters: Hyperparameters,
        blocks: Block,
        longest: Int[Array, ""],
    ) -> TrainState:
        """Step one replica. `longest` is the largest bucket of the replicas that step with it."""
        blocks = blocks._replace(bucket=jnp.where(state.is_active[blocks.model], blocks.bucket, 0))
        buckets = [
            partial(self._gradients, length, state.weights, data, hyperparameters)
            for length in (0, *self.lengths)
        ]
        table, rows = self.placement.over_buckets(buckets, blocks, blocks.bucket, longest)
        return self._update(state, hyperparameters, blocks, table, rows)

    def _update(
        self,
        state: TrainState,
        hyperparameters: Hyperparameters,
        blocks: Block,
        table: Float[Array, "row column"],
        rows: Int[AnyArray, "block"],
    ) -> TrainState:
        """Apply a step's gradients. `rows` says where each block is in the table of gradients."""
        is_live = blocks.bucket > 0

        def per_model(values: Array) -> Array:
            return _sum_by(jnp.where(is_live, values, 0), blocks.model, len(state.loss))

        def mean_per_model(values: Array) -> Array:
            return per_model(values) / jnp.maximum(per_model(jnp.ones_like(values)), 1)

        tokens = per_model(table[rows, -1])
        rate = mean_per_model(optimiser.rate(self.config, blocks.progress))
        weight = mean_per_model(jnp.asarray(blocks.weight))
        used = {bank: self._per_slot(bank, table, rows, blocks) for bank in self._banks}
        squares = sum(
            _sum_by((gradients**2).sum(1), model, len(tokens))
            for _, model, gradients in used.values()
        )
        norm = weight * jnp.sqrt(squares) / jnp.maximum(tokens, 1)
        is_sound = jnp.isfinite(norm)
        clip = hyperparameters.clip
        clipped = jnp.where((clip > 0) & (norm > clip), clip / norm, 1)
        scale = weight * clipped / jnp.maximum(tokens, 1)
        banks = dict(state.banks)

        def update(bank: str, slot: Slot, model: Int[Array, ""], gradient: Array) -> Slot:
            size, decay = hyperparameters.learning_rate * rate[model], hyperparameters.weight_decay
            return self._optimiser.update(bank, slot, scale[model] * gradient, size, decay)

        for bank, given in used.items():
            banks[bank] = self.placement.update_rows(partial(update, bank), banks[bank], *given)
        return TrainState(
            banks=banks,
            is_active=state.is_active & is_sound,
            has_diverged=state.has_diverged | ~is_sound,
            loss=state.loss + per_model(table[rows, -2]),
            tokens=state.tokens + tokens,
            examples=state.examples + ((blocks.target != NO_FORM) & is_live[:, None]).sum(),
            terms={
                name: state.terms[name] + per_model(table[rows, column])
                for column, name in enumerate(self.terms, self._columns[-1])
            },
        )

    @property
    def _roles(self) -> dict[str, str]:
        return {role: bank for role, bank in ROLES.items() if role not in self.frozen}

    @property
    def _banks(self) -> list[str]:
        return list(dict.fromkeys(self._roles.values()))

    @property
    def _columns(self) -> list[int]:
        """Return where each role's gradient begins in a block's row, and then the loss's terms."""
        return [0, *accumulate(self.network.sizes[bank] for bank in self._roles.values())]

    def _gradients(
        self,
        length: int,
        weights: Banks,
        data: TokenisedCorpus,
        hyperparameters: Hyperparameters,
        block: Block,
    ) -> Float[Array, "column"]:
        """Return a block's gradients, its loss's terms, the loss and the count of its tokens."""
        if length == 0:
            return jnp.zeros(self._columns[-1] + len(self.terms) + 2)
        network = self.network.with_options(hyperparameters.options)
        named = network.named(select(weights, block.slots))

        def loss(learnt: dict[str, Named]) -> tuple[Array, Cost]:
            bound = network.bind_named(named | learnt, self.config.precision)
            cost = self.loss(bound, data, hyperparameters, block, length)
            return cost.loss, cost

        learnt = {role: named[role] for role in self._roles}
        found, cost = jax.grad(loss, has_aux=True)(learnt)
        arrays = [found[role][name] for role in self._roles for name in named[role]]
        arrays += [*map(cost.terms.__getitem__, self.terms), cost.loss, cost.tokens]
        return jnp.concatenate([jnp.ravel(x) for x in arrays])

    def _per_slot(
        self,
        bank: str,
        table: Float[Array, "row column"],
        rows: Int[AnyArray, "block"],
        blocks: Block,
    ) -> tuple[Int[Array, "used"], Int[Array, "used"], Float[Array, "used parameter"]]:
        """Return the slots that a step used, with each one's model and summed gradient.

        Spare places have a slot past the end of the bank.
        """
        roles = {role: at for role, at in zip(self._roles, self._columns) if ROLES[role] == bank}
        count = len(self.wiring.slots[bank])
        slots_used = (blocks.slots[:, list(ROLES).index(role)] for role in roles)
        uses = jnp.concatenate([jnp.where(blocks.bucket > 0, used, count) for used in slots_used])
        if self.config.frozen:
            is_frozen = np.append(frozen_slots(self.config, self.wiring)[bank], True)
            uses = jnp.where(jnp.asarray(is_frozen)[uses], count, uses)
        # An empty block is left out. So is one of a model that has stopped, which may hold NaN.
        offered = jnp.arange(count) if count <= len(uses) else uses
        into = jnp.where(uses < count, (uses[:, None] == offered[None]).argmax(1), len(offered))
        is_used = (into[:, None] == jnp.arange(len(offered))[None]).any(0)
        slots = jnp.where(is_used, offered, count)
        model = jnp.asarray(self.wiring.model_of_slot[bank]).at[slots].get(mode="clip")
        size = self.network.sizes[bank]
        of_uses = jnp.concatenate(
            [table[:, first : first + size][rows] for first in roles.values()]
        )
        return slots, model, jax.ops.segment_sum(of_uses, into, len(slots))


def _sum_by(
    values: Float[Array, "item"], groups: Int[Array, "item"], count: int
) -> Float[Array, "group"]:
    """Sum as `segment_sum` does, but with no scatter, which on a GPU takes two launches."""
    return jnp.where(groups[None] == jnp.arange(count)[:, None], values[None], 0).sum(1)
