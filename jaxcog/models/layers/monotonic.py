"""The forward pass of a pair HMM tells where in each cognate a decoder has got to.

Sounds mostly keep their order, so each written phone moves a place on, and most likely past a phone
that sounds like it. Attention takes this as a prior, and so has no alignment to learn from nothing.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jaxtyping import Array, Bool, Float, Int

from jaxcog.models.layers.recurrence import steps_in_a_trip

REACH = 4  # offsets from the target's position beyond this share a prior
FLOOR = 1e-6  # every phone gets this much belief at each step, so that no place is ruled out


class Place(NamedTuple):
    time: Int[Array, ""]
    belief: Float[Array, "position cognate"]  # that the next phone stands for this one
    fit: Float[Array, "cognate"]  # how well the phones so far match each cognate's

    @classmethod
    def first(cls, positions: int, cognates: int) -> "Place":
        belief = jnp.tile(0.1 ** jnp.arange(positions)[:, None], (1, cognates))
        return cls(jnp.int32(0), belief, jnp.zeros(cognates))


class PairHMM(nnx.Module):
    def __init__(self, embedding: int, heads: int) -> None:
        self.match = nnx.Param(jnp.eye(embedding))
        self.moves = nnx.Param(jnp.array([-1.2, 0, -2, -3]))  # log weights of moving on by 0 to 3
        # How much each head heeds the belief, the fit, and each offset.
        self.belief = nnx.Param(jnp.ones(heads))
        self.fit = nnx.Param(jnp.full(heads, 0.2))
        self.offsets = nnx.Param(jnp.tile(-0.3 * abs(jnp.arange(-REACH, REACH + 1.0)), (heads, 1)))

    def sounds(
        self, embedded: Float[Array, "source embedding"]
    ) -> Float[Array, "embedding source"]:
        return self.match[...] @ embedded.T / (1.5 * embedded.shape[1])

    def __call__(
        self,
        place: Place,
        written: Float[Array, "time embedding"],
        sounds: Float[Array, "embedding position*cognate"],
        is_phone: Bool[Array, "position cognate"],
    ) -> tuple[Place, Float[Array, "time head position*cognate"]]:
        """Return the place after some more phones, and the log prior for attention after each."""
        positions, times = len(is_phone), place.time + jnp.arange(len(written))
        likeness = jnp.exp(3 * jnp.tanh(written @ sounds)).reshape(-1, *is_phone.shape)
        moves = jnp.exp(self.moves[...])

        def normalised(moved: Float[Array, "*time position cognate"]) -> tuple[Array, Array]:
            total = jnp.maximum(moved.sum(-2), FLOOR)
            return moved / total[..., None, :], total

        @partial(jax.checkpoint, prevent_cse=False)  # cheaper to work out again than to store
        def advance(belief: Array, step: tuple[Array, Array]) -> tuple[Array, Array]:
            moving, moved = belief * step[1], moves[0] * belief
            for by in range(1, len(moves)):  # `jnp.pad` would not vectorise
                moved += moves[by] * jnp.concatenate([jnp.zeros_like(moving[:by]), moving[:-by]])
            # The first input is the start mark, which stands for no phone.
            moved = jnp.where(step[0] == 0, belief, moved)
            moved = jnp.where(is_phone, moved + FLOOR, 0)
            return normalised(moved)[0], moved

        steps = times, likeness
        belief, moved = jax.lax.scan(advance, place.belief, steps, unroll=steps_in_a_trip())
        beliefs, totals = normalised(moved)
        fits = place.fit[None] + jnp.log(totals).cumsum(0)
        offsets = jnp.clip(jnp.arange(positions)[None] - times[:, None], -REACH, REACH) + REACH
        offsets = self.offsets[:, offsets].swapaxes(0, 1)
        # Products spread these over the phones. A broadcast would keep softmax from vectorising.
        position, cognate = (
            jnp.asarray(np.eye(count)[index.ravel()].T, jnp.float32)
            for count, index in zip(is_phone.shape, np.indices(is_phone.shape))
        )
        prior = (
            self.belief[...][None, :, None] * jnp.log(beliefs + 1e-3).reshape(len(times), 1, -1)
            + self.fit[...][None, :, None] * (fits @ cognate)[:, None]
            + offsets @ position
        ).astype(written.dtype)
        return Place(times[-1] + 1, belief, fits[-1]), prior
