"""Run the forward pass of the pair HMM in `models/layers/monotonic.py`, and compute its prior."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.kernels.primitive import Kernel


def _reference(
    belief: Float[Array, "position cognate"],
    fit: Float[Array, "cognate"],
    time: Int[Array, ""],
    scores: Float[Array, "time position cognate"],
    is_phone: Bool[Array, "position cognate"],
    offsets: Float[Array, "time head position"],
    moves: Float[Array, "move"],
    heeds: Float[Array, "2 head"],
) -> tuple[Float[Array, "time head position cognate"], Array, Array]:
    """Return the log prior after each written phone, and the last belief and fit.

    `scores` say how alike a written phone and a source phone are. `moves` weigh moving on by 0, 1
    and more places. `heeds` is how much each head heeds the belief, and the fit.
    """
    onward = sum(moves[by] * jnp.eye(len(belief), k=-by) for by in range(1, len(moves)))

    def advance(belief: Array, step: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        time, likeness = step
        moved = moves[0] * belief + onward @ (belief * likeness)
        # The first input is the start mark, which stands for no phone.
        belief = jnp.where(is_phone, jnp.where(time == 0, belief, moved) + 1e-6, 0)
        total = jnp.maximum(belief.sum(0), 1e-6)
        return belief / total[None], (belief / total[None], total)

    steps = time + jnp.arange(len(scores)), jnp.exp(3 * jnp.tanh(scores))
    belief, history = jax.lax.scan(advance, belief, steps)
    beliefs, totals = history
    fits = fit[None] + jnp.log(totals).cumsum(0)
    prior = (
        heeds[0].reshape(1, -1, 1, 1) * jnp.log(beliefs + 1e-3)[:, None]
        + heeds[1].reshape(1, -1, 1, 1) * fits[:, None, None]
        + offsets[..., None]
    )
    return prior, belief, fits[-1]


pair_hmm = Kernel("pair_hmm", _reference, row_arguments=6)
