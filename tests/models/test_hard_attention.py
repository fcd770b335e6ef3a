"""A model that sees tokens and gives its own likelihood: the example of hard attention."""

import itertools
from pathlib import Path

import jax
import numpy as np
import pytest
from flax import nnx
from scipy.special import softmax

import jaxcog
from jaxcog import Config, JaxcogError
from jaxcog.engine.conformance import check
from jaxcog.models import END, Dropout, Memory, RecurrentModel, Target
from jaxcog.models.registry import architecture
from tests.support import SMALL, logprobs_agree

NAME = f"{Path(__file__).parents[2] / 'examples' / 'hard_attention.py'}:HardAttention"
HardAttention = architecture(NAME)
TINY = Config(embedding=4, hidden=6)
ALLOWED = np.arange(7) >= END


def summed_over_alignments(model, states, hidden, tokens):
    """Each alignment's probability, by the paper's equations in NumPy."""

    def linear(layer, x):
        return x @ np.asarray(layer.weight[...]).T + np.asarray(layer.bias[...])

    total, decoder = 0.0, model.decoder
    for places in itertools.combinations_with_replacement(range(len(states)), len(tokens)):
        chance = 1.0
        for before, place, own, token in zip((0, *places), places, hidden, tokens):
            chance *= softmax(states[before:] @ linear(decoder.query, own))[place - before]
            logits = linear(decoder.output, np.tanh(states[place] + linear(decoder.written, own)))
            chance *= softmax(logits[END:])[token - END]
        total += chance
    return total


def test_the_likelihood_and_the_steps_equal_a_sum_over_all_alignments():
    model, rng = HardAttention(TINY, len(ALLOWED), nnx.Rngs(0)), np.random.default_rng(0)

    @jax.jit
    def ours(target, memory):
        given, previous = (target.embedded, memory, Dropout()), jax.numpy.roll(target.tokens, 1)
        steps = model.sequence(*given, previous=previous, allowed=target.allowed)
        hidden, _ = model.decoder.gru(target.embedded, None, memory.summary)
        return model.log_likelihood(target, memory, Dropout()), steps, hidden

    for places, length in itertools.product(range(1, 6), range(1, 5)):
        states, embedded = (3 * rng.normal(size=(5, n)).astype(np.float32) for n in (6, 4))
        tokens = np.int32([*rng.integers(END + 1, 7, length - 1), END, *[0] * (5 - length)])
        memory = Memory(states, np.arange(5) < places, states[0] / 9)
        whole, steps, hidden = jax.device_get(
            ours(Target(tokens, embedded, tokens > 0, ALLOWED), memory)
        )
        expected = np.log(summed_over_alignments(model, states[:places], hidden, tokens[:length]))
        assert whole == pytest.approx(expected, abs=1e-3)
        assert steps[range(length), tokens[:length]].sum() == pytest.approx(expected, abs=1e-3)


class Flattering(HardAttention):
    def log_likelihood(self, target, memory, dropout):
        return super().log_likelihood(target, memory, dropout) / 2


def test_check_holds_the_likelihood_to_the_steps():
    with pytest.raises(JaxcogError, match="log_likelihood"):
        list(check(Flattering, TINY))


class Renamed(RecurrentModel):
    def step(self, state, previous, memory, dropout):
        return super().step(state, previous, memory, dropout)


def test_a_step_may_still_call_its_embedding_previous(run):
    expected = run.predict("p a t a", "L0", "L1")[0].prediction
    renamed = jaxcog.load(run, architecture=Renamed)
    assert renamed.predict("p a t a", "L0", "L1")[0].prediction == expected


@pytest.mark.parametrize("setting", [{"label_smoothing": 0.2}, {"tied": True}])
def test_a_setting_that_its_likelihood_would_ignore_is_refused(table, tmp_path, setting):
    with pytest.raises(JaxcogError, match=next(iter(setting))):
        jaxcog.train(table, out=tmp_path / "run", architecture=NAME, **setting)


@pytest.mark.slow
def test_it_learns_in_a_sweep_of_ensembles_and_seeds(table, tmp_path):
    given = SMALL | {"architecture": NAME, "members": 2, "directions": "L0>L1", "epochs": 25}
    given |= {"setup": "bi-nmt", "select": "last", "progress": False}
    del given["learning_rate"]
    good, idle = jaxcog.sweep(table, vary={"learning_rate": [0, 0.03]}, out=tmp_path, **given)
    assert (good.seeds, idle.is_like_best) == (2, False) and good.dev > 80
    run = jaxcog.load(good, trust=True)
    assert logprobs_agree(run, run.corpus.words("L0")[:5], "L0", "L1")
    (found,) = run.attention(run.corpus.words("L0")[:1], source="L0", target="L1")
    np.testing.assert_allclose(found.weights.sum(1), 1, atol=1e-3)
