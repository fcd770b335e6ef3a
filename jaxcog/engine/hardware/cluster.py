"""Join the other hosts of a cluster job, with this process's share of its node's cards."""

import os
import re
from pathlib import Path

from jaxcog.exceptions import JaxcogError, warn

NVIDIA_DEVICES = Path("/dev")


def join_hosts() -> None:
    """Join the other hosts. Call it before JAX computes anything."""
    import jax

    # That service would swallow a SIGTERM that comes before or after training's own handler.
    jax.config.update("jax_enable_preemption_service", False)
    try:
        names = ("JAX_NUM_PROCESSES", "JAX_PROCESS_ID")
        count, index = (int(os.environ[name]) if name in os.environ else None for name in names)
        jax.distributed.initialize(
            num_processes=count, process_id=index, local_device_ids=own_cards()
        )
    except ValueError as error:
        raise JaxcogError(
            f"--distributed found no cluster ({error}). Outside Slurm, Open MPI or a TPU pod, set "
            "JAX_COORDINATOR_ADDRESS, JAX_NUM_PROCESSES and JAX_PROCESS_ID."
        ) from None
    if jax.device_count() != jax.process_count() * jax.local_device_count():
        raise JaxcogError("Every task needs as many devices. Start as many tasks on each node.")


def visible_cards() -> int:
    """Count the NVIDIA cards that this process may use."""
    present = len(list(NVIDIA_DEVICES.glob("nvidia[0-9]*")))
    if present and (named := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return sum(name not in ("", "-1") for name in named.split(","))
    return present


def own_cards() -> list[int] | None:
    """Share a node's cards among its tasks, where JAX would give each task one.

    The choice is left to JAX where there is no card or no scheduler, or the user has made it.
    """
    cards, found = visible_cards(), _place_on_node()
    if not cards or not found or os.environ.get("JAX_LOCAL_DEVICE_IDS"):
        return None
    place, tasks, most = found
    if cards == 1 or cards < int(os.environ.get("SLURM_GPUS_ON_NODE", 0)):
        return list(range(cards))  # the scheduler has shared them out
    if not (each := cards // most):  # every host needs as many as the others
        raise JaxcogError(f"{most} tasks on a node cannot share {cards} cards. Start fewer.")
    if place == 0 and (idle := cards - each * tasks):
        warn(f"Every task gets {each} of its node's {cards} cards, so {idle} will be idle here.")
    return list(range(place * each, (place + 1) * each))


def _place_on_node() -> tuple[int, int, int] | None:
    """Return this task's number on its node, the node's count of tasks, and the most on any."""
    env = os.environ
    if "OMPI_COMM_WORLD_LOCAL_SIZE" in env:
        count = int(env["OMPI_COMM_WORLD_LOCAL_SIZE"])
        return int(env["OMPI_COMM_WORLD_LOCAL_RANK"]), count, count
    if "SLURM_STEP_TASKS_PER_NODE" not in env:
        return None
    runs = re.findall(r"(\d+)(?:\(x(\d+)\))?", env["SLURM_STEP_TASKS_PER_NODE"])  # as in 4(x2),3
    tasks = [int(count) for count, nodes in runs for _ in range(int(nodes or 1))]
    return int(env["SLURM_LOCALID"]), tasks[int(env["SLURM_NODEID"])], max(tasks)
