import shutil
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jaxcog
from jaxcog import Config, JaxcogError
from jaxcog.engine.conformance import check
from jaxcog.models.lstm import LSTM
from jaxcog.models.registry import architecture
from tests.support import SMALL, flags

EXAMPLE = Path(__file__).parents[2] / "examples" / "convolutional.py"
Example = architecture(f"{EXAMPLE}:Convolutional")
TINY = Config(embedding=4, hidden=6, setup="shared_emb")


@pytest.mark.parametrize("name", ["lstm", "transformer", "pointer"])
def test_shipped_architecture_conforms(name):
    assert len(list(check(architecture(name), TINY.replace(layers=2)))) == 7


def test_the_example_on_the_public_layers_conforms():
    file = EXAMPLE.with_name("gated.py")
    assert len(list(check(architecture(f"{file}:Gated"), TINY))) == 7
    assert len(file.read_text().splitlines()) < 60


def test_lstm_equals_flax_s():
    layer, cell = LSTM(3, 4, nnx.Rngs(0)), nnx.OptimizedLSTMCell(3, 4, rngs=nnx.Rngs(0))
    cell.dense_i.kernel[...] = layer.input.weight[...].T
    cell.dense_h.kernel[...] = layer.recurrent.weight[...].T
    state, x = (jnp.arange(4.0), -jnp.arange(4.0)), jnp.arange(3.0)
    np.testing.assert_allclose(layer.step(state, x)[0], cell(state, x)[0], atol=1e-6)


class ReadsPadding(Example):
    def encode(self, source, dropout):
        memory = super().encode(source, dropout)
        return memory._replace(summary=memory.states.mean(0))


class LooksAhead(Example):
    def sequence(self, embedded, memory, dropout):
        return super().sequence(embedded + jnp.roll(embedded, -1, 0), memory, dropout)


class KnowsTheEnd(Example):
    def sequence(self, embedded, memory, dropout, is_real):
        return super().sequence(embedded, memory, dropout) + ~jnp.roll(is_real, -1)[:, None]


class BorrowsFromDecoder(Example):
    def encode(self, source, dropout):
        memory = super().encode(source, dropout)
        return memory._replace(summary=memory.summary + self.decoder.output.weight[0, 0])


class DividesByZero(Example):
    def encode(self, source, dropout):
        memory = super().encode(source, dropout)
        return memory._replace(summary=memory.summary / source.is_phone.sum())


@pytest.mark.parametrize(
    ("model", "rule"),
    [
        (ReadsPadding, r"padding .* `logits` is off by up to \d"),
        (LooksAhead, "no later phone"),
        (KnowsTheEnd, "no later phone"),
        (BorrowsFromDecoder, r"decoder's parameters: `memory.summary` is off by up to 0\.\d+, in"),
        (DividesByZero, r"`\S+` has \d+ of \d+ that are not finite"),
    ],
)
def test_check_names_the_rule_that_a_model_breaks(model, rule):
    with pytest.raises(JaxcogError, match=rule):
        list(check(model, TINY))


def test_train_refuses_a_model_by_the_rule_that_it_breaks(table, tmp_path):
    with pytest.raises(JaxcogError, match=r"LooksAhead breaks the rule that .* no later phone"):
        jaxcog.train(table, out=tmp_path / "run", architecture=LooksAhead, **SMALL)
    assert not (tmp_path / "run").exists()


class SoundButOdd(Example):
    """It reads nothing that it has written, and has any logit for a token that is not allowed."""

    def step(self, state, embedded, memory, dropout):
        return super().step(state, 0 * embedded, memory, dropout)

    def sequence(self, embedded, memory, dropout):
        return super().sequence(0 * embedded, memory, dropout).at[:, 0].add(1)


def test_check_passes_a_sound_model_that_is_unlike_ours():
    assert len(list(check(SoundButOdd, TINY))) == 7


def test_own_architecture_trains_and_its_code_runs_only_when_trusted(table, tmp_path, cli):
    assert len(EXAMPLE.read_text().splitlines()) < 80
    marker, file = tmp_path / "imported", tmp_path / "mine.py"
    file.write_text(f"{EXAMPLE.read_text()}\nopen({str(marker)!r}, 'w').close()\n")
    (tmp_path / "mine.toml").write_text('architecture = "mine.py:Convolutional"')
    assert cli("check", f"{file}:Convolutional", "--set", "options=kernel=5")[1].count("ok:") == 7
    settings = flags(**SMALL | {"seeds": 1, "select": "last", "options": "kernel=1"})
    first = tmp_path / "first"
    assert (
        cli("train", table, "--out", first, "--config", tmp_path / "mine.toml", *settings)[0] == 0
    )

    file.unlink(), marker.unlink()
    run = shutil.move(first, tmp_path / "moved")
    assert min(score.accuracy for score in jaxcog.load(run).scores) > 50
    for command in (
        ["predict", run, "--from", "L0", "p a t a"],
        ["evaluate", run],
        ["probe", "phones", run],
        ["train", "--out", run, "--resume", "--seeds", 2],
    ):
        code, _, message = cli(*command)
        assert code == 2 and "code that is not jaxcog's" in message
    assert not marker.exists()
    assert cli("predict", run, "--from", "L0", "--to", "L0", "p a t a", "--trust")[1] == "p a t a\n"
    assert marker.exists()
    file.write_text(EXAMPLE.read_text())  # edited since
    again = "--config", tmp_path / "mine.toml", "--resume", "--seeds", 2
    again += tuple(flags(**{key: SMALL[key] for key in SMALL if key != "seeds"}, select="last"))
    again += "--set", "options=kernel=1"
    assert "has changed since" in cli("train", table, "--out", run, *again)[2]


@pytest.mark.parametrize("name", ["rnn", "absent.py:Model", "absent:Model", "json:loads"])
def test_wrong_architecture_is_a_clear_error(name):
    with pytest.raises(JaxcogError, match=name.split(":")[0]):
        architecture(name)
