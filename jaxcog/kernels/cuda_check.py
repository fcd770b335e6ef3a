"""The CUDA recurrence checks itself against the reference before anything relies on it."""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PyTree

from jaxcog.exceptions import JaxcogError, warn
from jaxcog.kernels import cuda_loops, library
from jaxcog.kernels.gru import Weights, gru

# Groups, rows, steps and inputs. The rows fill one team and part of another.
GROUPS, ROWS, TIME, INPUTS = 3, 11, 5, 4


@cache
def verify(platform: str) -> None:
    """Build the kernels for `cuda` or `cpu`. Raise if their values or gradients are wrong."""
    cuda_loops.register(platform)
    for hidden in (3, cuda_loops.MOST_HIDDEN):
        found, expected = (_results(path, hidden) for path in (library.CUDA, library.REFERENCE))
        if not all(np.allclose(a, b, 1e-3, 1e-3) for a, b in zip(found, expected)):
            raise JaxcogError(
                "The CUDA recurrence does not agree with its reference on this device. Set "
                "kernels=auto."
            )
    warn(
        "The CUDA recurrence has passed its own check here, but is otherwise untested on hardware."
    )


def _results(path: str, hidden: int) -> list[np.ndarray]:
    rng = np.random.default_rng(0)

    def floats(*shape: int) -> np.ndarray:
        return np.float32(rng.normal(0, 0.3, (GROUPS, *shape)))  # type: ignore[return-value]

    shapes = (3 * hidden, INPUTS), (3 * hidden,), (3 * hidden, hidden), (3 * hidden,)
    layers = [Weights(*(floats(*shape) for shape in shapes)) for _ in range(2)]  # type: ignore[arg-type]
    is_real = jnp.asarray(rng.random((ROWS, TIME)) < 0.8)

    def loss(given: PyTree) -> Array:
        first, x, layers = given
        states, last = jax.vmap(gru, (0, 0, 0, None))(first, x, is_real, layers)
        return jnp.sin(states).sum() + jnp.sin(last).sum()

    given = floats(ROWS, 2, hidden), floats(ROWS, TIME, INPUTS), layers
    with library.using(path), jax.default_matmul_precision("highest"):
        return jax.tree.leaves(jax.device_get(jax.jit(jax.vmap(jax.value_and_grad(loss)))(given)))
