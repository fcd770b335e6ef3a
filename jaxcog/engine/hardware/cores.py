"""Choose the devices that a program runs on, so that every core works."""

from functools import cache
from typing import Any

import jax
import joblib
import numpy as np
from jaxlib import xla_client
from jaxtyping import Shaped

# A few replicas get a device each, and the system shares the cores out among them.
MOST_DEVICES_TO_A_CORE = 4


@cache
def cores() -> int:
    """Count the cores that this process may use, within a container's or a scheduler's limits."""
    return joblib.cpu_count()


def arrange(replicas: int, most_workers: int) -> Shaped[np.ndarray, "replica worker"]:
    """Return a grid of devices. Each row takes one replica, or several in turn."""
    if jax.process_count() > 1:
        return np.array(jax.devices())[:, None]
    if jax.default_backend() != "cpu":
        return np.array(jax.devices()[:replicas])[:, None]
    if jax.device_count() > 1 or jax.config.values["jax_num_cpu_devices"] > 0:  # the user chose
        devices = jax.devices()
        rows = min(replicas, len(devices))
        workers = len(devices) // rows
    else:
        devices = _own_devices()
        # The last of some unequal rows would leave the other cores idle.
        evenly = (rows for rows in range(cores(), len(devices) + 1) if replicas % rows == 0)
        rows = replicas if replicas <= len(devices) else next(evenly, cores())
        workers = -(-cores() // rows)
    # Of the counts that need equally few turns, take the least.
    workers = -(-most_workers // -(-most_workers // workers))
    return np.array(devices[: rows * workers]).reshape(rows, workers)


@cache
def _own_devices() -> list[Any]:
    """Make the CPU devices that jaxcog trains on.

    JAX's own client has one CPU device, and cannot change once a program has used it.
    """
    client: Any = xla_client.make_cpu_client(num_devices=MOST_DEVICES_TO_A_CORE * cores())
    return client.devices()
