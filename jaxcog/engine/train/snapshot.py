"""Hold a trainer's state as named NumPy arrays, which can be divided by replica."""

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


def of_replicas(arrays: Snapshot, replicas: Sequence[int]) -> Snapshot:
    """Return some replicas' state, with their share of the seconds."""
    taken = {
        name: arrays[name].take(list(replicas), REPLICA_AXES.get(name, 0))
        for name in arrays.keys() - {"position"}
    }
    share = len(replicas) / len(arrays["stopped"])
    return taken | {"position": arrays["position"] * [1, 1, 1, share]}
