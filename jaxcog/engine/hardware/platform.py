"""Find out the platform, and choose the compiler options that suit it."""

import os
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import jax

from jaxcog.config import Config
from jaxcog.engine.hardware.cluster import visible_cards
from jaxcog.engine.hardware.cores import cores
from jaxcog.exceptions import warn

# XLA's own list, and loops. An option replaces the list, where a flag could add to it.
IN_CUDA_GRAPHS = (
    "CONDITIONAL",
    "CUBLAS",
    "CUBLASLT",
    "CUDNN",
    "CUSTOM_CALL",
    "DYNAMIC_SLICE_FUSION",
    "FUSION",
    "WHILE",
)


def platform() -> str:
    """Return `cpu`, `gpu` or `tpu`."""
    return jax.default_backend()


def device() -> str:
    """Return the count and the kind of the devices, as a run records them."""
    return f"{jax.device_count()} × {jax.devices()[0].device_kind}"


def is_looped(batching: str) -> bool:
    """Tell whether blocks and replicas run in turn, as on a CPU, or all at once."""
    return platform() == "cpu" if batching == "auto" else batching == "loop"


def on_host() -> AbstractContextManager:
    """Run small programs on the CPU, if JAX has one: they compile sooner there."""
    platforms = jax.config.values["jax_platforms"]
    return jax.default_device("cpu") if "cpu" in (platforms or "cpu") else nullcontext()


def matmul_precision(config: Config) -> str:
    """Return what the factors of a float32 product are rounded to."""
    asked = "highest" if config.deterministic else jax.config.values["jax_default_matmul_precision"]
    if platform() == "cpu" or asked in ("highest", "float32"):
        return "float32"
    if asked in (None, "default") and platform() == "tpu":
        return "bfloat16"
    if asked in (None, "default"):  # NVIDIA's cards have TensorFloat-32 since Ampere, or 8.0
        capability = getattr(jax.local_devices()[0], "compute_capability", "")
        generation = str(capability).partition(".")[0]
        return "tensorfloat32" if generation.isdigit() and int(generation) >= 8 else "float32"
    return str(asked)


def is_deterministic(config: Config) -> bool:
    """Tell whether the same job gives the same bytes again. A GPU's scatters add in any order."""
    return config.deterministic or platform() != "gpu"


def compiler_options(config: Config, devices: int) -> dict[str, Any]:
    """Return the options that suit the platform, but for those that the user has in XLA_FLAGS."""
    options: dict[str, Any] = {}
    if platform() == "cpu":
        # LLVM's level 3, the default, unrolls our short loops into slower code, and takes longer.
        options = {"xla_backend_optimization_level": 2, "xla_cpu_prefer_vector_width": 512}
        # Without this, to update one slot copies its whole bank.
        options["xla_cpu_copy_insertion_use_region_analysis"] = True
        # YNNPACK's sums depend on the count of threads, and a seed's results must not.
        options["xla_cpu_experimental_ynn_fusion_type"] = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
        options["xla_disable_hlo_passes"] = "tree_reduction_rewriter"  # slow for short sums
        if devices >= cores():  # XLA's own threads would only spin on cores that are already busy
            options["xla_disable_hlo_passes"] += ",cpu-parallel-task-assigner"
            options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    if platform() == "gpu":
        # Outside a CUDA graph, each trip of a loop and each choice of a length waits for the host.
        options["xla_gpu_enable_command_buffer"] = ",".join(IN_CUDA_GRAPHS)
        options["xla_gpu_enable_triton_gemm"] = False  # cuBLAS needs no compiling
        # The search for Triton's tiles would take half of the compile time, and saves no launch.
        options["xla_disable_hlo_passes"] = "triton-softmax-rewriter"
        if jax.process_count() > 1:
            # A host that finds its program in the cache would never do its share of the tuning.
            options["xla_gpu_shard_autotuning"] = False
        if config.deterministic:
            options["xla_gpu_exclude_nondeterministic_ops"] = True
    flags = os.environ.get("XLA_FLAGS", "")
    return {name: value for name, value in options.items() if name not in flags}


def warn_of_unused_hardware() -> None:
    """Warn where a job will not run as its user probably thinks."""
    if platform() == "cpu" and visible_cards() and not jax.config.values["jax_platforms"]:
        warn(
            "This machine has an NVIDIA card that JAX cannot use, so the job runs on the CPU. "
            "Install jaxcog[cuda] or [cuda13] and check the driver, or set JAX_PLATFORMS=cpu."
        )
