"""Hold a trainer's state as named NumPy arrays, which can be divided and joined by replica."""

from collections.abc import Sequence

import jax
import numpy as np
from jaxtyping import PyTree

Snapshot = dict[str, np.ndarray]

# The history's arrays begin with epochs. All others begin with replicas, but for the position.
REPLICA_AXES = {"records": 2, "examples": 1}


def named(tree: PyTree) -> dict[str, PyTree]:
    paths = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): leaf for path, leaf in paths}


def of_replicas(parts: Sequence[Snapshot], replicas: Sequence[int]) -> Snapshot:
    """Return some replicas' state, from the hosts' parts. Each part lists its `replicas`."""
    held = np.concatenate([part["replicas"] for part in parts])
    places = np.argsort(held)[list(replicas)]

    def taken(name: str) -> np.ndarray:
        axis = REPLICA_AXES.get(name, 0)
        return np.concatenate([part[name] for part in parts], axis).take(places, axis)

    position = parts[0]["position"] * [1, 1, 1, len(places) / len(held)]  # its share of the seconds
    arrays = {name: taken(name) for name in parts[0].keys() - {"position", "replicas"}}
    return arrays | {"position": position}
