"""Run the forward pass of the pair HMM in `models/layers/monotonic.py`, and compute its prior."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxcog.kernels import library
from jaxcog.kernels.primitive import Kernel
from jaxcog.kernels.recurrence import scan

FLOOR = 1e-6  # every phone gets this much belief at each step, so that no place is ruled out

Belief = Float[Array, "position cognate"]
Beliefs = Float[Array, "time position cognate"]
Fits = Float[Array, "time cognate"]
Moves = Float[Array, "move"]


def pair_hmm(
    belief: Belief,
    fit: Float[Array, "cognate"],
    time: Int[Array, ""],
    scores: Float[Array, "time position cognate"],
    is_phone: Bool[Array, "position cognate"],
    offsets: Float[Array, "time head position"],
    moves: Moves,
    heeds: Float[Array, "2 head"],
) -> tuple[Float[Array, "time head position cognate"], Array, Array]:
    """Return the log prior after each written phone, and the last belief and fit.

    `scores` say how alike a written phone and a source phone are. `moves` weigh moving on by 0, 1
    and more places. `heeds` is how much each head heeds the belief, and the fit.
    """
    run = _on_an_accelerator if library.is_on_accelerator() else _KERNEL
    prior, belief, fit = run(belief, fit, time, scores, is_phone, offsets, moves, heeds)
    return prior, belief, fit


def _reference(
    belief: Array,
    fit: Array,
    time: Array,
    scores: Array,
    is_phone: Array,
    offsets: Array,
    moves: Array,
    heeds: Array,
) -> tuple[Array, ...]:
    onward = sum(moves[by] * jnp.eye(len(belief), k=-by) for by in range(1, len(moves)))

    def advance(belief: Array, step: tuple[Array, Array]) -> tuple[Array, tuple[Array, Array]]:
        time, likeness = step
        moved = moves[0] * belief + onward @ (belief * likeness)
        # The first input is the start mark, which stands for no phone.
        belief, total = _normalised(jnp.where(time == 0, belief, moved), is_phone)
        return belief, (belief, total)

    steps = time + jnp.arange(len(scores)), jnp.exp(3 * jnp.tanh(scores))
    beliefs, totals = jax.lax.scan(advance, belief, steps)[1]
    return _prior(beliefs, fit[None] + jnp.log(totals).cumsum(0), offsets, heeds)


def _normalised(moved: Belief, is_phone: Array) -> tuple[Belief, Float[Array, "cognate"]]:
    belief = jnp.where(is_phone, moved + FLOOR, 0)
    total = jnp.maximum(belief.sum(0), FLOOR)
    return belief / total[None], total


def _prior(beliefs: Beliefs, fits: Fits, offsets: Array, heeds: Array) -> tuple[Array, ...]:
    prior = (
        heeds[0].reshape(1, -1, 1, 1) * jnp.log(beliefs + 1e-3)[:, None]
        + heeds[1].reshape(1, -1, 1, 1) * fits[:, None, None]
        + offsets[..., None]
    )
    return prior, beliefs[-1], fits[-1]


def _on_an_accelerator(
    belief: Array,
    fit: Array,
    time: Array,
    scores: Array,
    is_phone: Array,
    offsets: Array,
    moves: Array,
    heeds: Array,
) -> tuple[Array, ...]:
    likeness, moves = jnp.exp(3 * jnp.tanh(scores)).astype(belief.dtype), moves.astype(belief.dtype)
    moved = jnp.where(time == 0, belief, _moved(belief, likeness[0], moves))
    first, total = _normalised(moved, is_phone)
    beliefs, fits = first[None], (fit + jnp.log(total))[None]
    if len(scores) > 1:
        later, gains = _later_steps(first, likeness[1:], moves, is_phone)
        beliefs, fits = jnp.concatenate([beliefs, later]), jnp.concatenate([fits, fits + gains])
    return _prior(beliefs, fits, offsets, heeds)


def _moved(belief: Belief, likeness: Belief, moves: Moves) -> Belief:
    """Move the belief on by shifts, which fuse with their neighbours as a product would not."""
    moving, zero = belief * likeness, jnp.zeros((), belief.dtype)
    ahead = range(1, min(len(moves), len(belief)))
    shifted = (moves[by] * jax.lax.pad(moving, zero, [(by, -by, 0), (0, 0, 0)]) for by in ahead)
    return sum(shifted, moves[0] * belief)


@jax.custom_jvp
def _later_steps(
    first: Belief, likeness: Beliefs, moves: Moves, is_phone: Array
) -> tuple[Beliefs, Fits]:
    """Return the beliefs after the first one, and how much the fit has gained by then."""

    def advance(belief: Belief, likeness: Belief) -> tuple[Belief, tuple[Belief, Array]]:
        belief, total = _normalised(_moved(belief, likeness, moves), is_phone)
        return belief, (belief, total)

    beliefs, totals = scan(advance, first, likeness)
    return beliefs, jnp.log(totals).cumsum(0)


@_later_steps.defjvp
def _later_steps_jvp(given: tuple, changes: tuple) -> tuple:
    """Differentiate as `recurrence.states_of` does: only what a change brings on needs a loop.

    With each step's total held fixed, a step is linear in the belief before it.
    """
    (first, likeness, moves, is_phone), (beliefs, gains) = given, _later_steps(*given)
    shares = jnp.where(is_phone[None], jnp.exp(-jnp.diff(gains, axis=0, prepend=0))[:, None], 0)

    def step(belief: Belief, likeness: Belief, share: Array, moves: Moves = moves) -> Belief:
        return share * (_moved(belief, likeness, moves) + FLOOR * belief.sum(0, keepdims=True))

    def each_step(first: Belief, later: Beliefs, likeness: Beliefs, moves: Moves) -> Beliefs:
        before = jnp.concatenate([first[None], later[:-1]])
        return jax.vmap(step, (0, 0, 0, None))(before, likeness, shares, moves)

    def solve(_: Callable, added: Beliefs) -> Beliefs:
        def advance(before: Belief, of_step: tuple) -> tuple[Belief, Belief]:
            return (after := of_step[0] + step(before, *of_step[1:])), after

        return scan(advance, jnp.zeros_like(first), (added, likeness, shares))

    def solve_transposed(_: Callable, d_beliefs: Beliefs) -> Beliefs:
        def back(later: Belief, of_step: tuple) -> tuple[Belief, Belief]:
            whole, transposed = of_step[0] + later, jax.vjp(lambda b: step(b, *of_step[1:]), first)
            return transposed[1](whole)[0], whole

        return scan(back, jnp.zeros_like(first), (d_beliefs, likeness, shares), reverse=True)

    added = jax.jvp(lambda f, *rest: each_step(f, beliefs, *rest), given[:3], changes[:3])[1]
    change = jax.lax.custom_linear_solve(
        lambda x: x - each_step(jnp.zeros_like(first), x, likeness, moves),
        added,
        solve,
        solve_transposed,
    )
    return (beliefs, gains), (change - beliefs * change.sum(1, keepdims=True), change.sum(1))


_KERNEL = Kernel("pair_hmm", _reference, row_arguments=6)
