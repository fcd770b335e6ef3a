"""Nothing that a model, or a run that it started from, has trained on is called dev or test."""

import re
import shutil

import openpyxl
import pytest

import jaxcog
from benchmarks.family import family
from jaxcog import JaxcogError, JaxcogWarning
from jaxcog.config import load_config
from jaxcog.jobs.job import prepare
from tests.support import SMALL

QUICK = SMALL | {"epochs": 1, "progress": False}


def pairs_in(run, seed, *parts):
    """Each pair between two languages, in no direction, by plain sets."""
    return {
        frozenset([(row.source, row.input), (row.target, row.gold)])
        for row in run.split
        if row.seed == seed and row.split in parts and row.source != row.target
    }


@pytest.fixture(scope="module")
def first(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("first")
    return jaxcog.train(table, out=out, **QUICK | {"seeds": 1, "languages": "L0,L1"})


@pytest.mark.parametrize("settings", [{}, {"split": "mirrored"}, {"folds": 2, "seeds": 1}])
def test_what_the_old_model_trained_on_stays_in_train(first, table, tmp_path, settings):
    run = jaxcog.train(table, out=tmp_path, init=first, **QUICK | settings)
    for seed in run.config.seeds:
        assert not pairs_in(run, seed, "dev", "test") & pairs_in(first, 0, "train")
        assert pairs_in(run, seed, "test") >= pairs_in(first, 0, "test")
        assert any("L2" in dict(pair) for pair in pairs_in(run, seed, "test"))


def test_a_run_remembers_what_the_runs_before_it_trained_on(first, table, tmp_path):
    old = shutil.copytree(first.path, tmp_path / "a")
    second = jaxcog.train(table, out=tmp_path / "b", init=old, languages="L1,L2", **QUICK)
    shutil.rmtree(old)
    third = jaxcog.train(table, out=tmp_path / "c", init=second, **QUICK)
    assert not pairs_in(third, 1, "dev", "test") & pairs_in(first, 0, "train")
    assert not pairs_in(third, 1, "dev", "test") & pairs_in(second, 1, "train")


@pytest.mark.slow
def test_fine_tuning_takes_a_vocabulary_that_fills_its_table(tmp_path):
    settings = QUICK | {"seeds": 1, "languages": "es,it"}
    old = jaxcog.train(out=tmp_path / "a", **settings)
    new = jaxcog.train(out=tmp_path / "b", init=old, **settings)
    assert [row.n for row in new.scores if row.source != row.target] == [
        row.n for row in old.scores if row.source != row.target
    ]


def test_phones_from_several_runs_back_fit_in_the_tables(tmp_path):
    run = None
    for number in range(3):  # 12 phones and the 4 special tokens fill a table
        words = [[f"{c}{number}", f"{v}{number}"] for c in "ptkmns" for v in "aeiouy"]
        table = [{"a": word, "b": word[::-1]} for word in words]
        settings = QUICK | {"seeds": 1} | ({"init": run} if run else {})
        run = jaxcog.train(table, out=tmp_path / str(number), **settings)
        module = run.module("a", "b")
        assert len(module.target_phones) == 4 + 12 * (number + 1)
        assert len(module.target_phones) <= len(module.target_embedding[...])


def test_evaluate_scores_only_unseen_pairs_and_counts_the_rest(smt, table, cli):
    with pytest.warns(JaxcogWarning, match="left out") as caught:
        found = smt.evaluate(table)
    for seed in smt.config.seeds:
        unseen = sum(row.n for row in smt.scores if row.seed == seed and row.source != row.target)
        assert sum(r.n for r in found if r.seed == seed and r.source != r.target) == unseen
        total = sum(row.seed == seed and row.source != row.target for row in smt.split)
        assert f"{total - unseen} for seed {seed}" in str(caught[0].message)
    trained = [r for r in smt.split if r[:5] == (0, 0, "L1", "L0", "train")]
    with pytest.raises(JaxcogError, match="trained on all"):
        smt.evaluate([{"L0": row.gold, "L1": row.input} for row in trained])


def test_the_paper_preset_holds_pairs_out_in_both_directions():
    assert load_config("paper").split == "mirrored"


def test_a_run_that_names_pairs_shows_its_leaked_share(table, tmp_path, cli):
    run = jaxcog.train(table, out=tmp_path / "run", split="pairs", **QUICK)
    tested = [r for r in run.split if r.split == "test" and r.source != r.target]
    trained = {seed: pairs_in(run, seed, "train") for seed in run.config.seeds}
    leaked = [
        frozenset([(r.source, r.input), (r.target, r.gold)]) in trained[r.seed] for r in tested
    ]
    said = f"{sum(leaked) / len(leaked):.0%} of the test pairs have leaked"
    assert said in cli("train", "--out", run.path, "--resume")[1]
    assert said in cli("compare", run.path)[1]
    assert said in jaxcog.report(run, out=tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "vary", [{"split": "sets,pairs"}, {"dev_share": "0.1,0.2"}, {"test_share": "0.1,0.2"}]
)
def test_a_sweep_refuses_points_that_would_be_scored_on_other_words(table, tmp_path, vary):
    with pytest.raises(JaxcogError, match="dev words would differ"):
        jaxcog.sweep(table, vary=vary, out=tmp_path, setup="smt", seeds=1, progress=False)


@pytest.fixture
def sigtyp(tmp_path):
    """A folder whose training-0.10.tsv has most of the sets of test-0.50.tsv."""
    forms = {(f.set, f.language): " ".join(f.phones) for f in family(3, 60).forms}
    rows = [[str(n), *(forms[str(n), f"L{i}"] for i in range(3))] for n in range(1, 61)]
    for share, count in (("0.10", 6), ("0.50", 30)):
        asked = [
            [f"{row[0]}-{i}", *row[1:i], "?", *row[i + 1 :]]
            for i in (1, 2, 3)
            for row in rows[:count]
        ]
        for kind, body in (("training", rows[count:]), ("test", asked)):
            lines = ("\t".join(row) + "\n" for row in [["COGID", "L0", "L1", "L2"], *body])
            (tmp_path / f"{kind}-{share}.tsv").write_text("".join(lines), encoding="utf-8")
    return tmp_path


SMT = {"config": "default", "setup": "smt", "seeds": 1, "progress": False}


@pytest.mark.filterwarnings("ignore:.*dev words")
@pytest.mark.parametrize("is_folder_named", [False, True])
def test_a_sigtyp_test_file_takes_its_own_training_file(sigtyp, is_folder_named):
    train, out = sigtyp if is_folder_named else None, sigtyp / "result.tsv"
    jaxcog.fill(sigtyp / "test-0.50.tsv", train=train, keep=sigtyp / "run", out=out, **SMT)
    learnt = {form.set for form in jaxcog.load(sigtyp / "run").corpus.forms}
    assert learnt == set(map(str, range(31, 61)))
    assert not re.search("[(']", out.read_text(encoding="utf-8"))


def test_a_sigtyp_test_file_refuses_training_data_that_has_its_sets(sigtyp):
    test, wrong = sigtyp / "test-0.50.tsv", sigtyp / "training-0.10.tsv"
    for train in (wrong, test):
        with pytest.raises(JaxcogError, match="of the cognate sets"):
            jaxcog.fill(test, train=train, **SMT)
    with pytest.raises(JaxcogError, match="of the cognate sets"):
        jaxcog.fill(test, run=jaxcog.train(wrong, out=sigtyp / "run", **SMT))
    (sigtyp / "training-0.50.tsv").unlink()
    with pytest.raises(JaxcogError, match="--train FILE"):
        jaxcog.fill(test, **SMT)
    rows = [line.split("\t") for line in test.read_text(encoding="utf-8").splitlines()]
    test.write_text("".join("\t".join(row[:1] + row[2:]) + "\n" for row in rows), encoding="utf-8")
    with pytest.raises(JaxcogError, match="--train FILE"):  # also with a language cut out
        jaxcog.fill(test, **SMT)


def test_init_says_how_much_of_the_data_s_own_test_part_it_has_trained_on(first):
    forms = {(form.set, form.language): form.phones for form in first.corpus.forms}
    rows = [
        {"SPLIT": "test" if int(n) <= 100 else "train", "L0": word, "L1": forms[n, "L1"]}
        for (n, language), word in forms.items()
        if language == "L0" and (n, "L1") in forms
    ]
    trained = pairs_in(first, 0, "train")
    tested = [
        {(n, " ".join(row[n])) for n in ("L0", "L1")} for row in rows if "test" in row.values()
    ]
    lost = sum(frozenset(pair) in trained for pair in tested)
    with pytest.warns(JaxcogWarning, match=f"{2 * lost} of {2 * len(tested)} test pairs"):
        prepare(rows, None, {"init": first, "seeds": 1})


@pytest.mark.filterwarnings("ignore:.*dev words")
def test_fill_learns_from_the_sheet_that_is_named(tmp_path):
    forms = {(f.set, f.language): " ".join(f.phones) for f in family(2, 60).forms}
    book = openpyxl.Workbook()
    for title, numbers in (("Old", range(1, 21)), ("Current", range(21, 61))):
        sheet = book.create_sheet(title)
        sheet.append(["ID", "L0", "L1"])
        for n in map(str, numbers):
            sheet.append([n, forms[n, "L0"], forms[n, "L1"]])
    book.save(train := tmp_path / "two.xlsx")
    table = [{"ID": "1", "L0": forms["1", "L0"], "L1": "?"}]
    with pytest.raises(JaxcogError, match="--train-sheet"):
        jaxcog.fill(table, train=train, **SMT)
    jaxcog.fill(table, train=train, train_sheet="Current", keep=tmp_path / "run", **SMT)
    learnt = {form.set for form in jaxcog.load(tmp_path / "run").corpus.forms}
    assert learnt == set(map(str, range(21, 61)))
