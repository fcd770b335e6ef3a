"""Compile a function of one device's replicas to run on every device."""

import contextlib
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import PyTree

from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.hardware.platform import compiler_options
from jaxcog.kernels import cuda_check, library

# All the time that this process has spent on tracing and compiling programs.
COMPILING = SimpleNamespace(seconds=0.0)


class Program:
    """`Program` calls `function(shared, *sharded)`.

    `donate` updates the first sharded one in place.
    """

    def __init__(self, placement: Placement, function: Callable, donate: bool = False) -> None:
        self.placement, self.function, self.donate = placement, function, donate
        self._compiled: dict[Any, Any] = {}

    def __call__(self, shared: PyTree, *sharded: PyTree) -> PyTree:
        with jax.enable_x64(False):
            shared = self.placement.put_shared(shared)
            return self.compiled(shared, *sharded)(shared, *sharded)

    def compiled(self, *arguments: PyTree) -> Any:
        """Compile for the arguments' shapes, once. Raise `OutOfDeviceMemory` if it will not fit."""
        placement, shapes = self.placement, tuple(x.shape for x in jax.tree.leaves(arguments))
        if shapes not in self._compiled:
            start = time.perf_counter()
            if placement.kernels == library.CUDA:
                cuda_check.verify("cuda")
            options = compiler_options(placement.config, placement.mesh.size)
            compiled = self.traced(placement.mesh, *arguments).lower().compile(options)
            COMPILING.seconds += time.perf_counter() - start
            if not placement.config.replicas_at_once:
                memory.require_room(compiled)
            self._compiled[shapes] = compiled
        return self._compiled[shapes]

    def traced(self, mesh: Mesh, shared: PyTree, *sharded: PyTree) -> Any:
        """Trace for the arguments' shapes, on a mesh whose devices need not be present."""

        def shapes(tree: PyTree, spec: P) -> PyTree:
            sharding = NamedSharding(mesh, spec)
            return jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree
            )

        specs = (P(), *[P("replica")] * len(sharded))
        on_mesh = jax.shard_map(
            self.function, mesh=mesh, in_specs=specs, out_specs=P("replica"), check_vma=False
        )
        jitted = jax.jit(on_mesh, donate_argnums=(1,) if self.donate else ())
        is_exact = self.placement.config.deterministic
        precision = (
            jax.default_matmul_precision("highest") if is_exact else contextlib.nullcontext()
        )
        with jax.enable_x64(False), library.using(self.placement.kernels), precision:
            return jitted.trace(*map(shapes, (shared, *sharded), specs))
