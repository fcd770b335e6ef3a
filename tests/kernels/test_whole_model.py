"""The whole-model kernels against plain JAX, over odd sizes."""

import math
from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxcog import Config
from jaxcog.data import limits
from jaxcog.data.vocabulary import END, SPECIALS, START
from jaxcog.engine.bank import Network
from jaxcog.engine.decode import search as engine
from jaxcog.engine.decode.beam import beam_search
from jaxcog.engine.decode.block import QueryBlock
from jaxcog.engine.setups import ROLES
from jaxcog.kernels import block, library, pointer, search, slots
from jaxcog.kernels.loss import IMPOSSIBLE
from jaxcog.models.registry import architecture

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="no kernels are built")

few = settings(max_examples=5, phases=["explicit", "generate"])
seeds, counts = st.integers(0, 2**31), st.integers(1, 19)
widths, vocabularies = st.integers(1, 40) | st.integers(1, 300), st.integers(SPECIALS + 1, 70)


def layout(vocabulary, embedding, hidden, of=slots.recurrent, heads=1):
    config = SimpleNamespace(embedding=embedding, hidden=hidden, heads=heads)
    return {"embedding": [("table", (vocabulary, embedding))]} | of(config, vocabulary)


def assert_same_beams(found, expected, build):
    scores = np.float64(expected[1])
    nearest = np.sort(abs(scores[..., None] - scores[:, None]))[..., 1:2].sum(-1)
    is_untied = (nearest > 1e-4) | (scores == IMPOSSIBLE) | (scores.shape[1] == 1)
    np.testing.assert_allclose(found[1], scores, 1e-5, 3e-4, err_msg=build)
    np.testing.assert_array_equal(found[0][is_untied], expected[0][is_untied], build)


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
    limit = rng.integers(0, length + 1, words, np.int32)
    rules = search.Rules(
        *map(jnp.asarray, (np.int32(START), allowed, limit)), width, length, seed % 2
    )

    def step(state, last):
        one = partial(search.step, table, named(shapes["decoder"], decoder))
        return jax.vmap(jax.vmap(one, (0, None, None, 0)))(state, memory, is_phone, last[..., None])

    with library.using("reference"):
        expected = jax.jit(lambda: beam_search(step, first, rules))()
    for build in library.instruction_sets():
        with library.using(build):
            found = search.beam_search(table, decoder, first, memory, is_phone, rules)
        assert_same_beams(found, expected, build)


fewer = settings(few, max_examples=2)
in_heads = st.tuples(st.integers(1, 5), st.integers(1, 40))


@fewer
@given(seeds, counts, counts, vocabularies, widths, in_heads, st.sampled_from([0, 0.3]))
@example(0, 32, 9, 56, 32, (4, 16), 0.3)
@example(1, 1, 1, 5, 1, (1, 1), 0)
def test_a_pointer_s_block_gets_the_gradients_of_its_words_losses(
    seed, rows, length, vocabulary, embedding, heads, rate
):
    rng, sizes = np.random.default_rng(seed), (math.prod(heads), heads[0])
    shapes = layout(vocabulary, embedding, sizes[0], slots.pointer, heads[0])
    banks, chosen = random_banks(rng, shapes), rng.integers(0, 2, (3, 4), np.int32)
    words = np.stack([random_words(rng, rows, length, vocabulary) for _ in range(9)])
    words[-1] = 0  # a block with no targets
    allowed = np.stack([np.isin(np.arange(vocabulary), own) for own in words[6:]])
    examples = pointer.Example(
        *words.reshape(3, 3, rows, length),
        rng.integers(0, vocabulary, (3, rows), np.int32),
        rng.random((3, rows, rows)) < np.reshape([0.1, 0.9, 0.5], (3, 1, 1)),
        allowed[:, None] | (rng.random((3, rows, vocabulary)) < 0.5),
        *(pointer.Seeds(*rng.integers(0, 2**32, (4, 3, rows), np.uint32)) for _ in range(2)),
    )
    hyperparameters = np.float32(rate), np.float32(0.1)

    def plain(chosen, examples):
        def loss(parts):
            arrays = {role: named(shapes[ROLES[role]], x) for role, x in zip(ROLES, parts)}
            return pointer.losses(examples, arrays, *hyperparameters).sum()

        parts = [jnp.asarray(banks[bank])[slot] for bank, slot in zip(ROLES.values(), chosen)]
        value, found = jax.value_and_grad(loss)(parts)
        return jnp.hstack([*found, value, (examples.target != 0).sum()])

    with library.using("reference"):
        expected = np.array(jax.jit(jax.vmap(plain))(chosen, examples))
    for build in library.instruction_sets():
        with library.using(build):
            found = np.array(pointer.gradients(banks, sizes, chosen, examples, *hyperparameters))
        tolerance = 1e-4 * max(1, np.abs(expected[:, :-2]).max())
        np.testing.assert_allclose(found, expected, 1e-5, tolerance, False, err_msg=build)


def assert_decodes_as_its_own_code(seed, config, kernel, members, cognates, words, vocabulary):
    """The model's class runs in plain JAX, beside each build's kernel."""
    rng, network = (
        np.random.default_rng(seed),
        Network(architecture(config.architecture), config, vocabulary),
    )
    banks = random_banks(rng, {bank: own.items() for bank, own in network.shapes.items()})
    banks = {bank: np.stack([x, x[::-1]])[:members] for bank, x in banks.items()}
    tokens = np.stack([random_words(rng, words, 5, vocabulary) for _ in range(cognates + 1)])
    allowed = (np.arange(vocabulary) >= END) & (rng.random(vocabulary) < 0.8)
    allowed[END : END + 2] = True
    tags, chosen = (
        rng.integers(0, vocabulary, cognates, np.int32),
        np.int32([[0, 1, 1, 0]] * cognates),
    )
    target = np.where(tokens[1:].any((0, 2))[:, None], tokens[0], 0)
    asked = QueryBlock(chosen, tokens[1:], tags, allowed, np.int32(START), target)

    def decode(build):
        def both(*given):
            forced = engine.force(network, *given) if config.joint else 0
            return engine.search(network, *given, config.beam, config.length_penalty), forced

        with library.using(build):
            traced = jax.jit(both).trace(banks, asked)
        assert (kernel in str(traced.jaxpr)) == (build != "reference")
        return traced.lower().compile()(banks, asked)

    beams, forced = decode("reference")
    for build in library.instruction_sets():
        found = decode(build)
        assert_same_beams(found[0], beams, build)
        np.testing.assert_allclose(found[1], forced, 1e-5, 2e-4, err_msg=build)


@fewer
@given(seeds, st.integers(1, 5), counts, vocabularies, widths, in_heads, st.integers(1, 12))
@example(1, 4, 50, 56, 32, (4, 16), 10)
def test_a_pointer_decodes_as_its_own_code(
    seed, cognates, words, vocabulary, embedding, heads, beam
):
    config = Config(architecture="pointer", setup="shared_all", joint=True, beam=beam)
    config = config.replace(embedding=embedding, hidden=math.prod(heads), heads=heads[0])
    assert_decodes_as_its_own_code(
        seed, config, "pointer_search", 1 + seed % 2, cognates, words, vocabulary
    )


@fewer
@given(seeds, counts, vocabularies, widths, in_heads, st.integers(1, 12), st.booleans())
@example(1, 30, 70, 64, (2, 32), 5, True)
def test_a_transformer_decodes_as_its_own_code(
    seed, words, vocabulary, embedding, heads, beam, tied
):
    config = Config(architecture="transformer", layers=1 + seed % 2, tied=tied, beam=beam)
    config = config.replace(embedding=embedding, hidden=math.prod(heads), heads=heads[0])
    config = config.replace(length_penalty=seed % 2)
    assert_decodes_as_its_own_code(seed, config, "transformer_search", 1, 1, words, vocabulary)


def test_a_slot_too_short_for_its_model_is_an_error():
    banks = random_banks(np.random.default_rng(0), layout(8, 2, 3))
    examples = block.Example(*np.ones((3, 1, 1, 2), np.int32), *np.ones((3, 1, 1), np.uint32))
    given = np.zeros((1, 4), np.int32), examples, np.ones((1, 8), bool), *np.zeros(2, np.float32)
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match="too short"):
        jax.block_until_ready(block.gradients(banks, 4, *given))
