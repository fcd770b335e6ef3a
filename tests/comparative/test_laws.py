import itertools
import json
import re

import numpy as np
import openpyxl
import pytest

import jaxcog
from benchmarks.detection import b_cubed
from benchmarks.ordered_laws import CHAINS, planted


@pytest.mark.parametrize("chain", range(len(CHAINS)))
def test_planted_laws_are_found_in_a_working_order(chain):
    found = jaxcog.laws(planted(chain, 200), "Old", effort=0.3)
    right, total = found.right["test"]
    assert right >= 0.95 * total and len(found) <= len(CHAINS[chain]) + 2


WORDS = [
    {"Gloss": gloss, "Old": f"*{old}", "New": new}
    for gloss, old, new in map(
        str.split, ["eye ˈmata mad", "cold kiˈta sida", "sky ˈlaki las", "loan ˈpata pata"]
    )
]
MINE = ["t > d / V _ V", "k > s / _ i", "[unstressed vowel] > ∅ / _ #"]


def test_your_own_laws_are_counted_followed_and_exported(cli, tmp_path):
    found = jaxcog.laws(WORDS, rules=MINE, derive=["laki", "ˈtiki"])
    assert [row[2:4] for row in found] == [(2, 1), (2, 0), (2, 1)] and found.right == {
        "all": (3, 4)
    }
    assert [(one.word, one.derived, one.attested) for one in found.unexplained] == [
        ("pˈata", "pad", "pata")
    ]
    assert [one.steps for one in found.derivations] == [
        [(2, "lˈasi"), (3, "lˈas")],
        [(2, "tˈisi"), (3, "tˈis")],
    ]
    assert jaxcog.laws(WORDS, rules=MINE[::-1]).right == {
        "all": (1, 4)
    }  # the loss bleeds the others

    (table := tmp_path / "sets.tsv").write_text(
        "".join("\t".join(r) + "\n" for r in [WORDS[0], *map(dict.values, WORDS)])
    )
    for name in ("laws.txt", "laws.xlsx", "laws.tex"):
        jaxcog.laws(table, rules=MINE, out=tmp_path / name)
    listed = json.loads(cli("laws", table, "--rules", tmp_path / "laws.txt", "--json")[1])
    assert [row["law"] for row in listed] == MINE
    assert [
        cell.value for cell in openpyxl.load_workbook(tmp_path / "laws.xlsx").active["B"][1:4]
    ] == MINE
    assert r"k \textgreater{} s / \_ i & 2 & 0" in (tmp_path / "laws.tex").read_text()
    again = (
        "laws",
        table,
        "--rules",
        tmp_path / "laws.txt",
        "--out",
        tmp_path / "laws.txt",
        "--force",
    )
    assert "would be lost" in cli(*again)[2]


def test_the_rules_setup_is_scored_and_predicts_like_any_system(tmp_path):
    options = {"directions": "Old>New", "seeds": 1, "effort": 0.3, "progress": False}
    run = jaxcog.train(planted(0, 200), out=tmp_path / "run", setup="rules", **options)
    assert all(row.accuracy > 95 for row in run.scores) and run.evaluate() == run.scores
    assert jaxcog.load(run.path).predict("k a t i")[0].prediction == "ʔ a k i"


def test_the_textbook_s_hawaiian_laws_come_out_in_their_order(shared):
    found = [row.law for row in jaxcog.laws(shared / "polynesian" / "sets.tsv", target="Hawaiian")]
    assert found.index("k > ʔ") < found.index("t > k") and "ŋ > n" in found and len(found) <= 8


def raw_list(concepts=90):
    """Two of three words of a concept are cognates. East has k for t, and ʔ for k."""
    forms = planted(0, 2 * concepts).forms
    old, new = ([form.phones for form in forms if form.language == name] for name in ("Old", "New"))
    words = (
        (i, {"West": (old[i], i), "North": ((*old[j][:-1], "ə"), j), "East": (new[k], k)})
        for i in range(concepts)
        for j, k in [(i + concepts * (i % 4 == 0), i + concepts * (i % 4 == 1))]
    )
    return [
        {"DOCULECT": name, "CONCEPT": f"thing {i}", "TOKENS": " ".join(phones), "ROOT": root}
        for i, own in words
        for name, (phones, root) in own.items()
    ]


def test_detection_learns_the_list_s_own_correspondences():
    words = raw_list()
    with pytest.warns(match="detected by jaxcog"):
        found = [form.set for form in jaxcog.read_corpus(words, cognates="detect").forms]
    assert b_cubed([word["ROOT"] for word in words], found) > 0.97


def test_no_law_is_kept_that_spoils_as_many_words_as_it_mends():
    rng = np.random.default_rng(0)

    def word(shape):
        sounds = {"C": "tkmnsl", "V": "eiou"}
        return " ".join(rng.choice(list(sounds.get(kind, kind))) for kind in shape)

    table = [{"Old": word("pVC"), "New": word("fVCVa")} for _ in range(60)]
    found = jaxcog.laws(table, source="Old", target="New", cognates="given")
    assert found and all(law.mends > law.spoils for law in found)


def test_the_search_goes_on_around_your_own_laws(cli, tmp_path):
    old = ["".join(parts) for parts in itertools.product("ptkm", "aiu", "ptkn", "aie")]

    def new(word):
        raised = word.replace("e", "i")  # feeds the given law
        return re.sub("k(?=i)", "s", raised).replace("p", "f")

    (table := tmp_path / "sets.tsv").write_text(
        "Old\tNew\n" + "".join(f"{word}\t{new(word)}\n" for word in old)
    )
    mine = ["k > s / _ i // # _ u", "[nasal] > [voiceless] / _ #"]  # the second does nothing
    (rules := tmp_path / "mine.txt").write_text("\n".join(mine))
    _, out, _ = cli("laws", table, "--from", "Old", "--rules", rules, "--onward", "--json")
    listed = [row["law"] for row in json.loads(out)]
    assert [law for law in listed if law in mine] == mine and len(listed) == 4
    assert all((row["recurs"] is None) == (row["law"] in mine) for row in json.loads(out))
    assert jaxcog.laws(table, "Old", rules=listed).right == {"all": (len(old), len(old))}
    assert any(law.endswith("> i") for law in listed[: listed.index(mine[0])])


def test_each_law_says_how_often_it_recurs_and_which_law_it_must_precede():
    corpus = planted(0, 120)
    rare = [
        jaxcog.Form(name, tuple(word.replace("r", sound)), f"rare {word}", "", "train")
        for word in ("rama", "liru", "more", "runi")
        for name, sound in (("Old", "r"), ("New", "z"))
    ]
    found = jaxcog.laws(
        jaxcog.Corpus(corpus.languages, (*corpus.forms, *rare)), "Old", resamples=20
    )
    rows = {row.law: row for row in found}
    chain = [rows[law] for law in ("ʔ > ∅", "k > ʔ", "t > k")]
    assert [row.precedes for row in chain] == [chain[1].number, chain[2].number, None]
    assert min(row.recurs for row in chain) > 0.7 and found.resamples == 20
    assert 0.2 < rows["r > z"].recurs < 0.95 and rows["r > z"].precedes is None
    with pytest.raises(jaxcog.JaxcogError, match="resamples is for a search"):
        jaxcog.laws(corpus, "Old", rules=["t > k"], resamples=5)


def test_the_laws_do_not_depend_on_the_number_of_cores(monkeypatch):
    from jaxcog.comparative.laws import search

    forms = planted(2, search.THREADED).forms
    pairs, found = [(old.phones, new.phones) for old, new in zip(forms[::2], forms[1::2])], []
    monkeypatch.setattr(search, "SHORT", 0)
    for cores in (1, 3):
        monkeypatch.setattr(search, "cpu_count", lambda cores=cores: cores)
        found.append(search.Search(pairs).laws(0.2))
    assert found[0] == found[1] != []
