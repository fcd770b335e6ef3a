"""Each build of each kernel against its JAX reference, over odd sizes."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxcog.data import limits
from jaxcog.kernels import library
from jaxcog.kernels.adam import ADAM, Gradients, Slot, adam, squared_norms
from jaxcog.kernels.attention import attend
from jaxcog.kernels.beam import Frontier, extend
from jaxcog.kernels.elementwise import drop, tanh
from jaxcog.kernels.feeding import Feeding
from jaxcog.kernels.gru import Weights, gru
from jaxcog.kernels.linear import linear
from jaxcog.kernels.lookup import embed, pieces
from jaxcog.kernels.loss import IMPOSSIBLE, cross_entropy
from jaxcog.kernels.pair_hmm import pair_hmm
from jaxcog.kernels.words import bleu_statistics, closest_distance

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="no kernels are built")

few = settings(max_examples=7, phases=["explicit", "generate"])  # each shape has to be compiled
seeds, rows, times = st.integers(0, 2**31), st.integers(1, 19), st.integers(1, 19)
widths = st.integers(1, 40) | st.integers(1, 300)


def floats(rng, *shape, scale=1.0):
    return np.float32(rng.normal(0, scale, shape))


def with_repeats(rng, x):
    """Some rows equal the one before, as padding does."""
    return x[np.maximum.accumulate(np.arange(len(x)) * (rng.random(len(x)) < 0.7))]


def masks(rng, count, length):
    """A full word, an empty one, one of one phone, and then any, with gaps too."""
    found = rng.random((count, length)) < rng.random((count, 1))
    found[:3] = (np.arange(length) < np.array([[length], [0], [1]]))[:count]
    return found


def gru_weights(rng, inputs, hidden):
    shapes = (3 * hidden, inputs), (3 * hidden,), (3 * hidden, hidden), (3 * hidden,)
    return Weights(*(floats(rng, *shape, scale=shape[-1] ** -0.5) for shape in shapes))


def assert_equal_builds(function, *arguments):
    def run(build):
        with library.using(build):
            lowered = jax.jit(function).lower(*arguments)
        assert ("@jaxcog_" in lowered.as_text()) == (build != "reference")
        return jax.tree.leaves(jax.device_get(lowered.compile()(*arguments)))

    expected = run("reference")
    for build in library.instruction_sets():
        for found, wanted in zip(run(build), expected, strict=True):
            size = np.abs(np.float64(wanted), where=wanted > IMPOSSIBLE, out=np.zeros(wanted.shape))
            tolerance = 3e-5 * max(1, size.max()) * (wanted.dtype == np.float32)
            np.testing.assert_allclose(found, wanted, 0, tolerance, False, err_msg=build)


def assert_equal_with_gradients(function, *arguments):
    def both(*arguments):
        outputs, pull_back = jax.vjp(function, *arguments)
        # Some rows get no gradient, as padding gets none.
        changes = jax.tree.map(lambda x: jnp.cos(x) * kept_rows(x.shape), outputs)
        return function(*arguments), outputs, pull_back(changes)

    def kept_rows(shape):
        return np.float32(np.indices(shape)[:-1].sum(0) % 3 != 1)

    assert_equal_builds(both, *arguments)


@few
@given(seeds, st.integers(1, 90), widths, widths)
@example(0, 1, 1, 1)
@example(0, 300, 300, 257)
def test_linear(seed, count, inputs, outputs):
    rng = np.random.default_rng(seed)
    x, weight = with_repeats(rng, floats(rng, count, inputs)), floats(rng, outputs, inputs)
    function = jax.vmap(linear, (0, None, None))
    assert_equal_with_gradients(function, x, weight / inputs**0.5, floats(rng, outputs))


@few
@given(seeds, rows, times, widths, widths, st.integers(1, 2))
@example(0, 1, 1, 1, 1, 1)
@example(0, 4, 5, 300, 20, 2)
@example(0, 32, 9, 50, 20, 2)
@example(0, 3, limits.PHONES + 1, 17, 5, 2)
def test_gru(seed, count, time, hidden, inputs, directions):
    rng = np.random.default_rng(seed)
    weights = [gru_weights(rng, inputs, hidden) for _ in range(directions)]
    order = with_repeats(rng, np.arange(count + 3))[: count + 3 * (count > 1)] % count
    first, x = floats(rng, count, directions, hidden), floats(rng, count, time, inputs)
    first[: rng.integers(count + 1)] = 0  # as in an encoder
    order = np.r_[np.arange(count), order[1:]]
    is_real = masks(rng, count, time)[order]
    function = jax.vmap(gru, (0, 0, 0, None))
    assert_equal_with_gradients(
        lambda first, x, weights: function(first, x, is_real, weights),
        first[order],
        x[order],
        weights,
    )


@few
@given(seeds, rows, times, times, st.integers(1, 3), widths, widths, st.booleans())
@example(0, 1, 1, 1, 1, 1, 1, False)
@example(0, 3, limits.PHONES + 1, limits.PHONES + 1, 2, 16, 33, True)
def test_attention(seed, count, time, source, heads, width, value, has_prior):
    rng = np.random.default_rng(seed)
    is_seen, steps = masks(rng, count, source), with_repeats(rng, np.arange(time))
    assert_equal_with_gradients(
        lambda query, keys, values, prior: jax.vmap(attend)(query, keys, values, is_seen, prior),
        floats(rng, count, time, heads, width, scale=width**-0.5)[:, steps],
        floats(rng, count, source, heads, width),
        floats(rng, count, source, heads, value),
        floats(rng, count, time, heads, source)[:, steps] if has_prior else None,
    )


@settings(max_examples=4)
@given(seeds, rows, times, times, widths, widths)
@example(0, 1, 1, 1, 1, 1)
@example(0, 5, 4, 16, 300, 20)
@example(0, 3, limits.PHONES + 1, limits.PHONES + 1, 17, 5)
def test_input_feeding(seed, count, time, source, hidden, inputs):
    rng = np.random.default_rng(seed)
    given = masks(rng, count, time), masks(rng, count, source)[rng.permutation(count)]
    noise = rng.integers(2**32, size=(count, time), dtype=np.uint32)

    def word(weights, first, x, keys, values, is_real, is_seen, seeds):
        feeding = Feeding(jnp.float32(0.2), keys, values, is_seen, *weights)
        return feeding.sequence(first, x, is_real, seeds)

    combine = floats(rng, hidden, 2 * hidden, scale=0.5 * hidden**-0.5), floats(rng, hidden)
    assert_equal_with_gradients(
        lambda weights, *own: jax.vmap(partial(word, weights))(*own, *given, noise),
        (gru_weights(rng, inputs + hidden, hidden), combine),
        floats(rng, count, hidden),
        floats(rng, count, time, inputs),
        floats(rng, count, source, hidden, scale=hidden**-0.5),
        floats(rng, count, source, hidden),
    )


@pytest.mark.parametrize("mask_axis", [None, 0])
def test_attention_of_a_beam_shares_its_words_memory(mask_axis):
    rng = np.random.default_rng(0)
    is_seen = masks(rng, 20, 7).reshape(4, 5, 7) if mask_axis == 0 else masks(rng, 4, 7)
    function = jax.vmap(jax.vmap(attend, (0, None, None, mask_axis)))
    assert_equal_with_gradients(
        lambda *given: function(*given, is_seen),
        floats(rng, 4, 5, 2, 1, 21, scale=0.2),
        floats(rng, 4, 7, 1, 21),
        floats(rng, 4, 7, 1, 18),
    )


@few
@given(seeds, rows, times, st.integers(2, 300), st.sampled_from([0, 0.1]), st.booleans())
def test_cross_entropy(seed, count, time, vocabulary, smoothing, is_shared):
    rng = np.random.default_rng(seed)
    target = np.int32(rng.integers(1, vocabulary, (count, time))) * masks(rng, count, time)
    allowed = rng.random((1 if is_shared else count, vocabulary)) < 0.5
    np.put_along_axis(allowed, target.reshape(len(allowed), -1), True, 1)
    function = jax.vmap(cross_entropy, (0, 0, None if is_shared else 0, None))
    assert_equal_with_gradients(
        lambda logits: (
            function(logits, target, allowed[0] if is_shared else allowed, smoothing) / 99
        ),
        floats(rng, count, time, vocabulary, scale=3),
    )


@few
@given(seeds, rows, times, widths)
def test_embedding_dropout_and_tanh(seed, count, time, width):
    rng = np.random.default_rng(seed)
    tokens = np.int32(rng.integers(-1, 8, (count, time)))
    noise = rng.integers(2**32, size=count, dtype=np.uint32)

    def word(table, tokens, seed):
        x = embed(table, tokens)
        return drop(x, seed, 0.3), drop(x[0], seed, 0.0), tanh(x), tanh(100 * x) / 100

    assert_equal_with_gradients(
        lambda table: jax.vmap(word, (None, 0, 0))(table, tokens, noise), floats(rng, 7, width)
    )


@pytest.mark.parametrize("build", library.instruction_sets())
def test_tanh_saturates_and_keeps_nan(build):
    x = np.float32([*np.linspace(-20, 20, 4001), -np.inf, np.inf, -1e30, 1e30, np.nan])
    with library.using(build):
        np.testing.assert_allclose(tanh(jnp.asarray(x)), np.tanh(x), rtol=0, atol=1e-6)


def test_pieces():
    bank = floats(np.random.default_rng(0), 3, 57)
    assert_equal_builds(partial(pieces, sizes=[1, 16, 7, 33]), bank, np.int32(2))


@few
@given(seeds, rows, st.integers(1, 20), st.integers(5, 300))
@example(0, 3, 12, 5)
def test_beam_step(seed, words, width, vocabulary):
    rng, length = np.random.default_rng(seed), 4
    allowed = (rng.random(vocabulary) < 0.7) & (np.arange(vocabulary) > 3)
    allowed[3:5] = True
    limit, zeros = np.int32(rng.integers(0, length + 1, words)), np.zeros((words, width), np.int32)
    first = Frontier(
        np.zeros((words, width, length), np.int32),
        np.float32(np.where(np.arange(width) == 0, zeros, IMPOSSIBLE)),
        limit[:, None] == zeros,
        zeros,
        zeros,
    )

    def advance(before, step):
        after = extend(step[1], allowed, limit, step[0], before)
        return after, after

    steps = np.arange(length + 1, dtype=np.int32), floats(rng, 5, words, width, vocabulary, scale=3)
    assert_equal_builds(partial(jax.lax.scan, advance), first, steps)


@few
@given(seeds, st.integers(1, 1100), st.integers(1, 5), st.booleans())
def test_adam(seed, size, blocks, is_averaged):
    rng = np.random.default_rng(seed)
    weights, slots = floats(rng, 4, size), np.int32([2, 0, 4])
    into = np.int32([0, 1, *rng.choice([0, 1, 3], 2 * blocks - 2)])

    def two_steps(weights, table, scale):
        bank = Slot(weights, jax.vmap(ADAM.init)(weights), weights if is_averaged else None)
        for own in (table, table[::-1] + 0.5):
            gradients = Gradients(own, np.arange(blocks)[::-1], (3, 3 + size), size, into, slots)
            bank = adam(bank, gradients, scale, scale / 10, jnp.float32(0.1), 0.3)
        return bank, squared_norms(gradients)

    table = floats(rng, blocks, 2 * size + 3)
    assert_equal_builds(two_steps, weights, table, np.float32([0.5, 2, 1]))


@few
@given(seeds, times, times, st.integers(1, 4))
def test_word_scores(seed, length, gold_length, golds):
    rng = np.random.default_rng(seed)

    def words(*shape):
        is_phone = np.arange(shape[-1]) < rng.integers(shape[-1] + 1, size=(*shape[:-1], 1))
        return np.int32(rng.integers(1, 4, shape) * is_phone)

    assert_equal_builds(
        jax.vmap(lambda *given: (bleu_statistics(*given), closest_distance(*given))),
        words(50, length),
        words(50, golds, gold_length),
    )


@few
@given(seeds, rows, times, times, st.integers(1, 35), st.integers(1, 3))
@example(0, 16, 7, 7, 16, 2)
@example(1, 1, 1, 1, 1, 1)
def test_pair_hmm(seed, count, time, positions, cognates, heads):
    rng = np.random.default_rng(seed)
    is_phone = masks(rng, count * cognates, positions).reshape(count, cognates, -1).swapaxes(1, 2)
    first_times = rng.integers(0, 2, count, np.int32)

    def function(belief, fit, scores, offsets, *weights):
        words = jax.vmap(pair_hmm, (0, 0, 0, 0, 0, 0, None, None))
        prior, belief, fit = words(belief, fit, first_times, scores, is_phone, offsets, *weights)
        return prior, belief, fit / 20  # an empty cognate loses 14 at each step

    assert_equal_with_gradients(
        function,
        np.exp(floats(rng, count, positions, cognates)),
        floats(rng, count, cognates),
        floats(rng, count, time, positions, cognates, scale=0.5),
        floats(rng, count, time, heads, positions),
        np.exp(floats(rng, 4)),
        floats(rng, 2, heads, scale=0.05),
    )
