"""Compiling for an H100 that is not here, and counting the launches in what comes out.

XLA cannot time kernels without a card, so on a real one it may choose others. This imports nothing
of jaxcog, so that any version can be compiled with it.
"""

import re
from typing import Any

import jax
from jax.experimental import topologies

# An H100 with 80 GB.
CARD = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 84_942_979_072,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "registers_per_block_limit": 2**16,
    "registers_per_core_limit": 2**16,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "shared_memory_per_core": 228 * 2**10,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "cuda_compute_capability": "{ major: 9 feature_extension: ACCELERATED_FEATURES }",
    # With a driver or a toolkit below 12.3, XLA would put no loop in a CUDA graph.
    "driver_version": '"12.9.0"',
    "runtime_version": '"12.9.0"',
    "compile_time_toolkit_version": '"12.9.0"',
}
# These only name memory, or end what another instruction began.
NOT_LAUNCHED = (
    "parameter",
    "constant",
    "tuple",
    "get-tuple-element",
    "bitcast",
    "copy-done",
    "fusion-done",
    "async-done",
)


def device() -> Any:
    """Return the card. This keeps JAX from looking for a real one."""
    jax.config.update("jax_platforms", "cpu")
    card = " ".join(f"{name}: {value}" for name, value in CARD.items())
    target = (
        f'gpu_device_info {{ {card} }} platform_name: "CUDA" device_description_str: "H100" '
        "dnn_version_info { major: 9 minor: 10 } runtime_version { major: 12 minor: 9 }"
    )
    return topologies.get_topology_desc(
        platform="cuda", target_config=target, topology="1x1x1"
    ).devices[0]


class Launches:
    """Counts along the costliest branch of an optimised program, given as text."""

    def __init__(self, text: str) -> None:
        self.computations: dict[str, list[tuple[str, str]]] = {}
        for line in text.splitlines():
            if header := re.match(r"(ENTRY )?%(\S+) .*\{$", line):
                instructions = self.computations["" if header[1] else header[2]] = []
            elif found := re.match(r"\s+(?:ROOT )?%\S+ = .*?[\]})] ([a-z][a-z0-9-]*)\((.*)", line):
                instructions.append((found[1], found[2]))

    def in_all(self, computation: str = "") -> int:
        return sum(self._of(*instruction) for instruction in self.computations[computation])

    def in_one_trip(self) -> int:
        """Count one trip of the outermost loop whose trips are an argument, with its test."""
        (loop,) = [
            rest
            for kind, rest in self.computations[""]
            if kind == "while" and "known_trip_count" not in rest
        ]
        return self.in_all(_called("body", loop)) + self.in_all(_called("condition", loop))

    def _of(self, kind: str, rest: str) -> int:
        if kind == "conditional":
            branches = re.search(r"branch_computations=\{[^}]*|true_computation=\S+ \S+", rest)
            return max(map(self.in_all, re.findall(r"%([^,\s]+)", branches[0])))
        if kind == "call":
            return self.in_all(_called("to_apply", rest))
        if kind != "while":
            return int(kind not in NOT_LAUNCHED)
        body, test = _called("body", rest), _called("condition", rest)
        if known := re.search(r'"known_trip_count":\{"n":"(\d+)"', rest):
            return int(known[1]) * self.in_all(body)
        return self._bound(test) * (self.in_all(body) + self.in_all(test))

    def _bound(self, test: str) -> int:
        """Return the most trips of a loop that counts from 0 and may stop early."""
        instructions = list(self.computations[test])
        for kind, rest in instructions:
            instructions += self.computations[_called("calls", rest)] if kind == "fusion" else []
        constants = [rest for kind, rest in instructions if kind == "constant"]
        numbers = [re.match(r"\{?(\d+)\}?\)", rest) for rest in constants]  # `{9}` with one replica
        if not any(numbers):
            raise ValueError(f"The loop that tests {test} has no bound.")
        is_inclusive = any("direction=LE" in rest for _, rest in instructions)
        return max(int(number[1]) for number in numbers if number) + is_inclusive


def _called(role: str, rest: str) -> str:
    return re.search(rf"\b{role}=%([^,\s]+)", rest)[1]
