"""Check whether a program fits in an accelerator's memory, and give back the compiler's."""

import contextlib
import ctypes
import platform
from collections.abc import Iterator
from typing import Any

import jax

from jaxcog.exceptions import JaxcogError

MARGIN = 1.25  # for gaps in the heap, and for the arrays that other programs keep there


class OutOfDeviceMemory(JaxcogError):
    """`share` of the work on each device should fit. It is a half where that is not known."""

    def __init__(self, share: float | None = None) -> None:
        super().__init__(
            "The device has too little memory. Lower replicas_at_once or, if that is 1, "
            "block_size, hidden or beam. What was saved is intact, and --resume takes it up with "
            "another replicas_at_once or on another device."
        )
        self.share = share or 0.5
        # What the compiler foresees, every host does. Memory may run out on one host alone.
        self.is_on_every_host = share is not None or jax.process_count() == 1


def limit() -> int | None:
    """Return the bytes that one accelerator offers, or None on a CPU."""
    return (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")


def need(compiled: Any) -> int:
    """Return the bytes that a compiled program takes on one device."""
    sizes = compiled.memory_analysis()
    arrays = sizes.argument_size_in_bytes + sizes.output_size_in_bytes - sizes.alias_size_in_bytes
    return arrays + sizes.temp_size_in_bytes


def estimate(compiled: Any, share: float = 1) -> int:
    """Return the bytes to allow for `share` times as many replicas, or blocks, as were compiled."""
    return round(MARGIN * share * need(compiled))


def require_room(compiled: Any) -> None:
    if (room := limit()) and estimate(compiled) > room:
        raise OutOfDeviceMemory(room / estimate(compiled))


def trim_heap() -> None:
    """Give freed memory back to the system. After a compilation, glibc keeps hundreds of MiB."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def exhaustion() -> Iterator[None]:
    """Turn XLA's report that memory has run out into `OutOfDeviceMemory`."""
    try:
        yield
    except (jax.errors.JaxRuntimeError, ValueError) as error:  # JAX raises both
        if "RESOURCE_EXHAUSTED" not in str(error):
            raise
        raise OutOfDeviceMemory from None
