from dataclasses import replace

import numpy as np
import pytest

import jaxcog
from benchmarks.family import family, write_family
from jaxcog.config import PRESETS
from jaxcog.engine.fit import Callback, fit
from jaxcog.engine.plan import Plan
from tests.support import SMALL, rows

GLOSSED = f"{PRESETS.parent / 'examples/glossed.py'}:Glossed"


def test_fit_writes_nothing_tells_its_callbacks_and_equals_the_stored_run(
    run, tmp_path, monkeypatch
):
    events = []

    class Recording(Callback):
        def on_start(self, trainer):
            events.append("start")

        def on_chunk(self, trainer):
            events.append(trainer.epoch)

        def on_end(self, trainer):
            events.append("end")

    monkeypatch.chdir(tmp_path)
    fitted = fit(Plan(run.corpus, run.config), callbacks=[Recording()])
    assert (events, list(tmp_path.iterdir())) == (["start", *range(1, 13), "end"], [])
    for ours, stored in zip(
        fitted.predictor.models, run.system((0, 1)).predictor.models, strict=True
    ):
        np.testing.assert_equal(ours.weights, stored.weights)


def test_an_extra_input_tells_what_the_phones_cannot(tmp_path, cli):
    """A verb's cognate begins with a phone that nothing in the source word foretells."""

    def glossed(form):
        is_verb = int(form.set) % 2
        prefix = ("ʘ",) * (is_verb and form.language == "L1")
        return form._replace(phones=prefix + form.phones, gloss="to " * is_verb + f"do{form.set}")

    corpus = family(2, 400).keep(["L0", "L1"])
    path = write_family(
        tmp_path / "a.tsv", replace(corpus, forms=tuple(map(glossed, corpus.forms)))
    )
    settings = SMALL | {"seeds": 1, "setup": "bi-nmt", "directions": "L0>L1"}
    run = jaxcog.train(path, out=tmp_path / "run", architecture=GLOSSED, progress=False, **settings)
    held_out = [row for row in rows(run.path / "predictions.tsv") if row["rank"] == "1"]
    assert all((row["prediction"][0] == "ʘ") == (row["gold"][0] == "ʘ") for row in held_out)

    word, flags = held_out[0]["input"], np.float32([[1], [0]])
    found = run.predict([word, word], "L0", "L1", extras={"is_verb": flags})
    assert [row.prediction[0] == "ʘ" for row in found] == [True, False]
    with pytest.raises(jaxcog.JaxcogError, match="2 rows for 1 words"):
        run.predict(word, "L0", extras={"is_verb": flags})
    with pytest.raises(jaxcog.JaxcogError, match=r"shape \(1,\), not \(\)"):
        run.predict(word, "L0", extras={"is_verb": [1.0]})
    for refused in (
        ["probe", "phones", run.path],
        ["data", "extend", run.path, tmp_path / "more", "--from", "L0", "--to", "L1"],
    ):
        assert "cannot give extra inputs" in cli(*refused, "--trust")[2]
    np.save(tmp_path / "flags.npy", flags[:1])
    command = "predict", run.path, "--trust", "--from", "L0", "--to", "L1", word
    assert cli(*command, "--extra", f"is_verb={tmp_path / 'flags.npy'}")[1].startswith("ʘ")
    assert "--extra is_verb=FILE.npy" in cli(*command)[2]
    assert cli("check", GLOSSED)[0] == 0
