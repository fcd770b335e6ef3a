"""With an NVIDIA card: `pytest tests/card -rs -s`. It prints timings, and asserts none."""

import importlib.util
import json
import os
from statistics import fmean

import pytest

import jaxcog
from benchmarks.accelerator import timings
from benchmarks.measure import apart
from jaxcog.engine.hardware.cluster import NVIDIA_DEVICES
from jaxcog.metrics.summary import seed_means
from tests.support import SMALL, finish, flags, launch, rows

pytestmark = pytest.mark.skipif(
    not any(NVIDIA_DEVICES.glob("nvidia[0-9]*")), reason="this machine has no NVIDIA card"
)

POINTER = {"architecture": "pointer", "setup": "shared_all", "joint": True}


@pytest.fixture(autouse=True)
def card(monkeypatch, tmp_path):
    """Give new processes the card, which `conftest.py` hides from the other tests."""
    for name in [name for name in os.environ if name.startswith("JAX_") or name == "XLA_FLAGS"]:
        monkeypatch.delenv(name)
    if apart("ours.platform", tmp_path) != "gpu":
        pytest.skip("JAX cannot use this machine's card: install jaxcog[cuda]")


@pytest.mark.parametrize("is_exact", [False, True], ids=["default", "deterministic"])
@pytest.mark.parametrize("model", [{}, POINTER], ids=["gru", "pointer"])
def test_the_card_gives_the_results_of_the_cpu(model, is_exact, table, tmp_path):
    def job(name, platforms):
        own = {"epochs": 2, "deterministic": is_exact}
        settings = flags(**SMALL | model | own)
        finish(
            launch(
                "train",
                table,
                "--out",
                tmp_path / name,
                *settings,
                env={"JAX_PLATFORMS": platforms},
            )
        )
        return tmp_path / name

    cpu, gpu = job("cpu", "cpu"), job("gpu", "cuda,cpu")
    assert "NVIDIA" in json.loads((gpu / "run.json").read_text())["device"]
    found, expected = (
        [float(row["loss"]) for row in rows(own / "history.tsv")] for own in (gpu, cpu)
    )
    # By default a product keeps 10 bits of each factor.
    assert found == pytest.approx(expected, abs=2e-3 if is_exact else 2e-2)
    found, expected = (
        [row["prediction"] for row in rows(own / "predictions.tsv") if row["rank"] == "1"]
        for own in (gpu, cpu)
    )
    assert fmean(a == b for a, b in zip(found, expected, strict=True)) > (
        0.95 if is_exact else 0.85
    )
    if is_exact:
        again = job("again", "cuda,cpu")
        assert (gpu / "predictions.tsv").read_bytes() == (again / "predictions.tsv").read_bytes()


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="the `bench` extra is missing")
def test_the_job_that_is_timed_on_the_card_learns(tmp_path):
    found = timings(tmp_path, {})
    print(json.dumps(found, indent=1))
    assert "NVIDIA" in found["device"] and "cpu" not in found["peer_device"].lower()
    assert found["peer_had_graphs"]
    # The timed jobs did the whole work: every seed was trained, and learnt as it does on a CPU.
    for seeds in (3, 100):
        means = seed_means(jaxcog.load(tmp_path / f"run-{seeds}").scores, "test", "bleu")
        assert len(means) == seeds and fmean(means.values()) == pytest.approx(45, abs=4)
