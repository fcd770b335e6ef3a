import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxcog import Config
from jaxcog.engine.bank import Network
from jaxcog.engine.setups import ROLES
from jaxcog.kernels.library import instruction_sets, using
from jaxcog.models.layers.dropout import Dropout
from jaxcog.models.recurrent import Decoder, RecurrentModel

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


def test_native_gradients_equal_automatic_ones():
    network, parts = random_model(layers=2, attention="general")

    def gradient(kernels):
        with using(kernels):
            return jax.jit(jax.grad(lambda parts: jnp.sin(logits(network, parts)).sum()))(parts)

    native, plain = gradient("auto"), gradient("reference")
    for role in ROLES:
        assert np.abs(plain[role]).max() > 0.1
        np.testing.assert_allclose(native[role], plain[role], atol=2e-4)


def fed_program(network):
    """Return a new function each time, so that JAX traces the model as it is now."""

    def program(parts, is_real=PREVIOUS != 0):
        bound, dropout = network.bind(parts), Dropout(jnp.uint32(7), jnp.float32(0.3))
        given = bound.source(SOURCE, 0), bound.previous(PREVIOUS, 0), dropout, is_real
        return bound.model.block(*given)

    return program


def is_fused(network, parts):
    return "@jaxcog_feeding" in jax.jit(fed_program(network)).lower(parts).as_text()


@pytest.mark.skipif(not instruction_sets(), reason="no kernels are built")
@pytest.mark.parametrize("attention", ["dot", "general"])
def test_the_native_loop_of_input_feeding_equals_the_loop_over_steps(attention, monkeypatch):
    network, parts = random_model(input_feeding=True, attention=attention)
    assert is_fused(network, parts)
    fused = jax.jit(fed_program(network))(parts)
    monkeypatch.setattr("jaxcog.models.recurrent.trace_alike", lambda *_: False)
    assert not is_fused(network, parts)
    plain = jax.jit(fed_program(network))(parts)
    np.testing.assert_allclose(fused[PREVIOUS != 0], plain[PREVIOUS != 0], atol=1e-5)


@pytest.mark.parametrize(
    ("method", "edit"),
    [
        ("attentional", lambda old: lambda self, x, context, noise: old(self, context, x, noise)),
        ("attentional", lambda old: lambda *given: 2 * old(*given)),
        ("step", lambda old: lambda *given: jax.debug.print("a step") or old(*given)),
        ("init_state", lambda old: lambda self, summary: old(self, summary)._replace(fed=summary)),
        ("step", lambda old: lambda self, state, *rest: (state, old(self, state, *rest)[1])),
    ],
)
def test_an_edited_decoder_leaves_the_native_loop(method, edit, monkeypatch):
    monkeypatch.setattr(Decoder, method, edit(getattr(Decoder, method)))
    assert not is_fused(*random_model(input_feeding=True))


@pytest.mark.parametrize(
    "other", [{"layers": 2}, {"attention": "concat"}, {"attention": "bahdanau"}]
)
def test_another_kind_of_fed_decoder_does_not_take_the_native_loop(other):
    assert not is_fused(*random_model(input_feeding=True, **other))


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
