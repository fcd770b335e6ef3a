"""Choose the devices that a program runs on, so that every core works."""

import os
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


def arrange(replicas: int, most_workers: int) -> list[Shaped[np.ndarray, "replica worker"]]:
    """Return grids of devices, all of one shape. Each row takes one replica, or several in turn.

    A grid that comes up again runs its replicas in turn, with one copy of the program.
    """
    if jax.process_count() > 1:
        return [np.array(jax.devices())[:, None]]
    if jax.default_backend() != "cpu":
        return [np.array(jax.devices()[:replicas])[:, None]]
    if jax.device_count() > 1 or jax.config.values["jax_num_cpu_devices"] > 0:  # the user chose
        rows = min(replicas, jax.device_count())
        workers = _fewest(jax.device_count() // rows, most_workers)
        return [np.array(jax.devices()[: rows * workers]).reshape(rows, workers)]
    most = MOST_DEVICES_TO_A_CORE * cores()
    # The last of some unequal rows would leave the other cores idle.
    evenly = (rows for rows in range(cores(), most + 1) if replicas % rows == 0)
    rows = replicas if replicas <= most else next(evenly, cores())
    threads = -(-cores() // rows)
    workers = _fewest(threads, most_workers)
    threads = threads if workers == 1 else workers
    clients = next((count for count in range(cores(), rows) if rows % count == 0), rows)
    return [np.array([_client(row % clients, workers, threads).devices()]) for row in range(rows)]


def _fewest(workers: int, items: int) -> int:
    """Return the fewest workers that take as few turns over some items as `workers` do."""
    return -(-items // -(-items // workers))


@cache
def _client(row: int, devices: int, threads: int) -> Any:
    """Make one row's CPU devices, with threads of their own.

    XLA shares each small product out among all the threads of a client. Where every core is already
    busy with a replica, that takes a third of the time.
    """
    before, os.environ["PJRT_NPROC"] = os.environ.get("PJRT_NPROC"), str(threads)
    client = xla_client.make_cpu_client(num_devices=devices)
    os.environ.pop("PJRT_NPROC")
    os.environ.update({"PJRT_NPROC": before} if before else {})
    return client
