import math

import jax
import numpy as np
import pandas as pd
import pytest
from flax import nnx

import jaxcog
from jaxcog import JaxcogError
from jaxcog.models.layers.dropout import Dropout
from tests.support import SMALL, logprobs_agree

WORDS = ["p a t a", "k o", "m i s u l e"]


def test_logprob_is_the_beam_s_from_one_source_and_from_two(run):
    assert logprobs_agree(run, WORDS, "L0", "L1", seed=1)
    assert logprobs_agree(run, ["p a t a, p a t a", ", k o"], "L0,L2", "L1")


@pytest.mark.parametrize(
    "model",
    [
        {"architecture": "lstm", "attention": "bahdanau"},
        {"architecture": "transformer", "tied": True, "length_penalty": 1.0},
        {"architecture": "pointer", "setup": "shared_emb", "members": 2},
    ],
    ids=lambda model: model["architecture"],
)
def test_logprob_is_the_beam_s_for_other_models_and_an_ensemble(table, tmp_path, model):
    settings = SMALL | {"seeds": 1, "epochs": 1, "select": "last", "directions": "L0>L1"} | model
    run = jaxcog.train(table, out=tmp_path / "run", progress=False, **settings)
    assert logprobs_agree(run, WORDS, "L0", "L1")
    (looked,) = run.attention(WORDS[0], "t a", source="L0", target="L1")
    np.testing.assert_allclose(looked.weights.sum(1), np.ones(3), atol=1e-4)


def test_a_module_cuts_a_word_as_predict_does(run):
    module = run.module("L0", "L1")
    for tokens in (module.source_tokens, module.target_tokens):
        assert tokens("pata").tolist() == tokens("p a t a").tolist() and len(tokens("pata")) == 5


@pytest.mark.filterwarnings("ignore::jaxcog.JaxcogWarning")
def test_logprob_of_odd_pairs(run, smt):
    found = run.logprob(pd.Series(["p a", None, "p a"]), ["ʘ", "p a", ["p", "a"]], "L0", "L1")
    assert (found[0], math.isnan(found[1]), found[2] < 0) == (-math.inf, True, True)
    with pytest.raises(JaxcogError, match="3 inputs for 2 outputs"):
        run.logprob(WORDS, WORDS[:2], "L0", "L1")
    with pytest.raises(JaxcogError, match="needs a neural model"):
        smt.logprob("p a", "p a", "L0", "L1")


def test_the_module_gives_the_run_s_figures_and_its_gradients(run):
    module = run.module("L0", "L1", seed=1)
    source, target = module.source_tokens(WORDS[0]), module.target_tokens("t a k o")

    def logprob(module):
        return module(source, target)[np.arange(len(target)), target].sum()

    found, gradients = nnx.jit(nnx.value_and_grad(logprob))(module)
    assert [found] == pytest.approx(run.logprob(WORDS[0], "t a k o", "L0", "L1", seed=1), abs=1e-3)
    assert all(np.any(x) for x in jax.tree.leaves(gradients))

    memory, encoded = jax.jit(module.encode)(source), run.encode(WORDS, "l0", seed=1)
    assert [len(word.states) for word in encoded] == [5, 3, 7]
    np.testing.assert_allclose(encoded[0].states, memory.states, atol=1e-5)
    np.testing.assert_allclose(encoded[0].summary, memory.summary, atol=1e-5)

    vectors = run.embeddings("L1", "target", seed=1)
    np.testing.assert_equal(vectors["t"], np.asarray(module.target_embedding[target[0]]))
    start = module.target_embedding[2]
    state, _ = module.model.step(
        module.model.init_state(memory, 5), start, module.model.prepare(memory), Dropout()
    )
    by_hand = jax.nn.softmax(encoded[0].states @ state.layers[0])
    looked = run.attention(WORDS[0], source="L0", target="L1", seed=1)[0]
    np.testing.assert_allclose(looked.weights[0], by_hand, atol=1e-4)


def test_the_split_has_the_words_that_were_predicted(run):
    held_out = {(p.seed, *p[2:7]) for p in run.split if p.split != "train"}
    assert held_out == {p[:6] for p in run.predictions}
