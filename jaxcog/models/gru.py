"""A GRU layer with PyTorch's equations, and a derivative that keeps the time loop small."""

import jax
import jax.numpy as jnp
from flax import nnx
from jaxtyping import Array, Bool, Float


def uniform(key: Array, shape: tuple[int, ...], dtype: jnp.dtype = jnp.float32) -> Array:
    """CopperMT's initial recurrent weights."""
    return jax.random.uniform(key, shape, dtype, -0.1, 0.1)


def _gates(
    given: Float[Array, "*time 3*hidden"], recurrent: Float[Array, "*time 3*hidden"]
) -> tuple[Array, Array, Array]:
    """The reset gate, the share of the state to renew, and the candidate state."""
    given_reset, given_keep, given_new = jnp.split(given, 3, -1)
    reset, keep, new = jnp.split(recurrent, 3, -1)
    # A sigmoid by way of tanh is quicker, and reaches exactly 0.
    reset = 0.5 + 0.5 * jnp.tanh(0.5 * (given_reset + reset))
    renew = 0.5 - 0.5 * jnp.tanh(0.5 * (given_keep + keep))
    return reset, renew, jnp.tanh(given_new + reset * new)


def _advance(state: Array, given: Array, kernel: Array, bias: Array) -> tuple[Array, Array]:
    recurrent = state @ kernel + bias
    _, renew, candidate = _gates(given, recurrent)
    return state + renew * (candidate - state), recurrent


def _forward(first: Array, given: Array, kernel: Array, bias: Array) -> tuple[Array, Array]:
    def advance(state: Array, given: Array) -> tuple[Array, tuple[Array, Array]]:
        state, recurrent = _advance(state, given, kernel, bias)
        return state, (state, recurrent)

    return jax.lax.scan(advance, first, given)[1]


@jax.custom_jvp
def recur(
    first: Float[Array, "hidden"],
    given: Float[Array, "time 3*hidden"],
    kernel: Float[Array, "hidden 3*hidden"],
    bias: Float[Array, "3*hidden"],
) -> Float[Array, "time hidden"]:
    return _forward(first, given, kernel, bias)[0]


@recur.defjvp
def _recur_jvp(primals: tuple[Array, ...], tangents: tuple[Array, ...]) -> tuple[Array, Array]:
    """Only the state's own derivative stays in the loop.

    JAX transposes this into a backward loop of one matmul a step, and forms the kernel's gradient
    once, after it.
    """
    first, given, kernel, bias = primals
    d_first, d_given, d_kernel, d_bias = tangents
    states, recurrent = _forward(*primals)
    previous = jnp.concatenate([first[None], states[:-1]])
    reset, renew, candidate = _gates(given, recurrent)
    by_new = renew * (1 - candidate**2)
    by_reset = by_new * jnp.split(recurrent, 3, -1)[2] * reset * (1 - reset)
    by_keep = (previous - candidate) * renew * (1 - renew)
    by_given = jnp.concatenate([by_reset, by_keep, by_new], -1)
    by_recurrent = jnp.concatenate([by_reset, by_keep, by_new * reset], -1)

    def over_gates(x: Array) -> Array:
        return sum(jnp.split(x, 3, -1))

    def advance(d_state: Array, step: tuple[Array, ...]) -> tuple[Array, Array]:
        direct, by_recurrent, renew = step
        d_state = direct + (1 - renew) * d_state + over_gates(by_recurrent * (d_state @ kernel))
        return d_state, d_state

    direct = over_gates(by_given * d_given + by_recurrent * (previous @ d_kernel + d_bias[None]))
    return states, jax.lax.scan(advance, d_first, (direct, by_recurrent, renew))[1]


class GRU(nnx.Module):
    def __init__(self, inputs: int, hidden: int, rngs: nnx.Rngs) -> None:
        self.input = nnx.Linear(inputs, 3 * hidden, kernel_init=uniform, rngs=rngs)
        self.kernel = nnx.Param(uniform(rngs.params(), (hidden, 3 * hidden)))
        self.bias = nnx.Param(jnp.zeros(3 * hidden))

    def start(self, hidden: Float[Array, "hidden"]) -> Float[Array, "hidden"]:
        return hidden

    def step(
        self, state: Float[Array, "hidden"], x: Float[Array, "inputs"]
    ) -> tuple[Float[Array, "hidden"], Float[Array, "hidden"]]:
        """The next state, and the output."""
        state, _ = _advance(state, self.input(x), self.kernel[...], self.bias[...])
        return state, state

    def __call__(
        self,
        state: Float[Array, "hidden"],
        x: Float[Array, "time inputs"],
        is_real: Bool[Array, "time"] | None = None,
    ) -> Float[Array, "time hidden"]:
        """Every step's output. The state stands still where `is_real` is false."""
        given = self.input(x)
        if is_real is not None:
            given = jnp.where(is_real[:, None], given, 1e4)  # shuts the update gate
        return recur(state, given, self.kernel[...], self.bias[...])
