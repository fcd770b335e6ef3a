import numpy as np
import pytest

import jaxcog
from benchmarks.family import family
from jaxcog.config import load_config
from jaxcog.data.selection import completed
from tests.filling.test_fill import SETTINGS, merged
from tests.support import flags, rows

FORMS = {
    (form.set, form.language): " ".join(merged(form).phones)
    for form in family(2, 240, syllables=(2, 2)).forms
}
TABLE = [
    {"COGID": str(number)} | {name: FORMS[str(number), name] for name in ("la", "L0", "L1")}
    for number in range(1, 241)
]


def written(path, table):
    path.write_text("".join("\t".join(row) + "\n" for row in [table[0], *map(dict.values, table)]))
    return path


def test_the_ancestor_comes_from_all_its_daughters_and_the_split_is_honoured(cli, tmp_path):
    parts = ["train"] * 180 + ["dev"] * 40 + ["test"] * 20
    training = written(tmp_path / "a.tsv", [r | {"SPLIT": part} for r, part in zip(TABLE, parts)])
    asked = [row | {"la": "?"} for row in TABLE[220:]] + [TABLE[0] | {"L1": "?"}]
    code, _, err = cli(
        *("reconstruct", written(tmp_path / "b.tsv", asked), "--ancestor", "LA"),
        *("--train", training, "--keep", tmp_path / "run", "--out", tmp_path / "out.tsv"),
        *flags(**{name: value for name, value in SETTINGS.items() if name != "dev_share"}),
    )
    assert code == 0 and "1 ? cells of other languages are left" in err
    *filled, last = rows(tmp_path / "out.tsv")
    right = [row | {"la": f"{row['la']} (predicted by jaxcog)"} for row in TABLE[220:]]
    assert sum(a == b for a, b in zip(filled, right, strict=True)) > 15 and last == asked[-1]
    for row in rows(tmp_path / "out-candidates.tsv"):
        assert 0 < float(row["confidence"]) <= 1 and "as in" in row["evidence_in_the_data"]
    run = jaxcog.load(tmp_path / "run")
    assert run.config.reverse > 0 and ("la", "L0") in run.system((0,)).predictor.directions[0]
    assert {int(row.set) for row in run.split if row.split == "train"} == set(range(1, 181))


@pytest.mark.parametrize(
    ("change", "ancestor", "message"),
    [
        ({}, "la", r"put \? in each cell of la"),
        ({"la": "?"}, "Latin", "Unknown column"),
    ],
)
def test_what_cannot_be_reconstructed_is_said(change, ancestor, message):
    with pytest.raises(jaxcog.JaxcogError, match=message):
        jaxcog.reconstruct([row | change for row in TABLE], ancestor)


def test_a_wordlist_gets_a_proto_form_for_each_set_that_lacks_one():
    corpus = jaxcog.read_corpus([row | {"la": ""} for row in TABLE[:2]] + TABLE[2:])
    found = jaxcog.reconstruct(corpus, "la", config="default", setup="smt", progress=False)
    assert [(row.set, row.variety) for row in found] == [("1", "la"), ("2", "la")]


def descended(known):
    """A keeps *ʔ and *f. The three others lose the one, and two of them merge the other with *h."""
    rng, changes = np.random.default_rng(0), {"A": {}, "B": {"ʔ": ""}, "C": {"ʔ": "", "f": "h"}}
    changes["D"] = {"ʔ": "", "f": "h", "t": "k", "k": "ʔ"}
    words = [
        "".join(rng.choice(list(own)) for own in ["ptkʔfhmnl", "aeiou"] * 3) for _ in range(150)
    ]
    table = [
        {"COGID": i, "Proto": word.replace("ʔ", "q") if i < known else "?"}
        | {name: word.translate(str.maketrans(own)) for name, own in changes.items()}
        for i, word in enumerate(words)
    ]
    return table, words[known:]


@pytest.mark.parametrize(("known", "glottal"), [(0, "ʔ"), (20, "q")])
def test_few_proto_forms_or_none_give_regular_ones_in_the_linguist_s_notation(
    known, glottal, recwarn
):
    table, words = descended(known)
    found = jaxcog.reconstruct(table, "Proto")
    right = [
        row.prediction == " ".join(word).replace("ʔ", glottal)
        for row, word in zip(found, words, strict=True)
    ]
    assert np.mean(right) > 0.9 and (known or "(proposed)" in str(found[0].reason))
    said = np.mean([row.confidence for row in found])
    assert abs(said - np.mean(right)) < 0.15 if known else np.isnan(said)
    assert any("No confidence" in str(warning.message) for warning in recwarn) == (not known)


@pytest.mark.filterwarnings("ignore:No confidence")
def test_a_wordlist_s_lone_word_or_a_set_of_loans_gets_no_proto_form():
    table, _ = descended(0)
    table[0] |= dict.fromkeys("BCD", "")
    table[1] |= {"Loan": "yes"}
    with pytest.warns(match="No prediction") as warned:
        assert [row.set for row in jaxcog.reconstruct(table, "Proto")][:2] == ["0", "2"]
        rows = jaxcog.reconstruct(jaxcog.read_corpus(table), "Proto")
    assert rows and all(len(row.source_forms) > 1 for row in rows)
    assert "may be a loan, or new: Proto in" in " ".join(str(one.message) for one in warned)


def test_a_slip_in_the_ancestor_s_name_proposes_no_new_language():
    with pytest.raises(jaxcog.JaxcogError, match="Did you mean Proto"):
        jaxcog.reconstruct(jaxcog.read_corpus(descended(20)[0]), "Protto")


@pytest.mark.parametrize("preset", ["best", "fill", "reconstruct"])
def test_a_preset_follows_the_size_of_the_data_but_for_what_is_set(preset):
    corpora = [family(4, sets) for sets in (100, 600, 10_000)]
    small, middling, large = (completed(corpus, load_config(preset)) for corpus in corpora)
    assert small.dropout > middling.dropout > large.dropout
    assert small.hidden < large.hidden
    if preset == "reconstruct":  # Its epochs follow the number of known proto-forms instead.
        assert small.weight_decay > large.weight_decay
    else:
        assert small.updates < middling.updates < large.updates
    assert completed(corpora[0], large) == large
    given = completed(corpora[2], load_config(preset, dropout=0.25, hidden=small.hidden))
    assert given == large.replace(dropout=0.25, hidden=small.hidden)
