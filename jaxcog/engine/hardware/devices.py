"""Spread replicas over devices and hosts. Replicas never talk to each other.

On a CPU a device is a thread. Where there are more cores than replicas, a replica gets several
workers, which share out its blocks and each keep a copy of its state.
"""

from collections.abc import Callable, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import Array, Int, PyTree, Shaped

from jaxcog.config import Config
from jaxcog.engine.hardware.cores import arrange
from jaxcog.engine.hardware.platform import is_looped

BLOCKS_AT_ONCE = 32  # in decoding on an accelerator: more would need more memory than training does


def is_first_host() -> bool:
    """Tell whether this is the host that writes and prints."""
    return jax.process_index() == 0


def wait_for_hosts() -> None:
    any_host(False)


def any_host(flag: bool) -> bool:
    """Tell whether the flag is up on some host. Every host must ask at the same point."""
    if jax.process_count() == 1:
        return flag
    return bool(multihost_utils.process_allgather(np.array(flag)).any())


class Spread(NamedTuple):
    """An array whose replicas lie on several meshes, since one array cannot span XLA's clients."""

    parts: tuple[Array, ...]

    @classmethod
    def join(cls, trees: Sequence[PyTree]) -> PyTree:
        """Return each mesh's pytree as one. That of a lone mesh keeps its plain arrays."""
        return jax.tree.map(lambda *parts: cls(parts), *trees) if trees[1:] else trees[0]

    @classmethod
    def part(cls, tree: PyTree, mesh: int) -> PyTree:
        def is_spread(x: PyTree) -> bool:
            return isinstance(x, cls)

        return jax.tree.map(lambda x: x.parts[mesh] if is_spread(x) else x, tree, is_leaf=is_spread)


def put_on(mesh: Mesh, tree: PyTree, spec: P) -> PyTree:
    sharding = NamedSharding(mesh, spec)
    if jax.process_count() == 1:
        return jax.device_put(tree, sharding)
    return jax.tree.map(
        lambda x: jax.make_array_from_callback(x.shape, sharding, np.asarray(x).__getitem__), tree
    )


class Placement:
    """`Placement` is a count of replicas, padded with idle ones to fill the devices."""

    def __init__(self, count: int, config: Config, most_workers: int = 1) -> None:
        self.count, self.config, self.is_looped = count, config, is_looped(config.batching)
        grids = arrange(count, most_workers if self.is_looped else 1)
        self.meshes = [Mesh(grid, ("replica", "worker")) for grid in grids]
        rows, self.workers = np.concatenate(grids).shape
        self.padded, self.devices = -(-count // rows) * rows, rows * self.workers

    def meshes_of(self, replicas: int | None) -> list[Mesh]:
        """Return the meshes that hold the first so many replicas, or all."""
        return self.meshes[: -(-(replicas or self.padded) * len(self.meshes) // self.padded)]

    def put(self, replicas: Sequence[PyTree]) -> PyTree:
        """Stack one pytree for each replica, and shard it."""
        return self.put_stacked(jax.tree.map(lambda *leaves: np.stack(leaves), *replicas))

    def put_stacked(self, stacked: PyTree) -> PyTree:
        def pad(x: np.ndarray) -> np.ndarray:
            return np.concatenate([x, np.zeros_like(x, shape=(self.padded - len(x), *x.shape[1:]))])

        padded, each = jax.tree.map(pad, stacked), self.padded // len(self.meshes)
        parts = (itemgetter(slice(first, first + each)) for first in range(0, self.padded, each))
        return Spread.join([
            put_on(mesh, jax.tree.map(part, padded), P("replica"))
            for mesh, part in zip(self.meshes, parts)
        ])  # fmt: skip

    def get(self, stacked: PyTree) -> PyTree:
        """Return the real replicas of a sharded pytree, as NumPy arrays on every host."""
        if jax.process_count() > 1:
            stacked = multihost_utils.process_allgather(stacked, tiled=True)
        stacked = jax.device_get(stacked)
        parts = [Spread.part(stacked, mesh) for mesh in range(len(self.meshes))]
        return jax.tree.map(lambda *x: np.concatenate(x)[: self.count], *parts)

    def over(self, function: Callable, *stacked: PyTree) -> PyTree:
        """Map over a leading axis, in the way that suits the device."""
        if len(jax.tree.leaves(stacked)[0]) == 1:
            return jax.tree.map(lambda x: x[None], function(*jax.tree.map(lambda x: x[0], stacked)))
        if self.is_looped:
            return jax.lax.map(lambda item: function(*item), stacked)
        return jax.vmap(function)(*stacked)

    def over_first(
        self, count: Int[Array, ""] | int, function: Callable, stacked: PyTree
    ) -> PyTree:
        """Map as `over` does, where only the first `count` results are wanted.

        A loop stops there.
        """
        if not self.is_looped:
            return _in_batches(function, stacked)
        function = jax.jit(function)  # so that it is traced once

        # Workers meet after every turn, since XLA aborts if one has to wait for a minute.
        def fill(turn: Int[Array, ""], results: PyTree) -> PyTree:
            indices = turn * self.workers + jnp.arange(self.workers)
            mine = indices[jax.lax.axis_index("worker")]
            result = function(jax.tree.map(lambda x: x[mine], stacked))
            found = jax.tree.map(lambda x: self._gathered(x[None]), result)
            return jax.tree.map(lambda x, new: x.at[indices].set(new, mode="drop"), results, found)

        size = len(jax.tree.leaves(stacked)[0])
        shapes = jax.eval_shape(function, jax.tree.map(lambda x: x[0], stacked))
        empty = jax.tree.map(lambda x: jnp.zeros((size, *x.shape), x.dtype), shapes)
        return jax.lax.fori_loop(0, -(-count // self.workers), fill, empty)

    def over_buckets(
        self,
        functions: Sequence[Callable],
        stacked: PyTree,
        buckets: Int[Array, "item"],
        longest: Int[Array, ""],
    ) -> tuple[Shaped[Array, "row ..."], Int[Array, "item"]]:
        """Map over items, with a function for each bucket. Bucket 0 is for the empty ones.

        In turn, each item takes its own bucket. At once, all take the `longest`. Return the
        results, and the row that each item has among them.
        """
        in_order = jnp.arange(len(buckets))
        if not self.is_looped:
            return jax.lax.switch(
                longest - 1, list(map(jax.vmap, functions[1:])), stacked
            ), in_order

        def each(items: tuple[Array, PyTree]) -> Array:
            return jax.lax.map(lambda item: jax.lax.switch(item[0], functions, item[1]), items)

        if self.workers == 1:
            return each((buckets, stacked)), in_order
        # The items are dealt from the longest down, to and fro. Spare turns repeat the shortest.
        turns = -(-len(buckets) // self.workers)
        ranks = np.arange(turns * self.workers).reshape(turns, self.workers)
        ranks[1::2] = ranks[1::2, ::-1]
        order = jnp.argsort(-buckets)
        share = order[ranks.T.clip(max=len(buckets) - 1)][jax.lax.axis_index("worker")]
        results = each(jax.tree.map(lambda x: x[share], (buckets, stacked)))
        places = jnp.asarray(np.argsort(ranks.T.ravel()))[jnp.argsort(order)]
        return self._gathered(results), places

    def update_rows(
        self, function: Callable, stacked: PyTree, rows: Int[Array, "item"], *items: PyTree
    ) -> PyTree:
        """Replace some rows of `stacked`, each by `function(row, *item)`.

        The rows are distinct, and one past the end is left out.
        """
        size = len(jax.tree.leaves(stacked)[0])
        if not self.is_looped:
            old = jax.tree.map(lambda x: x.at[rows].get(mode="clip"), stacked)
            new = jax.vmap(function)(old, *items)
            return jax.tree.map(lambda x, y: x.at[rows].set(y, mode="drop"), stacked, new)
        order = jnp.argsort(rows)

        def update(turn: Int[Array, ""], stacked: PyTree) -> PyTree:
            row, item = jax.tree.map(lambda x: x[order[turn]], (rows, items))
            # Without the barrier XLA reads the old rows late, and so has to copy whole arrays.
            old = jax.lax.optimization_barrier(jax.tree.map(lambda x: x[row], stacked))
            write = partial(jax.lax.dynamic_update_index_in_dim, index=row, axis=0)
            return jax.tree.map(write, stacked, function(old, *item))

        return jax.lax.fori_loop(0, (rows < size).sum(), update, stacked)

    def _gathered(self, x: Shaped[Array, "row ..."]) -> Shaped[Array, "worker*row ..."]:
        return x if self.workers == 1 else jax.lax.all_gather(x, "worker", tiled=True)


def _in_batches(function: Callable, stacked: PyTree) -> PyTree:
    """Call a function on stacked replicas, a batch at a time.

    The last batch is filled up with repeats, so that one program serves them all.
    """
    size = len(jax.tree.leaves(stacked)[0])
    turns = -(-size // BLOCKS_AT_ONCE)
    if turns == 1:
        return jax.vmap(function)(stacked)
    items = np.resize(np.arange(size), (turns, -(-size // turns)))
    found = jax.lax.map(jax.vmap(function), jax.tree.map(lambda x: x[items], stacked))
    return jax.tree.map(lambda x: jax.lax.collapse(x, 0, 2)[:size], found)
