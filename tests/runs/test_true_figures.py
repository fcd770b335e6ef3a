"""A figure is that of the whole run as it was asked for, or else there is none."""

import json
import shutil
import subprocess
import sys
import unicodedata

import optax
import pytest

import jaxcog
from benchmarks.family import family, write_family
from jaxcog import JaxcogError, JaxcogWarning
from jaxcog.engine.hardware.program import Program
from jaxcog.engine.train.trainer import Trainer
from jaxcog.jobs.job import prepare
from tests.support import SMALL

QUICK = SMALL | {"epochs": 1, "seeds": 1, "progress": False}
SMT = {"setup": "smt", "seeds": 1, "progress": False}
LOSS = "from {helper} import WEIGHT\ndef loss(word):\n    return WEIGHT * word.cross_entropy\n"


@pytest.mark.parametrize("edited", ["loss", "helper"])
def test_a_run_refuses_more_seeds_with_edited_code(table, tmp_path, monkeypatch, edited):
    helper = f"weights_beside_{edited}"
    files = {"loss": tmp_path / "mine.py", "helper": tmp_path / f"{helper}.py"}
    files["loss"].write_text(LOSS.format(helper=helper))
    files["helper"].write_text("WEIGHT = 1.0\n")
    monkeypatch.syspath_prepend(tmp_path)
    settings = QUICK | {"out": tmp_path / "run", "loss": f"{files['loss']}:loss"}
    jaxcog.train(table, **settings)
    before = files[edited].read_text()
    files[edited].write_text(before.replace("1.0", "2.0").replace("return", "return 2 *"))
    del sys.modules[helper]  # as in a new process
    with pytest.raises(JaxcogError, match="code has changed"):
        jaxcog.train(table, resume=True, **settings | {"seeds": 2})
    assert before in [path.read_text() for path in (tmp_path / "run" / "code").iterdir()]
    files[edited].write_text(before)
    del sys.modules[helper]
    assert jaxcog.train(table, resume=True, **settings | {"seeds": 2}).config.seeds == (0, 1)


def test_two_optimisers_of_one_name_are_neither_resumed_nor_merged_as_one(table, tmp_path):
    settings = {name: value for name, value in QUICK.items() if name != "learning_rate"}
    a = jaxcog.train(table, out=tmp_path / "a", optimiser=optax.sgd(0.1), **settings)
    other = settings | {"optimiser": optax.sgd(0.2), "seeds": [1]}
    with pytest.raises(JaxcogError, match="code has changed"):
        jaxcog.train(table, out=a.path, resume=True, **other)
    with pytest.raises(JaxcogError, match="other code"):
        jaxcog.merge(a, jaxcog.train(table, out=tmp_path / "b", **other), out=tmp_path / "both")


SCRIPT = """
import jaxcog
from jaxcog.models.user_code import user_code
import numpy
GAMMA = dict(of=[numpy.array({gamma})])
def focus(p):
    return p ** GAMMA["of"][0]
def loss(word):
    return focus(word.cross_entropy)
print(user_code(jaxcog.Config(loss=loss, seeds={seeds})))
"""


@pytest.mark.slow
def test_a_script_s_code_is_its_functions_and_their_constants_alone(tmp_path):
    def code(**values):
        (tmp_path / "script.py").write_text(SCRIPT.format(**values))
        return subprocess.check_output([sys.executable, tmp_path / "script.py"])

    assert code(gamma=2, seeds=1) == code(gamma=2, seeds=2) != code(gamma=3, seeds=2)


def test_a_loss_that_reads_a_varied_setting_gets_each_point_s_own(table, tmp_path):
    def loss(word):
        return {
            "told": 0 * word.cross_entropy + word.config.label_smoothing,
            "": word.cross_entropy,
        }

    vary = {"label_smoothing": [0.1, 0.3]}
    points = jaxcog.sweep(table, vary=vary, loss=loss, out=tmp_path, **QUICK)
    for point in points:
        told = jaxcog.load(point).history[0].told_loss
        assert told == pytest.approx(point.settings["label_smoothing"], abs=1e-3)


@pytest.mark.parametrize("rate", [30, 1e30])  # the first blows up and stays finite
def test_a_diverged_seed_is_named_and_has_no_score(run, table, tmp_path, cli, rate):
    settings = SMALL | {"learning_rate": rate, "progress": False}
    with pytest.warns(JaxcogWarning, match="Seed [01] diverged"):
        bad = jaxcog.train(table, out=tmp_path / "run", **settings)
    assert not bad.scores and not bad.predictions
    code, out, err = cli("predict", bad.path, "--from", "L0", "--to", "L1", "p a")
    assert (code, out) == (2, "") and "diverged" in err.splitlines()[-1]
    assert "Seed 0 diverged" in cli("compare", run.path, bad.path)[2].splitlines()[-1]
    page = jaxcog.report(bad, out=tmp_path / "page.html")
    assert "Seed 1 diverged" in page.read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore:.*diverged")
def test_a_sweep_names_the_seeds_that_diverged(table, tmp_path):
    settings = {name: value for name, value in SMALL.items() if name != "learning_rate"}
    vary = {"learning_rate": [30, 0.03]}
    jaxcog.sweep(table, vary=vary, out=tmp_path, progress=False, **settings)
    header, good, bad = (tmp_path / "sweep.tsv").read_text().splitlines()
    assert header.endswith("diverged_seeds") and good.endswith("\t")
    assert bad.startswith("2\t30.0\t\t") and bad.endswith("\t0, 1")


def test_an_unfinished_run_s_first_seeds_are_not_taken_for_the_whole(smt, tmp_path, cli):
    path = shutil.copytree(smt.path, tmp_path / "run")
    shutil.rmtree(path / "seeds" / "1")
    manifest = json.loads((path / "run.json").read_text())
    (path / "run.json").write_text(json.dumps(manifest | {"finished": False}))
    for command in (
        ["evaluate"],
        ["compare"],
        ["errors"],
        ["probe", "correspondences"],
        ["report", "--out", tmp_path / "page.html"],
        ["merge", "--out", tmp_path / "merged"],
    ):
        code, _, err = cli(*command, path)
        assert code == 2 and "--resume" in err.splitlines()[-1], command
    with pytest.raises(JaxcogError, match="--resume"):
        _ = jaxcog.load(path).scores
    assert jaxcog.predict(path, "p a", "L0", "L1") == smt.predict("p a", "L0", "L1")


def test_every_language_of_a_user_s_file_is_trained_unless_they_name_an_ancestor(tmp_path):
    data = write_family(tmp_path / "mine.tsv", family(2, 30))
    assert jaxcog.train(data, out=tmp_path / "a", **SMT).corpus.languages == ("L0", "L1", "la")
    named = jaxcog.train(data, out=tmp_path / "b", ancestor="la", **SMT)
    assert jaxcog.load(named).corpus.languages == ("L0", "L1")
    bundled = jaxcog.read_corpus(languages="oc,rup")
    assert jaxcog.train(bundled, out=tmp_path / "c", **SMT).config.ancestor == "la"


@pytest.fixture
def presplit():
    forms = {(f.set, f.language): f.phones for f in family(2, 30).forms}
    parts = enumerate(["train"] * 20 + ["dev"] * 5 + ["test"] * 5, 1)
    return [{"SPLIT": p, "L0": forms[str(n), "L0"], "L1": forms[str(n), "L1"]} for n, p in parts]


@pytest.mark.parametrize("name", ["split=sets", "split=pairs", "test_share=0.2", "dev_share=0.2"])
def test_a_split_column_and_a_split_setting_are_refused_together(presplit, tmp_path, name):
    with pytest.raises(JaxcogError, match="split of its own"):
        jaxcog.train(presplit, out=tmp_path, **SMT | dict([name.split("=")]))


@pytest.mark.parametrize("is_built_on", [False, True])
def test_a_run_records_that_the_data_s_own_split_was_used(presplit, tmp_path, is_built_on):
    (mine := tmp_path / "mine.toml").write_text('preset = "paper"')
    jaxcog.train(presplit, out=tmp_path / "run", config=mine if is_built_on else "paper", **SMT)
    assert json.loads((tmp_path / "run/run.json").read_text())["config"]["split"] == "given"


def test_a_rate_is_refused_beside_a_file_s_finished_optimiser(table, tmp_path):
    (tmp_path / "mine.py").write_text("import optax\nplain = optax.sgd(0.1)")
    with pytest.raises(JaxcogError, match="learning_rate would have no effect"):
        prepare(table, None, {"optimiser": f"{tmp_path}/mine.py:plain", "learning_rate": 0.5})


def test_a_config_that_followed_the_data_s_size_can_be_given_again(table):
    config = prepare(table, "best", {"epochs": 1}).config
    assert prepare(table, config, {"seeds": [7]}).config == config.replace(seeds=[7])


def test_a_text_scores_the_same_in_either_unicode_form():
    lines = ["un été à la forêt près du lac", "des élèves très âgés à côté"]
    decomposed = [unicodedata.normalize("NFD", line) for line in lines]
    (row,) = jaxcog.score(decomposed, reference=lines)
    assert (row["bleu"], row["ter"], row["chrf"]) == pytest.approx((100, 0, 100))


@pytest.mark.parametrize(
    "settings",
    [
        {"options.gama": 3},
        {"heads": 5},
        {"sheet": "Words"},
        {"slices": "segments"},
        {"reverse": 0.5, "setup": "bi-nmt", "directions": "L0>L1"},
    ],
    ids=lambda settings: next(iter(settings)),
)
def test_what_nothing_reads_is_refused_before_training(table, tmp_path, settings):
    with pytest.raises(JaxcogError, match=next(iter(settings)).removeprefix("options.")):
        jaxcog.train(table, out=tmp_path / "run", **QUICK | settings)
    assert not (tmp_path / "run").exists()


def test_commands_that_train_nothing_refuse_what_they_do_not_read(smt, table):
    for call in (
        lambda: jaxcog.inspect(table, hidden=8),
        lambda: jaxcog.correspondences(table, beam=8),
        lambda: jaxcog.evaluate(smt, reverse=1),
        lambda: jaxcog.fill(table, run=smt, hidden=8),
    ):
        with pytest.raises(JaxcogError, match="Leave it out"):
            call()


@pytest.mark.filterwarnings("ignore:.*dev words")
def test_fill_counts_smt_s_opinion_beside_the_reverse_score(run):
    table = [{"L0": "p a t e k i", "L1": "m o s u", "L2": "?"}]
    alone, both = (jaxcog.fill(table, run=run, reverse=0.4, smt_weight=w)[0] for w in (0, 2))
    assert alone.alternatives != both.alternatives


def test_nothing_compiles_while_training_s_clock_is_stopped_and_steps_run(
    table, tmp_path, monkeypatch
):
    """Steps run on while the host compiles, and compiling is taken off the time of training."""
    events, compiled, run = [], Program.compiled, Trainer.run

    def noting(program, *arguments, **named):
        if not program._compiled and program.function.__name__ != "decode":
            events.append("compile")
        return compiled(program, *arguments, **named)

    monkeypatch.setattr(Program, "compiled", noting)
    monkeypatch.setattr(Trainer, "run", lambda *given: (run(*given), events.append("steps"))[0])
    jaxcog.train(table, out=tmp_path, **QUICK)
    assert events[:3] == ["compile", "compile", "steps"] and "compile" not in events[3:]
