"""Find out the platform, and choose the kernels and compiler options that suit it."""

import os
from typing import Any

import jax

from jaxcog.config import Config
from jaxcog.engine.hardware.cluster import visible_cards
from jaxcog.engine.hardware.cores import cores
from jaxcog.exceptions import warn
from jaxcog.kernels import cuda_loops, library

CUDA_NEEDS = (
    f"cuda needs an NVIDIA card, precision=float32 and hidden of at most {cuda_loops.MOST_HIDDEN}"
)
GRAPHS_OPTION = "xla_gpu_enable_command_buffer"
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


def kernels_for(config: Config) -> str:
    """Return the path of `kernels.library` that a config takes here."""
    if config.kernels == "reference":
        return library.REFERENCE
    if platform() == "cpu" and is_looped(config.batching):
        return library.path()
    fits = config.hidden <= cuda_loops.MOST_HIDDEN and config.precision == "float32"
    is_cuda = config.kernels == "cuda" and platform() == "gpu" and fits
    return library.CUDA if is_cuda else library.XLA


def matmul_precision(config: Config) -> str:
    """Return what the factors of a float32 product are rounded to."""
    asked = "highest" if config.deterministic else jax.config.values["jax_default_matmul_precision"]
    if platform() == "cpu" or asked in ("highest", "float32"):
        return "float32"
    if asked in (None, "default"):
        return "bfloat16" if platform() == "tpu" else "tensorfloat32"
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
        if devices >= cores():  # XLA's own threads would only spin on cores that are already busy
            options["xla_disable_hlo_passes"] = "cpu-parallel-task-assigner"
            options["xla_cpu_scheduler_type"] = "CPU_SCHEDULER_TYPE_MEMORY_OPTIMIZED"
    if platform() == "gpu":
        # Outside a CUDA graph, each trip of a loop and each choice of a length waits for the host.
        options[GRAPHS_OPTION] = ",".join(IN_CUDA_GRAPHS)
        options["xla_gpu_enable_triton_gemm"] = False  # cuBLAS needs no compiling
        # The search for Triton's tiles would take half of the compile time, and saves no launch.
        options["xla_disable_hlo_passes"] = "triton-softmax-rewriter"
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
