from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

from jaxcog import Config
from jaxcog.engine.bank import Network
from jaxcog.engine.setups import ROLES
from jaxcog.models import GRU
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.layers.recurrence import ROWS, at_once
from jaxcog.models.lstm import LSTM
from jaxcog.models.recurrent import RecurrentModel

SOURCE = np.int32([[5, 6, 7, 4, 3], [6, 3, 0, 0, 0], [4, 4, 3, 0, 0]])
PREVIOUS = np.int32([[2, 7, 4, 5], [2, 6, 0, 0], [2, 5, 5, 0]])


def random_model(**settings):
    network = Network(RecurrentModel, Config(embedding=3, hidden=5, **settings), vocabulary=8)
    rng = np.random.default_rng(0)
    return network, {
        role: np.float32(rng.normal(0, 0.5, network.sizes[bank])) for role, bank in ROLES.items()
    }


def logits(network, parts, source=SOURCE, previous=PREVIOUS, dropout=None):
    bound = network.bind(jax.device_put(parts))
    return bound.model.block(
        bound.source(source, 0),
        bound.previous(previous, 0),
        dropout or Dropout(),
    )


def numpy_logits(weights, source, previous, attention, input_feeding):
    """Luong et al. 2015 on PyTorch's GRU, one word and one step at a time."""
    encoder, decoder = weights["encoder"], weights["decoder"]

    def linear(part, name, x):
        return part[f"{name}.weight"] @ x + part.get(f"{name}.bias", 0)

    def gru(part, name, h, x):
        i, r = (
            np.split(linear(part, f"{name}.input", x), 3),
            np.split(linear(part, f"{name}.recurrent", h), 3),
        )
        reset, keep = 1 / (1 + np.exp(-i[0] - r[0])), 1 / (1 + np.exp(-i[1] - r[1]))
        return (1 - keep) * np.tanh(i[2] + reset * r[2]) + keep * h

    def attend(query):
        keys = (
            memory
            if attention == "dot"
            else np.array([linear(decoder, "attention.key", m) for m in memory])
        )
        scores = keys @ query
        if attention in ("concat", "bahdanau"):
            scores = (
                np.tanh(keys + linear(decoder, "attention.query", query))
                @ decoder["attention.score.weight"][0]
            )
        return np.exp(scores) / np.exp(scores).sum() @ memory

    xs = weights["source_embedding"]["table"][source[source != 0]]
    ahead, behind = [np.zeros(5)], [np.zeros(5)]
    for x, y in zip(xs, xs[::-1]):
        ahead.append(gru(encoder, "forward.0", ahead[-1], x))
        behind.append(gru(encoder, "backward.0", behind[-1], y))
    memory = np.array(
        [linear(encoder, "states", np.r_[a, b]) for a, b in zip(ahead[1:], behind[:0:-1])]
    )
    h, fed, found = linear(encoder, "summary", np.r_[ahead[-1], behind[-1]]), np.zeros(5), []
    for x in weights["target_embedding"]["table"][previous]:
        if attention == "bahdanau":
            context = attend(h)
            h = gru(decoder, "layers.0", h, np.r_[x, context])
        else:
            h = gru(decoder, "layers.0", h, np.r_[x, fed] if input_feeding else x)
            context = attend(h)
        fed = np.tanh(linear(decoder, "combine", np.r_[h, context]))
        found.append(linear(decoder, "output", fed))
    return found


@pytest.mark.parametrize(
    ("attention", "input_feeding"),
    [("dot", False), ("dot", True), ("general", False), ("concat", False), ("bahdanau", False)],
)
def test_model_matches_plain_numpy(attention, input_feeding):
    network, parts = random_model(attention=attention, input_feeding=input_feeding)
    weights = {role: network.unflatten(bank, parts[role]) for role, bank in ROLES.items()}
    expected = [
        numpy_logits(weights, *row, attention, input_feeding) for row in zip(SOURCE, PREVIOUS)
    ]
    np.testing.assert_allclose(
        jax.jit(lambda parts: logits(network, parts))(parts), expected, atol=2e-5
    )


@pytest.mark.parametrize("is_at_once", [False, True])
@pytest.mark.parametrize("layer", [GRU, LSTM])
def test_a_blocks_gradients_equal_automatic_ones_of_a_plain_loop(layer, is_at_once):
    rng, layers = np.random.default_rng(0), [layer(3, 5, nnx.Rngs(seed)) for seed in (0, 1)]
    layers = jax.tree.map(lambda x: np.float32(rng.normal(0, 0.5, x.shape)), layers)
    x, first = np.float32(rng.normal(size=(3, 6, 3))), np.float32(rng.normal(size=(3, 5)))
    # No row uses the first step or the last, and one row uses none.
    is_real = np.array([[0, 1, 1, 1, 1, 0], [0, 0, 1, 0, 1, 0], [0] * 6], bool)

    def ours(layers, x, is_real, first):
        return layers[0](x, is_real, first, backward=layers[1])

    def plain(layers, x, is_real, first):
        outputs, lasts = [], []
        for own, times in zip(layers, (range(6), range(5, -1, -1))):
            state, found = own.start(first), {}
            for time in times:
                after, output = own.step(state, x[time])
                state = jax.tree.map(partial(jnp.where, is_real[time]), after, state)
                found[time] = output * is_real[time]
            outputs.append(jnp.stack([found[time] for time in range(6)]))
            lasts.append(jax.tree.leaves(state)[-1])
        return jnp.concatenate(outputs, 1), jnp.concatenate(lasts)

    def gradients(run):
        def loss(layers, x, first):
            found = jax.vmap(partial(run, layers), axis_name=ROWS)(x, is_real, first)
            return sum(jnp.sin(part + 1).sum() for part in found)

        with at_once(is_at_once):
            return jax.tree.leaves(jax.jit(jax.value_and_grad(loss, (0, 1, 2)))(layers, x, first))

    for found, expected in zip(gradients(ours), gradients(plain), strict=True):
        assert np.abs(expected).max() > 0.01
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_padding_changes_nothing_even_with_dropout():
    network, parts = random_model()
    run = jax.jit(
        lambda *words: logits(network, parts, *words, dropout=Dropout(jnp.uint32(7), 0.3))
    )
    padded = run(np.pad(SOURCE, ((0, 2), (0, 3))), np.pad(PREVIOUS, ((0, 2), (0, 4))))
    np.testing.assert_allclose(padded[:3, :4], run(SOURCE, PREVIOUS), atol=1e-5)
    assert np.isfinite(padded).all()


def test_dropout_drops_its_share_independently_and_keeps_the_mean():
    dropout, ones = Dropout(jnp.uint32(1), 0.25), jnp.ones((40, 30, 32))
    a, b, c = np.array([dropout(ones, 0), dropout(ones, 1), dropout.at(1)(ones, 0)])
    assert (a == 0).mean() == pytest.approx(0.25, abs=0.01)
    assert a.mean() == pytest.approx(1, abs=0.02)
    for other in (b, c, *(np.roll(a, 1, axis) for axis in range(3))):
        assert abs(np.corrcoef(a.ravel(), other.ravel())[0, 1]) < 0.02
