"""Replicas over devices and hosts. Replicas never talk, so sharding them needs no collective.

On a CPU a device is a thread. Where there are more cores than replicas, a replica gets several
workers, which share out its blocks and each keep a copy of its state.
"""

import os
import time
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import multihost_utils
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import Array, Int, PyTree, Shaped

from jaxcog.config import Config
from jaxcog.engine.cores import arrange, cores
from jaxcog.kernels import library

# All the time that this process has spent on tracing and compiling programs.
COMPILING = SimpleNamespace(seconds=0.0)


def is_looped(batching: str) -> bool:
    """Whether blocks and replicas run one after another (a CPU) or all at once (an accelerator)."""
    return jax.default_backend() == "cpu" if batching == "auto" else batching == "loop"


def kernels_for(config: Config) -> str:
    """Return the instruction set of the native kernels that a config runs on, or `reference`."""
    is_native = config.kernels == "auto" and is_looped(config.batching)
    return library.chosen() if is_native else library.REFERENCE


def _compiler_options(is_shared_out: bool) -> dict[str, Any]:
    """Return the options that suit a CPU, but for those that the user has set in XLA_FLAGS."""
    options: dict[str, Any] = {
        # LLVM's level 3, the default, unrolls our short loops into slower code, and takes longer.
        "xla_backend_optimization_level": 2,
        "xla_cpu_prefer_vector_width": 512,
    }
    if is_shared_out:  # XLA's own threads would only spin on cores that are already busy
        options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
        options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    flags = os.environ.get("XLA_FLAGS", "")
    is_cpu = jax.default_backend() == "cpu"
    return {name: value for name, value in options.items() if is_cpu and name not in flags}


def memory_budget() -> int:
    """Bytes that the replicas of one program may take, over all devices."""
    if limit := (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit"):
        return limit // 2 * jax.device_count()
    return 2**30 * jax.process_count()  # on a CPU, larger chunks are no faster


def is_first_host() -> bool:
    """The one that writes and prints."""
    return jax.process_index() == 0


def wait_for_hosts() -> None:
    any_host(False)


def any_host(flag: bool) -> bool:
    """Whether the flag is up on some host. Every host must ask at the same point."""
    if jax.process_count() == 1:
        return flag
    return bool(multihost_utils.process_allgather(np.array(flag)).any())


class Placement:
    """A count of replicas, padded with idle ones to fill the devices."""

    def __init__(self, count: int, config: Config, most_workers: int = 1) -> None:
        self.count, self.is_looped = count, is_looped(config.batching)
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

    def get(self, stacked: PyTree) -> PyTree:
        """The real replicas of a sharded pytree, as NumPy arrays on every host."""
        if jax.process_count() > 1:
            stacked = multihost_utils.process_allgather(stacked, tiled=True)
        return jax.tree.map(lambda x: x[: self.count], jax.device_get(stacked))

    def program(self, function: Callable, donate: bool = False) -> Callable:
        """Compile `function(shared, *own)`, written for one replica, to run on all of them.

        With `donate`, the first of `own` is updated in place.
        """

        def on_device(shared: PyTree, *own: PyTree) -> PyTree:
            return self.over(lambda own: function(shared, *own), own)

        def on_mesh(shared: PyTree, *own: PyTree) -> PyTree:
            specs = (P(), *[P("replica")] * len(own))
            return jax.shard_map(
                on_device, mesh=self.mesh, in_specs=specs, out_specs=P("replica"), check_vma=False
            )(shared, *own)

        on_mesh.__name__ = function.__name__  # what profiles and compile logs call it
        jitted = jax.jit(on_mesh, donate_argnums=(1,) if donate else ())
        compiled: dict[Any, Callable] = {}

        @jax.enable_x64(False)
        def call(shared: PyTree, *own: PyTree) -> PyTree:
            shared = self._put(shared, P())
            shapes = tuple(x.shape for x in jax.tree.leaves((shared, own)))
            if shapes not in compiled:
                start = time.perf_counter()
                with library.using(self.kernels):
                    lowered = jitted.lower(shared, *own)
                compiled[shapes] = lowered.compile(_compiler_options(self.mesh.size >= cores()))
                COMPILING.seconds += time.perf_counter() - start
            return compiled[shapes](shared, *own)

        return call

    def over(self, function: Callable, stacked: PyTree) -> PyTree:
        """Map over a leading axis, in the way that suits the device."""
        if len(jax.tree.leaves(stacked)[0]) == 1:
            return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], stacked)))
        return jax.lax.map(function, stacked) if self.is_looped else jax.vmap(function)(stacked)

    def over_first(
        self, count: Int[Array, ""] | int, function: Callable, stacked: PyTree
    ) -> PyTree:
        """As `over`, where only the first `count` results are wanted. A loop stops there."""
        if not self.is_looped:
            return self.over(function, stacked)
        function = jax.jit(function)  # so that it is traced once

        # Workers meet after every turn, since XLA aborts if one has to wait for a minute.
        def fill(turn: Int[Array, ""], results: PyTree) -> PyTree:
            indices = turn * self.workers + jnp.arange(self.workers)
            own = function(
                jax.tree.map(lambda x: x[indices[jax.lax.axis_index("worker")]], stacked)
            )
            found = jax.tree.map(lambda x: self._gathered(x[None]), own)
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
        own = order[ranks.T.clip(max=len(costs) - 1)][jax.lax.axis_index("worker")]
        results = function(jax.tree.map(lambda x: x[own], stacked))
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
