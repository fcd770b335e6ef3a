import json
from pathlib import Path

import numpy as np
import pytest

import jaxcog
from benchmarks.workbench import Workbench
from jaxcog.config import load_config
from tests.support import SMALL, flags, read

GATED = Path(__file__).parents[2] / "examples" / "gated.py"


@pytest.mark.parametrize("input_feeding", [False, True])
def test_counted_work_equals_the_gru_models_formula(table, input_feeding):
    config = load_config(**SMALL | {"seeds": 1, "input_feeding": input_feeding})
    bench = Workbench(read(table), config)
    blocks, (replica,) = bench.trainer.blocks(0), bench.replicas
    corpus, e, h = replica.split.corpus, config.embedding, config.hidden
    source, target = (
        np.where(forms >= 0, corpus.lengths[forms] + 1, 0)
        for forms in (blocks.source, blocks.target)
    )
    outputs = np.array([replica.lexicon.allowed(name).sum() for name in corpus.languages])
    encoder = source * (2 * 3 * h * (e + h) + 2 * h * h) + (source > 0) * 2 * h * h
    step = 3 * h * (e + h + h * input_feeding) + 2 * source * h + 2 * h * h
    decoder = target * (step + h * outputs[blocks.language][..., None])
    assert bench.flops(blocks) == pytest.approx(6 * (encoder + decoder).sum(), rel=2e-3)


def test_bench_reports_on_a_users_architecture_and_writes_nothing(
    cli, table, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    settings = flags(**SMALL, architecture=f"{GATED}:Gated")
    code, out, _ = cli("bench", table, "--seconds", 0.01, "--json", "--profile", *settings)
    speed = jaxcog.Speed(**json.loads(out))
    assert (code, speed.replicas, speed.beam) == (0, 2, 4)
    assert min(speed.examples_per_s, speed.words_per_s, speed.share_of_peak, speed.compile_s) > 0
    assert not any(tmp_path.iterdir())
    e, h, phones = 12, 24, Workbench(read(table), load_config(**SMALL)).replicas[0].lexicon.size
    grus, linear = 3 * 3 * h * (e + h + 2), (2 * h + 1) * (h + phones) + (h + 1) * h
    assert speed.parameters == 3 * (grus + linear + 2 * phones * e)
    layers = {row["layer"]: row for row in speed.layers}
    assert sum(row["share"] for row in speed.layers) == pytest.approx(1)
    assert layers["encoder.ahead"]["share"] > layers["decoder.gate"]["share"] > 0


def test_bench_prints_a_table_without_what_it_does_not_count(cli, table):
    settings = flags(**SMALL | {"seeds": 1, "members": 2, "joint": True, "setup": "shared_all"})
    code, out, _ = cli("bench", table, "--seconds", 0.01, *settings)
    assert code == 0
    assert "examples/s" in out and "Share of the peak" not in out


@pytest.mark.parametrize(
    ("settings", "message"), [({"setup": "smt"}, "neural setups"), ({"seconds": 0}, "more than 0")]
)
def test_bench_refuses_what_it_cannot_time(settings, message):
    with pytest.raises(jaxcog.JaxcogError, match=message):
        jaxcog.bench(**settings)
