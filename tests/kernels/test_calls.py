"""How the kernels meet JAX's transformations, wrong arguments and a missing build."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxcog import JaxcogError
from jaxcog.kernels import library
from jaxcog.kernels.linear import linear
from jaxcog.models import GRU, Dropout, Linear, MultiHead

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="no kernels are built")

X = np.float32(np.random.default_rng(0).normal(size=(3, 4, 2)))
GRAPH, WEIGHTS = nnx.split(GRU(2, 5, nnx.Rngs(0)))
STACKED = jax.tree.map(lambda x: jnp.stack([x, 2 * x, -x]), WEIGHTS)


def loss(weights, x):
    return jnp.sin(3 * nnx.merge(GRAPH, weights)(x)[0]).sum()


LINEAR, HEADS = Linear(2, 3, nnx.Rngs(0), bias=False), MultiHead(2, 2, nnx.Rngs(0))


def dropped(rate):
    return Dropout(jnp.uint32(1), rate)(jnp.asarray(X[0]), 0).sum()


def attended(query, *mask_and_prior):
    return HEADS(query, HEADS.keys(X[1]), *mask_and_prior)


TRANSFORMED = {
    "transpose": lambda: jax.linear_transpose(LINEAR, X[0])(jnp.ones((4, 3))),
    "a learnt rate of dropout": lambda: jax.grad(dropped)(0.3),
    "a rate for each unit": lambda: dropped(jnp.array([[0.1, 0.6]])),
    "one query and no mask": lambda: attended(X[0, 0]),
    "a mask of integers": lambda: attended(X[0], jnp.arange(4), jnp.arange(4.0)),
    "half-precision inputs": lambda: loss(WEIGHTS, jnp.asarray(X[0], jnp.bfloat16)),
    "a gradient for each word": lambda: jax.vmap(jax.grad(loss), (None, 0))(WEIGHTS, X),
    "weights for each word": lambda: jax.grad(lambda w: jax.vmap(loss)(w, X).sum())(STACKED),
    "forward mode": lambda: jax.jacfwd(loss, 1)(WEIGHTS, X[0]),
    "second derivative": lambda: jax.hessian(loss, 1)(WEIGHTS, X[0]),
    "gradient of a gradient": lambda: jax.jacrev(jax.grad(loss, 1), 1)(WEIGHTS, X[0]),
    "checkpoint": lambda: jax.grad(jax.checkpoint(loss))(WEIGHTS, X[0]),
    "no words": lambda: jax.vmap(loss, (None, 0))(WEIGHTS, X[:0]),
}


@pytest.mark.parametrize("name", TRANSFORMED)
def test_a_transformation_gives_what_the_reference_does(name):
    with library.using("reference"):
        expected = jax.jit(TRANSFORMED[name])()
    found = jax.jit(TRANSFORMED[name])()
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), found, expected)


def test_a_block_of_words_is_one_call_forward_and_one_backward():
    block = jax.grad(lambda weights: jax.vmap(loss, (None, 0))(weights, X).sum())
    text = jax.jit(block).lower(WEIGHTS).as_text()
    assert (text.count("custom_call @jaxcog_"), text.count("while")) == (2, 0)


def test_a_word_gets_the_same_bits_in_any_block():
    layer = GRU(2, 37, nnx.Rngs(0))
    padded = np.pad(X, ((0, 30), (0, 3), (0, 0)), "wrap")
    is_real = np.arange(7) < np.r_[4, np.arange(32) % 8][:, None]
    assert np.array_equal(jax.vmap(layer)(padded, is_real)[1][0], layer(X[0])[1])


def test_an_exported_layer_needs_no_library():
    exported = jax.export.export(jax.jit(lambda x: LINEAR(x)))(X[0])
    np.testing.assert_allclose(exported.call(X[0]), X[0] @ LINEAR.weight[...].T, atol=1e-6)


def test_the_rate_of_dropout_gets_its_gradient():
    np.testing.assert_allclose(jax.grad(dropped)(0.3), dropped(0.3) / 0.7, rtol=1e-5)


def test_other_dtypes_run_on_the_reference():
    with jax.enable_x64():
        y = linear(np.full((2, 3), 1 + 1e-12), np.ones((4, 3)), np.zeros(4))
        assert (y.dtype, float(y[0, 0]) > 3) == (np.float64, True)


def test_a_layer_refuses_inputs_of_another_width():
    with pytest.raises(TypeError, match="shape"):
        GRU(3, 5, nnx.Rngs(0))(X[0])


GOOD = [np.float32(np.ones(shape)) for shape in ((2, 3), (4, 3), (4,))]


@pytest.mark.parametrize(
    ("arrays", "result", "message"),
    [
        ([GOOD[0], GOOD[1].T, GOOD[2]], (2, 4), "input 1 has the wrong shape"),
        ([GOOD[0][0], *GOOD[1:]], (2, 4), "input 0 has the wrong shape"),
        ([np.int32(GOOD[0]), *GOOD[1:]], (2, 4), "input 0 has the wrong dtype"),
        (GOOD[:2], (2, 4), "input 2 is missing"),
        (GOOD, (2, 3), "output 0 has the wrong shape"),
        ([*GOOD, GOOD[0]], (2, 4), "too many arrays"),
    ],
)
def test_the_native_code_checks_its_own_arguments(arrays, result, message):
    shape = jax.ShapeDtypeStruct(result, jnp.float32)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        jax.block_until_ready(library.call("linear", library.chosen(), [shape], *arrays))


def test_an_unknown_build_is_refused():
    with pytest.raises(JaxcogError, match="kernels"):
        library.using("avx1024")
