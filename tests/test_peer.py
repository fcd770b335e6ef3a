"""The benchmarks' peers are the same models."""

import jax
import numpy as np
import pytest

pytest.importorskip("torch", reason="the `bench` extra is not installed")

import jaxcog
from benchmarks import against_ctranslate2, workload
from benchmarks.family import family
from benchmarks.peer import on_device
from benchmarks.peer_model import Multilingual
from jaxcog import Config
from jaxcog.data.corpus import Direction
from jaxcog.data.selection import trained_corpus
from jaxcog.engine.bank import select
from jaxcog.engine.decode.block import QueryBlock
from jaxcog.engine.decode.search import search
from jaxcog.engine.plan import Plan
from jaxcog.engine.train.blocks import Block, Hyperparameters, TokenisedCorpus
from jaxcog.engine.train.loss import objective
from tests.support import SMALL


@pytest.mark.parametrize("input_feeding", [False, True])
def test_peer_gives_the_same_loss_gradients_and_beams(input_feeding):
    config = Config(
        embedding=4, hidden=6, dropout=0, label_smoothing=0.1, input_feeding=input_feeding
    )
    plan = Plan(trained_corpus(family(2, 30), config), config)
    (replica,) = plan.replicas(config, 0)
    rng, network = np.random.default_rng(0), plan.network
    banks = {
        b: np.float32(rng.normal(0, 0.6, (len(s), network.sizes[b])))
        for b, s in plan.wiring.slots.items()
    }
    sources, targets = replica.split.pairs(Direction("L0", "L1"), "train")[:6].T
    slots = plan.wiring.indices(plan.wiring.routes[1].slots)
    block = Block(1, 0, slots, 1, sources, targets, np.uint32(0), 1.0)
    data = jax.device_put(TokenisedCorpus.of(plan.corpus, replica.lexicon))

    def loss(banks):
        return objective(
            network.bind(select(banks, slots)), data, Hyperparameters.of(config), block, 8
        )[0]

    ours, gradients = jax.jit(jax.value_and_grad(loss))(banks)
    peer = Multilingual(workload.named_weights(plan, banks), input_feeding)
    batch = workload.batch(replica, sources.tolist(), targets.tolist())
    theirs = peer.loss(on_device(batch), dropout=0.0, smoothing=0.1)
    theirs.backward()
    assert theirs.item() == pytest.approx(float(ours), rel=1e-5)
    named = workload.named_weights(plan, gradients)
    assert len(peer.by_jaxcog_name()) == len(list(peer.parameters()))
    for (role, name, language), parameter in peer.by_jaxcog_name().items():
        np.testing.assert_allclose(
            named[role][name][language], 0 if parameter.grad is None else parameter.grad, atol=2e-4
        )

    query = QueryBlock(
        slots[None],
        np.int32(batch["source"])[None],
        np.int32([2]),
        batch["allowed"],
        batch["start"],
        np.int32([[0, 1]]),
    )
    beams = jax.jit(
        lambda banks: search(network, jax.tree.map(lambda x: x[None], banks), query, 4)
    )(banks)
    tokens, logprob = peer.beam_search(on_device(batch), 4)
    np.testing.assert_allclose(beams.logprob, logprob, atol=1e-3)
    np.testing.assert_array_equal(beams.tokens, tokens[..., :-1])


@pytest.mark.slow
def test_ctranslate2_finds_the_same_words_with_our_weights(table, tmp_path):
    pytest.importorskip("ctranslate2", reason="the `bench` extra is not installed")
    settings = SMALL | {"architecture": "transformer", "seeds": 1, "tied": True, "beam": 3}
    jaxcog.train(table, out=tmp_path / "run", progress=False, **settings)
    ours = against_ctranslate2.ours(tmp_path / "run", 100, tmp_path)["best"]
    theirs = against_ctranslate2.peer(str(tmp_path), "oneDNN", [[1, 16]])["best"]
    assert len(set(map(tuple, ours))) > 50
    assert sum(a == b for a, b in zip(ours, theirs, strict=True)) >= 95
