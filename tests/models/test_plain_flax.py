"""Models that use Flax's own layers, its random streams, and constant tables."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import jaxcog
from jaxcog import Config, JaxcogError
from jaxcog.engine.bank import Network
from jaxcog.engine.conformance import check
from jaxcog.engine.setups import ROLES
from jaxcog.models import Dropout, Memory, Model
from jaxcog.models.pure import Pure
from tests.support import SMALL, logprobs_agree, rows

FLAX_GRU = f"{Path(__file__).parents[2] / 'examples' / 'plain_flax.py'}:FlaxGRU"
TINY = Config(embedding=6, hidden=6)


class Positional(Model):
    def __init__(self, config, vocabulary, rngs):
        self.encoder = nnx.Dict(
            layer=nnx.Linear(6, 6, rngs=rngs), dropout=nnx.Dropout(0.5, rngs=rngs)
        )
        self.encoder.positions = jnp.sin(jnp.arange(64 * 6.0)).reshape(64, 6)
        self.decoder = nnx.Linear(6, vocabulary, rngs=rngs)

    def encode(self, source, dropout):
        x = self.encoder.layer(source.embedded) + self.encoder.positions[: len(source.tokens)]
        return Memory(x := self.encoder.dropout(x), source.is_phone, x[0])

    def init_state(self, memory, length):
        return memory.summary

    def step(self, state, embedded, memory, dropout):
        return state + embedded, self.decoder(state + embedded)


def states(dropout):
    """Encode one word in four rows, with weights of 0, so that only the table is left."""
    network = Network(Positional, TINY, 8)
    bound = network.bind({role: jnp.zeros(network.sizes[bank]) for role, bank in ROLES.items()})
    source = bound.source(np.full((4, 30), 5), 0)
    return np.array(jax.jit(Pure(bound.model).encode_block)(source, dropout).states)


def test_a_constant_table_keeps_its_values_and_decoding_drops_nothing():
    assert len(list(check(Positional, TINY))) == 7
    assert states(Dropout())[3] == pytest.approx(np.sin(np.arange(180)).reshape(30, 6), abs=1e-5)


def test_flax_dropout_differs_by_row_and_by_seed_and_repeats_for_one_seed():
    one, again, other = (states(Dropout(jnp.uint32(n), jnp.float32(0))) == 0 for n in (1, 1, 2))
    assert (one == again).all() and one.mean() == pytest.approx(0.5, abs=0.07)
    assert (one == other).mean() < 0.6 and (one[0] == one[1]).mean() < 0.65


def test_batch_statistics_are_refused_with_what_to_use():
    class Normed(Positional):
        def __init__(self, config, vocabulary, rngs):
            super().__init__(config, vocabulary, rngs)
            self.encoder.norm = nnx.BatchNorm(6, rngs=rngs)

    with pytest.raises(JaxcogError, match=r"encoder\.norm\.mean .* nnx\.LayerNorm"):
        Network(Normed, TINY, 8)


@pytest.mark.slow
def test_the_flax_gru_learns_and_a_seed_does_not_depend_on_the_others(table, tmp_path):
    def train(name, seeds):
        settings = SMALL | {"architecture": FLAX_GRU, "seeds": seeds, "batching": "loop"}
        return jaxcog.train(table, out=tmp_path / name, progress=False, **settings)

    both, alone = train("both", [0, 1]), train("alone", [1])
    assert np.mean([score.accuracy for score in both.scores]) > 60
    assert rows(alone.path / "history.tsv") == rows(both.path / "seeds/1/history.tsv")
    assert logprobs_agree(alone, ["p a t a"], "L0", "L1")


@pytest.mark.slow
def test_a_sweep_over_dropout_reaches_flaxs_own(table, tmp_path):
    settings = SMALL | {"architecture": FLAX_GRU, "seeds": 1, "epochs": 1, "select": "last"}
    points = jaxcog.sweep(
        table, out=tmp_path, vary={"dropout": [0.0, 0.6]}, progress=False, **settings
    )
    assert len({rows(point.path / "history.tsv")[0]["loss"] for point in points}) == 2
