"""The whole-model kernels against plain JAX, over odd sizes."""

import math
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxcog.data import limits
from jaxcog.data.vocabulary import END, SPECIALS, START
from jaxcog.engine.decode.beam import beam_search
from jaxcog.engine.setups import ROLES
from jaxcog.kernels import block, library, search
from jaxcog.kernels.loss import IMPOSSIBLE
from jaxcog.kernels.slots import layout

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="no kernels are built")

few = settings(max_examples=5, phases=["explicit", "generate"])
seeds, counts = st.integers(0, 2**31), st.integers(1, 19)
widths, vocabularies = st.integers(1, 40) | st.integers(1, 300), st.integers(SPECIALS + 1, 70)


def random_banks(rng, shapes):
    def array(shape):
        return rng.normal(0, 1.5 / math.sqrt(shape[-1]), (2, math.prod(shape)))

    return {
        bank: np.float32(np.hstack([array(shape) for _, shape in own]))
        for bank, own in shapes.items()
    }


def named(shapes, flat):
    ends = np.cumsum([math.prod(shape) for _, shape in shapes])
    return {name: x.reshape(shape) for (name, shape), x in zip(shapes, jnp.split(flat, ends))}


def random_words(rng, count, length, vocabulary):
    """A full word, an empty one, one of one phone, and then any, in a random order."""
    lengths = np.r_[length, 0, 1, rng.integers(0, length + 1, count)][:count]
    tokens = rng.integers(END, vocabulary, (count, length), np.int32)
    return rng.permutation(np.where(np.arange(length) < lengths[:, None], tokens, 0))


@few
@given(seeds, counts, counts, vocabularies, widths, widths, st.sampled_from([0, 0.3]))
@example(0, 32, 9, 56, 20, 50, 0.1)
@example(1, 1, 1, 5, 1, 1, 0)
@example(2, 3, limits.PHONES + 1, 8, 3, 300, 0.1)
def test_a_block_gets_the_gradients_of_its_words_losses(
    seed, rows, length, vocabulary, embedding, hidden, rate
):
    rng, shapes = np.random.default_rng(seed), layout(vocabulary, embedding, hidden)
    banks, slots = random_banks(rng, shapes), rng.integers(0, 2, (3, 4), np.int32)
    words = np.stack([random_words(rng, rows, length, vocabulary) for _ in range(9)])
    words[-1] = 0  # a block with no targets
    examples = block.Example(
        *words.reshape(3, 3, rows, length), *rng.integers(0, 2**32, (3, 3, rows), np.uint32)
    )
    allowed = np.stack([np.isin(np.arange(vocabulary), own) for own in examples.target])
    hyperparameters = np.float32(rate), np.float32(0.1)

    def plain(slots, examples, allowed):
        def loss(parts):
            arrays = {role: named(shapes[ROLES[role]], x) for role, x in zip(ROLES, parts)}
            return jax.vmap(lambda own: block.word_loss(own, arrays, allowed, *hyperparameters))(
                examples
            ).sum()

        parts = [jnp.asarray(banks[bank])[slot] for bank, slot in zip(ROLES.values(), slots)]
        value, found = jax.value_and_grad(loss)(parts)
        return jnp.hstack([*found, value, (examples.target != 0).sum()])

    with library.using("reference"):
        expected = np.array(jax.jit(jax.vmap(plain))(slots, examples, allowed))
    for build in library.instruction_sets():
        with library.using(build):
            found = np.array(
                block.gradients(banks, hidden, slots, examples, allowed, *hyperparameters)
            )
        tolerance = 3e-5 * max(1, np.abs(expected[:, :-2]).max())
        np.testing.assert_allclose(found, expected, 1e-5, tolerance, False, err_msg=build)


@few
@given(seeds, counts, counts, vocabularies, widths, widths, st.integers(1, 12))
@example(0, 32, 9, 56, 20, 50, 10)
@example(1, 130, 4, 5, 1, 1, 1)
@example(2, 3, 2, 6, 3, 7, 100)  # wider than the count of short words
@example(3, 3, limits.PHONES + 1, 8, 3, 300, 2)
def test_the_native_search_finds_what_the_loop_over_steps_does(
    seed, words, source, vocabulary, embedding, hidden, width
):
    rng, shapes = np.random.default_rng(seed), layout(vocabulary, embedding, hidden)
    banks, length = random_banks(rng, shapes), 6
    table, decoder = banks["embedding"][0].reshape(vocabulary, -1), banks["decoder"][0]
    first, memory = (np.float32(rng.normal(size=(words, *s, hidden))) for s in ((), (source,)))
    is_phone = random_words(rng, words, source, vocabulary) != 0
    allowed = (np.arange(vocabulary) >= END) & (rng.random(vocabulary) < 0.8)
    allowed[END : END + 2] = True
    rules = np.int32(START), allowed, rng.integers(0, length + 1, words, np.int32), width, length

    def step(state, last):
        one = partial(search.step, table, named(shapes["decoder"], decoder))
        return jax.vmap(jax.vmap(one, (0, None, None, 0)))(state, memory, is_phone, last[..., None])

    with library.using("reference"):
        start, allowed, limit = map(jnp.asarray, rules[:3])
        expected = jax.jit(lambda: beam_search(step, first, start, allowed, limit, *rules[3:]))()
    scores = np.float64(expected.logprob)
    gaps = -np.diff(scores, prepend=np.inf, append=-np.inf)
    is_untied = (np.minimum(gaps[:, 1:], gaps[:, :-1]) > 1e-4) | (scores == IMPOSSIBLE)
    for build in library.instruction_sets():
        with library.using(build):
            tokens, logprob = search.beam_search(table, decoder, first, memory, is_phone, *rules)
        np.testing.assert_allclose(logprob, expected.logprob, atol=2e-4, err_msg=build)
        np.testing.assert_array_equal(tokens[is_untied], expected.tokens[is_untied], build)


def test_a_slot_too_short_for_its_model_is_an_error():
    banks = random_banks(np.random.default_rng(0), layout(8, 2, 3))
    examples = block.Example(*np.ones((3, 1, 1, 2), np.int32), *np.ones((3, 1, 1), np.uint32))
    given = np.zeros((1, 4), np.int32), examples, np.ones((1, 8), bool), *np.zeros(2, np.float32)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="too short"):
        jax.block_until_ready(block.gradients(banks, 4, *given))
