"""The accelerators' GRU against the reference. The CUDA source is built for the host here."""

import shutil

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxcog import JaxcogError
from jaxcog.data import limits
from jaxcog.exceptions import JaxcogWarning
from jaxcog.kernels import cuda_check, cuda_loops, library, recurrence
from jaxcog.kernels.gru import gru
from jaxcog.kernels.pair_hmm import pair_hmm
from tests.kernels.test_calls import TRANSFORMED
from tests.kernels.test_operations import floats, gru_weights, masks

pytestmark = pytest.mark.skipif(not shutil.which("c++"), reason="there is no C++ compiler")


@pytest.fixture(autouse=True, scope="module")
def host_build(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        folder = tmp_path_factory.mktemp("cache")
        patch.setattr("platformdirs.user_cache_path", lambda *_, **__: folder)
        cuda_loops.register("cpu")


def on(path, function, *arguments):
    with library.using(path):
        lowered = jax.jit(function).lower(*arguments)
    return jax.tree.leaves(lowered.compile()(*arguments)), lowered.as_text()


@settings(max_examples=4)
@given(
    st.integers(1, 3), st.integers(1, 19), st.integers(2, 19), st.integers(1, 2), st.integers(1, 68)
)
@example(2, 32, 9, 2, 50)
@example(1, 1, 2, 1, 1)
@example(1, 3, limits.PHONES + 1, 2, cuda_loops.MOST_HIDDEN)
@example(2, 3, 3, 2, cuda_loops.MOST_HIDDEN + 1)
def test_both_loops_give_the_reference_values_and_gradients(groups, rows, time, directions, hidden):
    rng = np.random.default_rng(hidden)
    is_real = masks(rng, rows, time)

    def block():
        layers = [gru_weights(rng, 3, hidden) for _ in range(directions)]
        return floats(rng, rows, directions, hidden), floats(rng, rows, time, 3), layers

    def both(first, x, layers):
        words = jax.vmap(gru, (0, 0, 0, None))
        outputs, pull_back = jax.vjp(lambda a, b, c: words(a, b, is_real, c), first, x, layers)
        return outputs, pull_back(jax.tree.map(jnp.cos, outputs))

    blocks = jax.tree.map(lambda *x: np.stack(x), *(block() for _ in range(groups)))
    expected, _ = on("reference", jax.vmap(both), *blocks)
    for path in ("xla", "cuda"):
        found, text = on(path, jax.vmap(both), *blocks)
        is_fused = path == "cuda" and hidden <= cuda_loops.MOST_HIDDEN
        calls = text.count("@jaxcog_recurrence"), text.count("stablehlo.while")
        assert calls == ((2, 0) if is_fused else (0, 2))
        for own, wanted in zip(found, expected, strict=True):
            np.testing.assert_allclose(own, wanted, 0, 3e-5 * max(1, np.abs(wanted).max()))


@settings(max_examples=3)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 5), st.booleans())
@example(1, 1, 1, False)
@example(6, 7, 4, True)
@example(5, 2, 3, False)
def test_the_accelerators_pair_hmm_gives_the_reference_derivatives(time, places, cognates, unroll):
    rng = np.random.default_rng(time)
    is_phone = masks(rng, 2 * cognates, places).reshape(2, cognates, -1).swapaxes(1, 2)
    is_phone, times = jnp.asarray(is_phone).at[1, :, 0].set(False), jnp.arange(2)

    def function(belief, fit, scores, offsets, *weights):
        words = jax.vmap(pair_hmm, (0, 0, 0, 0, 0, 0, None, None))
        prior, belief, fit = words(belief, fit, times, scores, is_phone, offsets, *weights)
        return prior, belief, fit / 20

    def derivatives(*given):
        outputs, pull_back = jax.vjp(function, *given)
        changes = jax.jvp(function, given, jax.tree.map(jnp.sin, given))[1]
        return outputs, changes, pull_back(jax.tree.map(jnp.cos, outputs))

    arguments = (
        np.exp(floats(rng, 2, places, cognates)),
        floats(rng, 2, cognates),
        floats(rng, 2, time, places, cognates),
        floats(rng, 2, time, 3, places),
        np.exp(floats(rng, 4)),
        floats(rng, 2, 3, scale=0.05),
    )
    with recurrence.written_out(unroll):
        found, text = on("xla", derivatives, *arguments)
    assert time <= 2 or ("stablehlo.while" in text) != unroll
    for own, wanted in zip(found, on("reference", derivatives, *arguments)[0], strict=True):
        np.testing.assert_allclose(own, wanted, 0, 1e-4 * max(1, np.abs(wanted).max()))


@pytest.mark.parametrize("name", ["forward mode", "second derivative", "weights for each word"])
def test_other_derivatives_hold_on_the_xla_path(name):
    found, expected = (on(path, TRANSFORMED[name])[0] for path in ("xla", "reference"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, expected)


def test_the_cuda_recurrence_checks_itself_and_says_that_it_is_untested(monkeypatch):
    with pytest.warns(JaxcogWarning, match="untested on hardware"):
        cuda_check.verify.__wrapped__("cpu")
    wrong = cuda_loops.CUDA._replace(backward=lambda _slopes, d_states, _weight: d_states)
    monkeypatch.setattr(cuda_loops, "CUDA", wrong)
    with pytest.raises(JaxcogError, match="does not agree"):
        cuda_check.verify.__wrapped__("cpu")


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(JaxcogError, match="needs nvcc"):
        cuda_loops.build("cuda")
