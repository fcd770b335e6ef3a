"""The GRU model's kernels for a whole block. They train about twice as fast as `vmap` on a CPU.

Arrays are `[feature, time, row]`. The 32 rows then fill whole SIMD vectors, which 50 features do
not, and no matmul over all steps needs a transposed copy.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jaxtyping import Array, Bool, Float

from jaxcog.models.gru import GRU, gates
from jaxcog.models.linear import Linear

_read = partial(lax.dynamic_index_in_dim, axis=-2, keepdims=False, allow_negative_indices=False)
_write = partial(lax.dynamic_update_index_in_dim, axis=1, allow_negative_indices=False)


def _flat(x: Float[Array, "feature ..."]) -> Float[Array, "feature column"]:
    return x.reshape(len(x), -1)


def linear(layer: Linear, x: Float[Array, "inputs *rest"]) -> Float[Array, "outputs *rest"]:
    y = layer.weight[...] @ _flat(x)
    return (y if layer.bias is None else y + layer.bias[...][:, None]).reshape(-1, *x.shape[1:])


def gru(
    layer: GRU,
    first: Float[Array, "hidden row"],
    x: Float[Array, "inputs time row"],
    is_real: Bool[Array, "time row"],
    reverse: bool = False,
) -> Float[Array, "hidden time row"]:
    """Every step's state. It stands still where `is_real` is false."""
    return _gru(
        reverse,
        first,
        x,
        is_real,
        *jax.tree.leaves([(part.weight, part.bias) for part in (layer.input, layer.recurrent)]),
    )


class _Tape(NamedTuple):
    state: Float[Array, "hidden time row"]
    reset: Float[Array, "hidden time row"]
    renew: Float[Array, "hidden time row"]
    candidate: Float[Array, "hidden time row"]
    recalled: Float[Array, "hidden time row"]  # what the reset gate multiplies


def _gru_forward(
    reverse: bool, first: Array, x: Array, is_real: Array, *weights: Array
) -> tuple[Array, tuple]:
    input_weight, input_bias, weight, bias = weights
    given = (input_weight @ _flat(x)).reshape(-1, *x.shape[1:])

    def advance(carry: tuple[Array, _Tape], time: Array) -> tuple[tuple[Array, _Tape], None]:
        state, tape = carry
        recurrent = weight @ state + bias[:, None]
        reset, renew, candidate = gates(_read(given, time) + input_bias[:, None], recurrent)
        renew = jnp.where(_read(is_real, time)[None], renew, 0)
        state = state + renew * (candidate - state)
        now = _Tape(state, reset, renew, candidate, recurrent[2 * len(state) :])
        return (state, _Tape(*(_write(all, one, time) for all, one in zip(tape, now)))), None

    tape = _Tape(*[lax.empty((len(first), *x.shape[1:]), first.dtype)] * len(_Tape._fields))
    (_, tape), _ = lax.scan(advance, (first, tape), jnp.arange(x.shape[1]), reverse=reverse)
    return tape.state, (first, x, input_weight, weight, tape)


def _gru_backward(reverse: bool, saved: tuple, d_states: Array) -> tuple[Array | None, ...]:
    """One matmul a step stays in the loop. The weights' gradients are formed once, after it."""
    first, x, input_weight, weight, (states, reset, renew, candidate, recalled) = saved
    shifted = [states[:, 1:], first[:, None]] if reverse else [first[:, None], states[:, :-1]]
    previous = jnp.concatenate(shifted, 1)
    # How the new state moves with each gate's recurrent term.
    by_new = renew * (1 - candidate**2)
    by_gate = jnp.stack([
        by_new * recalled * reset * (1 - reset),
        (previous - candidate) * renew * (1 - renew),
        by_new * reset,
    ])  # fmt: skip
    transposed = weight.T

    def retreat(carry: tuple[Array, Array], time: Array) -> tuple[tuple[Array, Array], None]:
        d_state, totals = carry
        d_state += _read(d_states, time)
        d_gates = (_read(by_gate, time) * d_state[None]).reshape(len(weight), -1)
        d_previous = (1 - _read(renew, time)) * d_state + transposed @ d_gates
        return (d_previous, _write(totals, d_state, time)), None

    empty = jnp.zeros_like(first), lax.empty(states.shape, states.dtype)
    (d_first, totals), _ = lax.scan(retreat, empty, jnp.arange(x.shape[1]), reverse=not reverse)
    d_recurrent = (by_gate * totals[None]).reshape(len(weight), -1)
    d_new = _flat(by_new * totals)
    d_given = lax.dynamic_update_slice(d_recurrent, d_new, (2 * len(first), 0))
    d_x = (input_weight.T @ d_given).reshape(x.shape)
    d_bias = d_recurrent.sum(1)
    d_input_bias = jnp.concatenate([d_bias[: 2 * len(first)], d_new.sum(1)])
    return (
        d_first,
        d_x,
        None,
        d_given @ _flat(x).T,
        d_input_bias,
        d_recurrent @ _flat(previous).T,
        d_bias,
    )


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _gru(reverse: bool, *arrays: Array) -> Array:
    return _gru_forward(reverse, *arrays)[0]


_gru.defvjp(_gru_forward, _gru_backward)


@jax.custom_vjp
def contract(a: Float[Array, "k i row"], b: Float[Array, "k j row"]) -> Float[Array, "i j row"]:
    """A small matmul for each row, as attention needs."""

    def by_matmul(a: Array, b: Array) -> Array:
        return jnp.einsum("kir,kjr->ijr", a, b)

    def by_loop(a: Array, b: Array) -> Array:
        # On a CPU, 32 tiny matmuls cost more to start than to do.
        def add(total: Array, terms: tuple[Array, Array]) -> tuple[Array, None]:
            return total + terms[0][:, None] * terms[1][None], None

        return lax.scan(add, jnp.zeros((a.shape[1], *b.shape[1:]), a.dtype), (a, b), unroll=3)[0]

    if a.shape[0] * a.shape[1] * b.shape[1] > 2**15:
        return by_matmul(a, b)
    return lax.platform_dependent(a, b, cpu=by_loop, default=by_matmul)


def _contract_backward(saved: tuple[Array, Array], d: Array) -> tuple[Array, Array]:
    a, b = saved
    return contract(b.swapaxes(0, 1), d.swapaxes(0, 1)), contract(a.swapaxes(0, 1), d)


contract.defvjp(lambda a, b: (contract(a, b), (a, b)), _contract_backward)
