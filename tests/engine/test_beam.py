import itertools
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.family import family
from jaxcog import Config
from jaxcog.data.predictions import Query, Sampling
from jaxcog.data.vocabulary import END, START
from jaxcog.engine.bank import Network, select
from jaxcog.engine.decode.beam import Rules, beam_search
from jaxcog.engine.decode.block import QueryBlock
from jaxcog.engine.decode.predictor import NeuralPredictor, SeedModel
from jaxcog.engine.decode.search import force, search
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.initial import first_weights
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.softmax import IMPOSSIBLE, log_probabilities
from jaxcog.models.recurrent import RecurrentModel

PHONES = (4, 5)
ALLOWED = np.isin(range(6), (END, *PHONES))


def random_table(seed):
    """Log-probabilities that depend on the whole prefix, by a hash of it."""
    logits = np.where(ALLOWED, np.random.default_rng(seed).normal(0, 2, (97, 6)), -1e9)
    return np.float32(logits - np.logaddexp.reduce(logits, -1, keepdims=True))


@partial(jax.jit, static_argnames=("width", "penalty"))
def decode(table, limits, width, penalty=0):
    def step(state, last):
        state = (7 * state + last) % 97
        return state, table[state]

    first = jnp.arange(len(limits))
    return beam_search(step, first, Rules(jnp.int32(START), ALLOWED, limits, width, 4, penalty))


def brute_force(table, state, limit):
    scored = []
    for word in (w for n in range(1, limit + 1) for w in itertools.product(PHONES, repeat=n)):
        now, total = state, 0.0
        for last, token in zip((START, *word), (*word, END)):
            now = (7 * now + last) % 97
            total += table[now, token]
        scored.append((total, word))
    return sorted(scored, reverse=True)


def listed(beams, word):
    rows = zip(beams.logprob[word].tolist(), beams.tokens[word].tolist())
    return [
        (logprob, tuple(filter(None, tokens)))
        for logprob, tokens in rows
        if logprob > IMPOSSIBLE / 2
    ]


@settings(max_examples=15)
@given(st.integers(0, 10**6))
def test_wide_beam_equals_brute_force(seed):
    table, limits = random_table(seed), np.int32([4, 2, 1])
    beams = decode(table, limits, 32)
    for word, limit in enumerate(limits):
        found, expected = listed(beams, word), brute_force(table, word, limit)
        assert len(found) == len(expected)
        assert [s for s, _ in found] == pytest.approx([s for s, _ in expected], abs=1e-4)
        assert {w: s for s, w in found} == pytest.approx({w: s for s, w in expected}, abs=1e-4)


@pytest.mark.parametrize("width", [1, 3])
def test_narrow_beam_gives_distinct_words_with_their_true_scores(width):
    for seed in range(10):
        table = random_table(seed)
        found = listed(decode(table, np.int32([4]), width), 0)
        truth = {word: logprob for logprob, word in brute_force(table, 0, 4)}
        assert len({word for _, word in found}) == width
        assert [logprob for logprob, _ in found] == pytest.approx(
            [truth[word] for _, word in found], abs=1e-4
        )


def plain_search(table, width, penalty, limit=4):
    """Each hypothesis is its log-probability, its tokens with the end mark, and its state."""
    beam = [(0.0, (), 0)]
    while any(END not in tokens for _, tokens, _ in beam):
        grown = [item for item in beam if END in item[1]]
        for logprob, tokens, state in (item for item in beam if END not in item[1]):
            state = (7 * state + (START, *tokens)[-1]) % 97
            offered = PHONES * (len(tokens) < limit) + (END,) * bool(tokens)
            grown += [(logprob + table[state, t], (*tokens, t), state) for t in offered]
        beam = sorted(grown, key=lambda item: -item[0] / len(item[1]) ** penalty)[:width]
    return {tokens[:-1]: logprob for logprob, tokens, _ in beam}


def test_length_penalty_decides_which_hypotheses_stay_in_the_beam():
    differs = False
    for table in map(random_table, range(20)):
        found = {word: score for score, word in listed(decode(table, np.int32([4]), 3, 1.0), 0)}
        assert found == pytest.approx(plain_search(table, 3, 1.0), abs=1e-4)
        differs |= found.keys() != plain_search(table, 3, 0).keys()
    assert differs


@pytest.mark.parametrize(("members", "cognates"), [(1, 1), (2, 2)])
def test_search_scores_equal_teacher_forcing_averaged_over_decoders(members, cognates):
    network = Network(RecurrentModel, Config(embedding=3, hidden=5), vocabulary=6)
    rng = np.random.default_rng(0)
    banks = {
        bank: np.float32(rng.normal(0, 0.5, (members, 2, size)))
        for bank, size in network.sizes.items()
    }
    slots = np.int32([[0, 0, 1, 1], [1, 1, 1, 1]])[:cognates]
    source = np.int32([[[4, 5, 3, 0], [5, 3, 0, 0]], [[5, 5, 4, 3], [0, 0, 0, 0]]])[:cognates]
    block = QueryBlock(slots, source, np.full(cognates, START), ALLOWED, START, slots[:, :2])
    beams = jax.jit(lambda banks: search(network, banks, block, 3))(banks)
    best = np.int32([np.pad(w := [*listed(beams, i)[0][1], END], (0, 20 - len(w))) for i in (0, 1)])
    forced = jax.jit(lambda *own: force(network, *own))(banks, block._replace(target=best))
    np.testing.assert_allclose(forced.sum(1), beams.logprob[:, 0], atol=1e-4)

    @jax.jit
    def voice(banks, slots, source, previous):
        bound = network.bind(select(banks, slots))
        logits = bound.model.block(
            bound.source(source[None], 0), bound.previous(previous[None], 0), Dropout()
        )
        return log_probabilities(logits[0], ALLOWED)

    for word in range(2):
        for logprob, tokens in listed(beams, word):
            previous = np.pad([START, *tokens], (0, 19 - len(tokens)))
            voices = [
                voice(
                    {bank: x[member] for bank, x in banks.items()},
                    slots[k],
                    source[k, word],
                    previous,
                )
                for member in range(members)
                for k in range(cognates)
                if source[k, word].any()
            ]
            combined = np.asarray(jax.nn.log_softmax(np.mean(voices, 0)))
            assert combined[range(len(tokens) + 1), [*tokens, END]].sum() == pytest.approx(
                logprob, abs=1e-4
            )


def test_decoders_in_turn_agree_with_decoders_at_once(monkeypatch):
    network = Network(RecurrentModel, Config(embedding=3, hidden=5), vocabulary=6)
    rng = np.random.default_rng(0)
    banks = {bank: np.float32(rng.normal(size=(2, 2, n))) for bank, n in network.sizes.items()}
    slots = np.int32([[0, 0, 1, 1], [1, 1, 1, 1]])
    source = np.int32([[[4, 5, 3, 0], [5, 3, 0, 0]], [[5, 5, 4, 3], [0, 0, 0, 0]]])
    block, found = QueryBlock(slots, source, np.full(2, START), ALLOWED, START, slots[:, :2]), []
    for large in (0, 10**9):
        monkeypatch.setattr("jaxcog.engine.decode.search.LARGE", large)
        found.append(jax.jit(lambda own: search(network, own, block, 3))(banks))
    np.testing.assert_array_equal(found[0].tokens, found[1].tokens)
    np.testing.assert_allclose(found[0].logprob, found[1].logprob, atol=1e-4)


@pytest.mark.parametrize("sampling", [None, Sampling(draws=3, temperature=1.0, seed=0)])
def test_answers_that_outgrow_a_transformer_s_first_cache_are_those_of_a_full_one(
    monkeypatch, sampling
):
    corpus = family(2, 40)
    config = Config(architecture="transformer", hidden=8, embedding=8, seeds=2, ancestor="")
    plan = Plan(corpus, config)
    replicas = [plan.replicas(config, seed)[0] for seed in config.seeds]
    models = []
    for replica, banks in zip(replicas, first_weights(plan.network, plan.wiring, replicas)):
        plan.network.unflatten("decoder", banks["decoder"])["output.bias"][:, END] = -30
        members = {bank: slots[None] for bank, slots in banks.items()}
        models.append(SeedModel(members, plan.wiring.slots, replica.lexicon, corpus.directions))
    phones = max(corpus.words("L0"), key=len) * 9
    queries = [[Query({"L0": phones[:n]}, "L1") for n in own] for own in ((3, 12, 7, 8), (2,))]

    def answers():
        predictor = NeuralPredictor(config, plan.network, models)
        found = predictor.sample(queries, sampling) if sampling else predictor.search(queries, 3)
        return [[word for word, _ in hypotheses] for lists in found for hypotheses in lists]

    ours = answers()
    monkeypatch.setattr(plan.network.architecture, "state_grows", False)
    assert ours == answers()
    assert [len(words[0]) for words in ours] == [16, 34, 24, 26, 14]
