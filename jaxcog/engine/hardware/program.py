"""Compile a function of one device's replicas to run on every device."""

import contextlib
import gc
import hashlib
import time
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pickle import PicklingError
from types import SimpleNamespace
from typing import Any

import jax
import numpy as np
from jax.experimental.serialize_executable import deserialize_and_load, serialize
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from jax.stages import Compiled, Lowered
from jaxtyping import PyTree

from jaxcog.engine.hardware import memory
from jaxcog.engine.hardware.cores import cores
from jaxcog.engine.hardware.devices import Placement, Spread, put_on
from jaxcog.engine.hardware.platform import compiler_options
from jaxcog.models.layers.recurrence import at_once

# All the time that this process has spent on tracing and compiling programs.
COMPILING = SimpleNamespace(seconds=0.0, loaded=0)
# A loaded program takes up to 1,500 of the 65,530 memory maps that Linux allows a process.
LOADS_BETWEEN_COLLECTIONS = 16


class _ByMesh(dict[Mesh, Compiled]):
    """One program's copies. A plain dict could not be held weakly."""


# Loading takes seconds, so a later cohort, or `fill`'s folds, use what is still loaded.
_LOADED: weakref.WeakValueDictionary[Any, _ByMesh] = weakref.WeakValueDictionary()


class Program:
    """`Program` calls `function(shared, *sharded)`.

    `donate` updates the first sharded one in place.
    """

    def __init__(self, placement: Placement, function: Callable, donate: bool = False) -> None:
        self.placement, self.function, self.donate = placement, function, donate
        self._traced_once = jax.jit(function, inline=True)
        self._compiled: dict[Any, _ByMesh] = {}

    def __call__(self, shared: PyTree, *sharded: PyTree, replicas: int | None = None) -> PyTree:
        """Run on every mesh, or on those of the first `replicas`. The rest's results are copies."""
        meshes = self.placement.meshes_of(replicas)
        with jax.enable_x64(False):
            programs = self.compiled(shared, *sharded, replicas=replicas)
            found = [
                programs[mesh](put_on(mesh, shared, P()), *Spread.part(sharded, index))
                for index, mesh in enumerate(meshes)
            ]
        return Spread.join(found + found[:1] * (len(self.placement.meshes) - len(meshes)))

    def compiled(
        self, shared: PyTree, *sharded: PyTree, replicas: int | None = None
    ) -> dict[Mesh, Compiled]:
        """Compile for the arguments' shapes, once, and return the program of each mesh.

        Raise `OutOfDeviceMemory` if it will not fit.
        """
        sharded = Spread.part(sharded, 0)
        shapes = tuple(x.shape for x in jax.tree.leaves((shared, sharded)))
        meshes = self.placement.meshes_of(replicas)
        if any(mesh not in self._compiled.get(shapes, ()) for mesh in meshes):
            start = time.perf_counter()
            self._compiled[shapes] = self._compile(meshes, shared, *sharded)
            memory.trim_heap()
            COMPILING.seconds += time.perf_counter() - start
        return self._compiled[shapes]

    def as_text(self) -> str:
        """Return XLA's optimised code, for the shapes that were compiled last."""
        return [*self._compiled.values()][-1][self.placement.meshes[0]].as_text() or ""

    def _compile(self, meshes: list[Mesh], *arguments: PyTree) -> _ByMesh:
        config, first = self.placement.config, meshes[0]
        options = compiler_options(config, self.placement.devices)
        lowered = self.traced(first, *arguments).lower()
        flags = jax.config.values
        is_cached = flags["jax_enable_compilation_cache"] and flags["jax_compilation_cache_dir"]
        loaded = _LOADED.setdefault((_identity(lowered), is_cached, *options.items()), _ByMesh())
        others = [mesh for mesh in dict.fromkeys(meshes) if mesh != first and mesh not in loaded]
        if COMPILING.loaded >= LOADS_BETWEEN_COLLECTIONS:
            COMPILING.loaded = 0
            gc.collect()  # which a job does rarely, and which alone unloads earlier programs
        COMPILING.loaded += len({*meshes} - loaded.keys())
        compiled = loaded[first] = loaded.get(first) or lowered.compile(options)
        memory.trim_heap()
        if not config.replicas_at_once:
            memory.require_room(compiled)
        # The others find it in JAX's cache or, with none, get a copy. What came out of that cache
        # loses its code when it is copied.
        code = None
        if others and not is_cached:
            with contextlib.suppress(AttributeError, PicklingError):  # it calls back into Python
                code = serialize(compiled)

        def load(mesh: Mesh) -> Compiled:
            if not code:
                return self.traced(mesh, *arguments).lower().compile(options)
            return deserialize_and_load(code[0], code[1], code[2], mesh.devices.item(0).client)

        with ThreadPoolExecutor(cores()) as threads:
            loaded.update(zip(others, threads.map(load, others)))
        return loaded

    def traced(self, mesh: Mesh, shared: PyTree, *sharded: PyTree) -> Any:
        """Trace for the arguments' shapes, on a mesh whose devices need not be present."""

        def shapes(tree: PyTree, spec: P) -> PyTree:
            sharding = NamedSharding(mesh, spec)
            return jax.tree.map(
                lambda x: jax.ShapeDtypeStruct(x.shape, x.dtype, sharding=sharding), tree
            )

        specs = (P(), *[P("replica")] * len(sharded))
        on_mesh = jax.shard_map(
            self._traced_once, mesh=mesh, in_specs=specs, out_specs=P("replica"), check_vma=False
        )
        jitted = jax.jit(on_mesh, donate_argnums=(1,) if self.donate else ())
        is_exact = self.placement.config.deterministic
        precision = (
            jax.default_matmul_precision("highest") if is_exact else contextlib.nullcontext()
        )
        with jax.enable_x64(False), at_once(not self.placement.is_looped), precision:
            return jitted.trace(*map(shapes, (shared, *sharded), specs))


def _identity(lowered: Lowered) -> object:
    """Return what is equal for two programs that do the same."""
    has_names = jax.config.values["jax_compilation_cache_include_metadata_in_key"]
    text = lowered.as_text(debug_info=has_names)
    if "callback" in text:  # the text does not say which Python function it calls
        return object()
    digest = hashlib.sha256(text.encode())
    for constant in lowered._lowering.const_args:  # which newer JAX keeps out of the text
        digest.update(np.asarray(constant).tobytes())
    # The text has only the arguments that are used, and does not say which those are.
    used = frozenset(lowered._lowering.compile_args["kept_var_idx"])
    given = tuple((x.shape, x.dtype, x.donated) for x in jax.tree.leaves(lowered.args_info))
    return digest.digest(), used, given, lowered.in_tree, lowered.out_tree
