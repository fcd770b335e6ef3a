"""Spread replicas over devices and hosts. They never talk, so sharding needs no collective.

On a CPU a device is a thread. Where there are more cores than replicas, a replica gets several
workers, which share out its blocks and each keep a copy of its state.
"""

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import Array, Int, PyTree, Shaped

from jaxcog.config import Config
from jaxcog.engine.hardware.cores import arrange
from jaxcog.engine.hardware.platform import is_looped, kernels_for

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


class Placement:
    """`Placement` is a count of replicas, padded with idle ones to fill the devices."""

    def __init__(self, count: int, config: Config, most_workers: int = 1) -> None:
        self.count, self.config, self.is_looped = count, config, is_looped(config.batching)
        devices = arrange(count, most_workers if self.is_looped else 1)
        self.padded = -(-count // len(devices)) * len(devices)
        self.workers = devices.shape[1]
        self.mesh = Mesh(devices, ("replica", "worker"))
        self.kernels = kernels_for(config)

    def put(self, replicas: Sequence[PyTree]) -> PyTree:
        """Stack one pytree for each replica, and shard it."""
        return self.put_stacked(jax.tree.map(lambda *leaves: np.stack(leaves), *replicas))

    def put_stacked(self, stacked: PyTree) -> PyTree:
        def pad(x: np.ndarray) -> np.ndarray:
            return np.concatenate([x, np.zeros_like(x, shape=(self.padded - len(x), *x.shape[1:]))])

        return self._put(jax.tree.map(pad, stacked), P("replica"))

    def put_shared(self, tree: PyTree) -> PyTree:
        return self._put(tree, P())

    def get(self, stacked: PyTree) -> PyTree:
        """Return the real replicas of a sharded pytree, as NumPy arrays on every host."""
        if jax.process_count() > 1:
            stacked = multihost_utils.process_allgather(stacked, tiled=True)
        return jax.tree.map(lambda x: x[: self.count], jax.device_get(stacked))

    def get_local(self, stacked: PyTree) -> tuple[Int[np.ndarray, "own"], PyTree]:
        """Return the real replicas that lie on this host's devices, and their arrays."""

        def local(x: Array) -> np.ndarray:
            shards = {shard.index[0].start or 0: shard.data for shard in x.addressable_shards}
            return np.concatenate([jax.device_get(shards[first]) for first in sorted(shards)])

        numbers = local(self._put(np.arange(self.padded), P("replica")))
        is_real = numbers < self.count
        return numbers[is_real], jax.tree.map(lambda x: local(x)[is_real], stacked)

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

    def shared_out(
        self, function: Callable, stacked: PyTree, costs: Int[Array, "item"]
    ) -> tuple[Shaped[Array, "row ..."], Int[Array, "item"]]:
        """Give each worker items of a like total cost. `function` takes them stacked.

        Return the results, and the row that each item has among them.
        """
        if self.workers == 1:
            return function(stacked), jnp.arange(len(costs))
        # The items are dealt from the dearest down, to and fro. Spare turns repeat the cheapest.
        turns = -(-len(costs) // self.workers)
        ranks = np.arange(turns * self.workers).reshape(turns, self.workers)
        ranks[1::2] = ranks[1::2, ::-1]
        order = jnp.argsort(-costs)
        share = order[ranks.T.clip(max=len(costs) - 1)][jax.lax.axis_index("worker")]
        results = function(jax.tree.map(lambda x: x[share], stacked))
        places = jnp.asarray(np.argsort(ranks.T.ravel()))[jnp.argsort(order)]
        return self._gathered(results), places

    def _gathered(self, x: Shaped[Array, "row ..."]) -> Shaped[Array, "worker*row ..."]:
        return x if self.workers == 1 else jax.lax.all_gather(x, "worker", tiled=True)

    def _put(self, tree: PyTree, spec: P) -> PyTree:
        sharding = NamedSharding(self.mesh, spec)
        if jax.process_count() == 1:
            return jax.device_put(tree, sharding)
        return jax.tree.map(
            lambda x: jax.make_array_from_callback(x.shape, sharding, np.asarray(x).__getitem__),
            tree,
        )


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
