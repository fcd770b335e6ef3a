"""Compile a function of one device's replicas to run on every device."""

import contextlib
import time
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jaxtyping import PyTree

from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.devices import Placement
from jaxcog.engine.hardware.platform import GRAPHS_OPTION, compiler_options
from jaxcog.exceptions import warn
from jaxcog.kernels import cuda_check, library

# All the time that this process has spent on tracing and compiling programs.
COMPILING = SimpleNamespace(seconds=0.0)
GRAPHS = SimpleNamespace(have_failed=False)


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

    def compiled(self, shared: PyTree, *sharded: PyTree) -> Any:
        """Compile for the arguments' shapes, once. Raise `OutOfDeviceMemory` if it will not fit."""
        shapes = tuple(x.shape for x in jax.tree.leaves((shared, sharded)))
        if shapes not in self._compiled:
            start = time.perf_counter()
            self._compiled[shapes] = self._compile(shared, *sharded)
            COMPILING.seconds += time.perf_counter() - start
        return self._compiled[shapes]

    def as_text(self) -> str:
        """Return XLA's optimised code, for the shapes that were compiled last."""
        return [*self._compiled.values()][-1].as_text()

    def _compile(self, shared: PyTree, *sharded: PyTree) -> Any:
        """Compile with loops in CUDA graphs where a trial shows that the card can run those."""
        placement = self.placement
        if placement.kernels == library.CUDA:
            cuda_check.verify("cuda")
        options = compiler_options(placement.config, placement.mesh.size)
        graphs = options.pop(GRAPHS_OPTION, None)
        lowered = self.traced(placement.mesh, shared, *sharded).lower()

        def compile_with(more: dict[str, Any]) -> Any:
            compiled = lowered.compile(options | more)
            if not placement.config.replicas_at_once:
                memory.require_room(compiled)
            return compiled

        if graphs and not GRAPHS.have_failed:
            try:
                return self._tried(compile_with({GRAPHS_OPTION: graphs}), shared, *sharded)
            except (jax.errors.JaxRuntimeError, ValueError) as error:  # JAX raises both
                GRAPHS.have_failed, cause = True, str(error).partition("\n")[0]
                warn(f"Loops cannot run in CUDA graphs here, so the job goes on without: {cause}")
        return compile_with({})

    def _tried(self, compiled: Any, shared: PyTree, first: PyTree, *rest: PyTree) -> Any:
        """Run a program twice, since XLA may record a graph only at the second call.

        What is shared are counts, so the trial takes at most 1 for each. A failed call would lose
        what was donated, so it gets a copy.
        """
        with jax.enable_x64(False):
            shared = jax.tree.map(lambda x: x.clip(max=1), jax.device_get(shared))
            for _ in range(2):
                copy = jax.tree.map(jnp.copy, first) if self.donate else first
                jax.block_until_ready(compiled(self.placement.put_shared(shared), copy, *rest))
        return compiled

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
