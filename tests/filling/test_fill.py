"""One small joint ensemble serves every test here."""

import json
from dataclasses import replace

import numpy as np
import pytest

import jaxcog
from benchmarks.family import CONSONANTS, VOWELS, family, write_family
from jaxcog.config import load_config
from jaxcog.data.corpus import Corpus, Direction
from jaxcog.filling import doubts, folds
from jaxcog.filling.fill import Filling
from jaxcog.filling.gaps import Gap, missing_concepts, missing_in, read_table
from jaxcog.filling.guesses import Candidate
from jaxcog.filling.sheets import candidates, filled_form
from jaxcog.loading import read_data
from jaxcog.predicting.confidence import Calibration
from jaxcog.reading.draft import bare_records
from jaxcog.reading.formats import wordlist
from jaxcog.reading.layouts.sheets import read_layout
from tests.support import flags, read, rows

SETTINGS = {"members": 2, "embedding": 12, "hidden": 16, "layers": 1, "buckets": 1, "epochs": 25}
SETTINGS |= {"dev_share": 0.1, "learning_rate": 0.03, "dropout": 0.05, "beam": 4}


def merged(form):
    """L0 has lost its vowels and L1 its consonants: it takes both to tell a word of L2."""
    lost, left = {"L0": (VOWELS, "ə"), "L1": (CONSONANTS, "ʔ")}.get(form.language, ((), ""))
    phones = tuple(left if phone in lost else phone for phone in form.phones)
    return form._replace(phones=phones, gloss=f"thing {form.set}")


WHOLE = family(3, 240, syllables=(2, 2)).keep(["L0", "L1", "L2"])
FORMS = [merged(form) for form in WHOLE.forms]
WORDS = {(form.set, form.language): " ".join(form.phones) for form in FORMS}
UNSEEN = [str(number) for number in range(221, 241)]


def corpus(forms):
    return Corpus(WHOLE.languages, tuple(forms), None, WHOLE.notation)


def sigtyp_test(path, asked):
    lines = [
        [f"{name}-{i + 1}", *("?" if j == i else WORDS[name, f"L{j}"] for j in range(3))]
        for name, i in asked
    ]
    path.write_text("".join("\t".join(row) + "\n" for row in [["COGID", *WHOLE.languages], *lines]))
    return path


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("joint")
    write_family(folder / "training.tsv", corpus(f for f in FORMS if f.set not in UNSEEN))
    return jaxcog.train(folder / "training.tsv", out=folder / "run", config="fill", **SETTINGS)


def test_several_sources_tell_what_one_cannot(joint, cli):
    def accuracy(scores):
        return np.mean([score.accuracy for score in scores if score.target == "L2"])

    assert accuracy(joint.scores) > 80
    assert accuracy(jaxcog.load(joint.path, sources="one").evaluate()) < 20
    words = [f"{WORDS[name, 'L0']}, {WORDS[name, 'L1']}" for name in UNSEEN]
    found = json.loads(cli("predict", joint.path, "--from", "L0,L1", "--json", *words)[1])
    assert sum(row["prediction"] == WORDS[name, "L2"] for row, name in zip(found, UNSEEN)) > 15
    assert "a form for each of L0, L1" in cli("predict", joint.path, "--from", "L0,L1", "p a")[2]


def test_sigtyp_result_holds_the_predictions_alone_and_no_row_helps_another(joint, cli, tmp_path):
    training = joint.path.with_name("training.tsv")
    both = sigtyp_test(tmp_path / "both.tsv", [(name, i) for i in range(3) for name in UNSEEN])
    learn = "--train", training, "--keep", joint.path, *flags(**SETTINGS)
    assert cli("fill", both, *learn, "--out", tmp_path / "a.tsv")[0] == 0
    result = rows(tmp_path / "a.tsv")
    assert all(sum(map(bool, row.values())) == 2 for row in result) and len(result) == 60
    assert sum(row["L2"] == WORDS[row["COGID"][:-2], "L2"] for row in result) > 15

    # Without the sibling rows, which hold the answers.
    alone = sigtyp_test(tmp_path / "alone.tsv", [(name, 2) for name in UNSEEN[::-2]])
    cli("fill", alone, "--run", joint.path, "--out", tmp_path / "b.tsv")
    a, b = ([row | {"cell": ""} for row in rows(tmp_path / f"{n}-candidates.tsv")] for n in "ab")
    assert b == a[:39:-2]


def test_table_keeps_all_but_its_question_marks(joint, cli, tmp_path):
    path, (a, b, c) = tmp_path / "mine.csv", (WORDS["1", name] for name in WHOLE.languages)
    path.write_text(
        f"My list\n\nGloss;L0;L1;L2;Notes\n=one;{a};{b};?;ask\ntwo;;;?;\nthree;{a};;;\n"
    )
    code, _, err = cli("fill", path, "--run", joint.path, "--out", tmp_path / "out.tsv")
    assert code == 0 and "L2 in line 5" in err
    assert [list(row.values()) for row in rows(tmp_path / "out.tsv")] == [
        ["'=one", a, b, f"{c} (predicted by jaxcog)", "ask"],
        ["two", "", "", "?", ""],
        ["three", a, "", "", ""],
    ]
    (tmp_path / "out.tsv").unlink()
    for out, fault in ((path, "exists"), (tmp_path / "out.tsv", "exists"), (".", "name a file")):
        assert fault in cli("fill", path, "--run", joint.path, "--out", out)[2]


def test_filled_form_is_written_as_its_neighbours_are(tmp_path):
    path = tmp_path / "mine.csv"
    path.write_text("COGID,es,it\nnight-1,noche,？\nmilk-1,?,latte\n")
    table = read_table(read_layout(path, jaxcog.Config()), jaxcog.Config())
    forms = {(0, 2): table.formats["it"].write("notte"), (1, 1): table.formats["es"].write("la_le")}
    assert table.filled(forms, is_marked=False)[1:] == [
        ["night-1", "noche", "notte"],
        ["milk-1", "la le", "latte"],
    ]
    assert read(path).words("it") == [tuple("latte")]


def test_word_with_two_meanings_leaves_neither_missing(tmp_path):
    path = tmp_path / "list.csv"
    path.write_text(
        "DOCULECT,CONCEPT,TOKENS,COGID\nA,hand,r u k a,1\nA,arm,r u k a,1\nB,hand,r u k o,1\n"
        "B,arm,p l e,2\nB,eye,o k o,3\n"
    )
    gaps = missing_concepts(read_data(path, jaxcog.Config()), path)
    assert [(gap.language, gap.gloss) for gap in gaps] == [("A", "eye")]


def test_wordlist_gets_missing_concepts_and_its_loan_is_doubted(joint, cli, tmp_path):
    forms = {(form.set, form.language): form for form in FORMS if form.set in [*"1234", *UNSEEN]}
    del forms["1", "L2"]
    forms["2", "L2"] = forms["2", "L2"]._replace(set="999")  # another root, so nothing is missing
    forms["3", "L2"] = forms["3", "L2"]._replace(phones=forms["4", "L2"].phones)
    path, out, doubtful = (tmp_path / name for name in ("list.tsv", "out.tsv", "doubtful.tsv"))
    words = corpus(forms.values())
    wordlist.write(words, path, bare_records(words.forms))
    assert cli("fill", path, "--run", joint.path, "--out", out, "--doubtful", doubtful)[0] == 0
    (row,) = rows(out)
    assert (row["gloss"], row["variety"], row["prediction"]) == ("thing 1", "L2", WORDS["1", "L2"])
    assert WORDS["1", "L0"] in row["source_forms"] and "unattested" in row["status"]
    assert float(row["confidence"]) > 0.5
    assert [rows(doubtful)[0][key] for key in ("gloss", "variety")] == ["thing 3", "L2"]


def test_calibration_mends_a_model_that_is_too_sure():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([2, 1, 1], 1200)  # two candidates, or neither
    claimed = true**3 / (true**3).sum(1, keepdims=True)
    lists = np.log(claimed[:, :2, None])
    right = np.array([rng.choice([0, 1, -1], p=row) for row in true])
    confidence = Calibration.fit(lists[:600], right[:600])
    told = np.array([confidence(own[:, 0].tolist())[0] for own in lists[600:]])
    assert np.abs(claimed[600:, 0] - true[600:, 0]).mean() > 0.12
    assert np.abs(told - true[600:, 0]).mean() < 0.04


def test_dev_words_decide_how_much_each_score_counts():
    rng = np.random.default_rng(0)
    lists = np.dstack([np.log(rng.dirichlet([1] * 4, 2000)), rng.normal(size=(2000, 4, 2))])
    right = (lists @ [1, 2, 0] + rng.gumbel(size=(2000, 4))).argmax(1)
    telling, idle = Calibration.fit(lists, right, usual=(0.5, 0.5)).weights
    assert telling == pytest.approx(2, rel=0.15) and idle < 0.1
    assert Calibration.fit([], [], usual=(0.5, 0.5)) == ((0.5, 0.5), 1, 0)


def test_a_kept_root_counts_in_the_confidence():
    found = list(map(Candidate, "bca", Calibration()(np.log([0.5, 0.3, 0.2]).tolist())))
    gap, reason = Gap("1", "night", "L0", {"L1": "a"}), jaxcog.Reason({}, [], 0)
    header, row = candidates([filled_form(gap, found, "", reason, 0.4)])
    assert row[3:6] == ["b", "0.20", "c (0.12); a (0.08)"] and (header[-1], row[-1]) == (
        "root_kept",
        "0.40",
    )


def test_few_dev_words_are_made_up_for_by_folds_and_a_kept_run_remembers(tmp_path):
    table = [
        {"COGID": n} | {name: WORDS[str(n), name] for name in WHOLE.languages} for n in range(1, 61)
    ]
    table = [row | {"L2": "?"} for row in table[:5]] + table[5:]
    settings = {"config": "default", "setup": "smt", "seeds": 1, "progress": False}
    first = jaxcog.fill(table, keep=tmp_path / "run", **settings)
    assert all(0 < row.confidence < 1 for row in first)
    assert [row[:6] for row in jaxcog.fill(table, run=tmp_path / "run")] == [
        row[:6] for row in first
    ]
    (tmp_path / "run" / "confidence.json").unlink()
    with pytest.warns(match="No confidence"):
        assert all(np.isnan(row.confidence) for row in jaxcog.fill(table, run=tmp_path / "run"))


@pytest.mark.parametrize("has_run", [False, True])
def test_no_form_is_judged_by_a_classifier_that_learnt_its_set(joint, monkeypatch, has_run):
    seen, classify = [], doubts.reflex_columns
    monkeypatch.setattr(doubts, "reflex_columns", lambda *a: seen.append(a) or classify(*a))
    forms = list(joint.corpus.forms)
    at = next(i for i, form in enumerate(forms) if (form.language, form.set) == ("L2", "7"))
    right = forms[at].phones
    forms[at] = forms[at]._replace(phones=(right[1], right[0], *right[2:]))
    found = jaxcog.fill(corpus(forms), run=joint if has_run else None, doubtful=True).doubts
    assert (found[0].set, found[0].variety, found[0].expected) == ("7", "L2", " ".join(right))
    assert all(row.expected != row.form for row in found)
    assert sum(len(queries) for _, queries, _ in seen) == len(forms)
    others = {form.language: form.phones for form in forms if form.set == "7" and form != forms[at]}
    (learnt,) = (own for own, queries, _ in seen if any(q.cognates == others for q in queries))
    assert learnt and not any(others.items() <= one.items() for one in learnt)
    for learnt, queries, _ in seen:  # nor a copy of it under another concept
        several = (query.cognates.items() for query in queries if len(query.cognates) > 1)
        assert not any(words <= one.items() for words in several for one in learnt)


@pytest.mark.parametrize(("directions", "count"), [((), 0), (("L0>L1",), 0), (("L0>L2",), 4)])
def test_only_as_many_folds_train_as_hold_out_enough_sets(monkeypatch, directions, count):
    whole = family(3, 400)
    forms = tuple(form for form in whole.forms if form.language != "L2" or int(form.set) <= 40)
    monkeypatch.setattr(folds, "train", lambda jobs, **_: jobs)
    config = load_config("fill", directions=directions)
    job = folds.folds_like(config, replace(whole, forms=forms), None, False)
    assert job.config.folds == count
    assert len(job.split(0, 0).pairs(Direction("L0", "L1"), "test")) == pytest.approx(100, abs=5)


def test_a_loss_that_other_words_share_is_less_doubtful_than_one_that_none_does():
    stems = [a + b + c for a in "aiu" for b in "mnpt" for c in "aeo"]
    table = [dict.fromkeys("ABCD", first + stem) for first in "lk" for stem in stems]
    for row in (0, 13, len(stems) + 1):
        table[row]["A"] = table[row]["A"][1:]
    first, second, *_ = jaxcog.fill(table, doubtful=True).doubts
    assert first.expected == "k a m e" and first.surprise > second.surprise + 2


def test_no_gap_is_filled_from_a_loan_or_from_a_word_of_another_set(tmp_path):
    (path := tmp_path / "starling.csv").write_text(
        "Word,A,A #,B,B #,C,C #\nhand,poko,2,lima,1,?,1\neye,mata,1,mata,1,? (ask),1\n"
    )
    with pytest.warns(match="F3: only a cell that holds nothing but"):
        assert [
            gap.cognates
            for gap in read_table(read_layout(path, jaxcog.Config()), jaxcog.Config()).gaps
        ] == [{"B": "lima"}]
    path.write_text(
        "DOCULECT,CONCEPT,TOKENS,COGID\nA,car,m o t o,-1\nA,eye,m a t a,2\nB,ear,t a l i,3\n"
    )
    reading = read_data(path, jaxcog.Config())
    assert [gap.gloss for gap in missing_concepts(reading, path)] == ["eye", "ear"]
    assert [gap.gloss for gap in missing_in(reading, "B")] == ["eye"]


@pytest.mark.parametrize("has_split", [False, True])
def test_the_confidence_s_folds_train_on_as_few_pairs_as_the_model(monkeypatch, has_split):
    corpus, sizes = family(2, 400), []
    if has_split:
        parts = (f._replace(part="train" if int(f.set) % 10 else "dev") for f in corpus.forms)
        corpus = replace(corpus, forms=tuple(parts))

    def train(jobs, **_):
        sizes.append(len(jobs[0].split(0, 0).pairs(Direction("L0", "L1"), "train")))
        return [None]

    monkeypatch.setattr("jaxcog.jobs.training.train", train)
    monkeypatch.setattr(folds, "train", train)
    monkeypatch.setattr(Filling, "predict", lambda filling, *_: filling._held_out())
    jaxcog.fill([{"L0": "a p a", "L1": "?"}], train=corpus, train_share=0.5)
    assert sizes[0] == pytest.approx(190, abs=15) and sizes[1] == pytest.approx(
        0.75 * sizes[0], abs=12
    )
